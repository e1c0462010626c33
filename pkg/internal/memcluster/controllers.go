package memcluster

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// reconcile runs every controller until none changes anything.
func (c *Cluster) reconcile() {
	for before := -1; before != c.version; {
		before = c.version
		for _, deployment := range all[*appsv1.Deployment](c, "") {
			c.syncDeployment(deployment)
		}
		for _, set := range all[*appsv1.StatefulSet](c, "") {
			c.syncStatefulSet(set)
		}
		for _, job := range all[*batchv1.Job](c, "") {
			if c.objects[c.keyOf(job)] != nil { // it may just have gone with its owner
				c.syncJob(job)
			}
		}
		for _, claim := range all[*corev1.PersistentVolumeClaim](c, "") {
			c.bind(claim)
		}
		for _, pod := range all[*corev1.Pod](c, "") {
			c.syncPod(pod)
		}
		for _, service := range all[*corev1.Service](c, "") {
			c.syncEndpoints(service)
		}
	}
}

func (c *Cluster) ownedBy(owner Object, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, c.resourceOf(owner).kind)},
	}
}

func controlledBy[T Object](c *Cluster, owner Object) []T {
	return slices.DeleteFunc(all[T](c, owner.GetNamespace()), func(object T) bool {
		return !metav1.IsControlledBy(object, owner)
	})
}

func hashOf(template corev1.PodTemplateSpec) string {
	encoded, err := template.Marshal()
	must(err)
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(encoded))
}

// ensurePod creates a pod unless it exists. If the namespace refuses it, that becomes an event on the owner.
func (c *Cluster) ensurePod(owner Object, name string, template corev1.PodTemplateSpec, moreLabels labels.Set) string {
	if found, exists := find[*corev1.Pod](c, owner.GetNamespace(), name); exists {
		if len(found.OwnerReferences) == 0 {
			adopted := clone(found)
			adopted.OwnerReferences = c.ownedBy(owner, name).OwnerReferences
			c.store(adopted)
		}
		return ""
	}
	if refusal := c.podRefusal(owner.GetNamespace(), template.Spec); refusal != "" {
		if _, told := find[*corev1.Event](c, owner.GetNamespace(), name); !told {
			c.store(&corev1.Event{
				ObjectMeta:     c.ownedBy(owner, name),
				InvolvedObject: corev1.ObjectReference{Name: owner.GetName(), UID: owner.GetUID()},
				Type:           corev1.EventTypeWarning, Reason: "FailedCreate", Message: refusal, LastTimestamp: metav1.Now(),
			})
		}
		return refusal
	}
	pod := &corev1.Pod{ObjectMeta: c.ownedBy(owner, name), Spec: *template.Spec.DeepCopy()}
	pod.Labels = labels.Merge(template.Labels, moreLabels)
	pod.Annotations = template.Annotations
	pod.Spec.RestartPolicy = cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	pod.Status.Phase = corev1.PodPending
	c.store(pod)
	c.reconcileAfter(podStartTime)
	return ""
}

func (c *Cluster) reconcileAfter(delay time.Duration) {
	time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reconcile()
	})
}

// scale gives an owner the pods NAME-0 and so on, and counts those that are ready.
func (c *Cluster) scale(
	owner Object, count int32, template corev1.PodTemplateSpec, moreLabels labels.Set,
) (ready int32, refusal string) {
	var wanted []string
	for i := range count {
		wanted = append(wanted, fmt.Sprint(owner.GetName(), "-", i))
		refusal = cmp.Or(refusal, c.ensurePod(owner, wanted[i], template, moreLabels))
	}
	for _, pod := range controlledBy[*corev1.Pod](c, owner) {
		if !slices.Contains(wanted, pod.Name) {
			c.remove(pod)
		} else if podstatus.Ready(pod) {
			ready++
		}
	}
	return ready, refusal
}

// syncDeployment keeps the pods of earlier templates until all of the new ones are ready.
func (c *Cluster) syncDeployment(stored *appsv1.Deployment) {
	const revisionKey = "deployment.kubernetes.io/revision"
	hash, wanted := hashOf(stored.Spec.Template), *stored.Spec.Replicas
	set := &appsv1.ReplicaSet{ObjectMeta: c.ownedBy(stored, stored.Name+"-"+hash)}
	set.Labels = stored.Spec.Template.Labels
	set.Annotations = map[string]string{revisionKey: hash}
	current, exists := find[*appsv1.ReplicaSet](c, set.Namespace, set.Name)
	if !exists {
		current = c.store(clone(set)).object.(*appsv1.ReplicaSet)
	}
	ready, refusal := c.scale(current, wanted, stored.Spec.Template, nil)
	if refusal != "" {
		set.Status.Conditions = []appsv1.ReplicaSetCondition{
			{Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Message: refusal},
		}
	}
	set.Status.AvailableReplicas = ready
	if !reflect.DeepEqual(set.Status, current.Status) {
		c.store(set)
	}
	status := appsv1.DeploymentStatus{
		ObservedGeneration: stored.Generation,
		Replicas:           wanted, UpdatedReplicas: wanted, ReadyReplicas: ready, AvailableReplicas: ready,
	}
	for _, old := range controlledBy[*appsv1.ReplicaSet](c, stored) {
		if old.Name != set.Name && ready == wanted {
			c.remove(old)
		}
	}
	// That a rollout has ended is remembered until the next begins.
	if ready == wanted || stored.Annotations[revisionKey] == hash && len(stored.Status.Conditions) > 0 {
		status.Conditions = []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		}
	}
	if ready == wanted {
		status.Conditions = append(status.Conditions,
			appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue})
	}
	if stored.Annotations[revisionKey] != hash || !reflect.DeepEqual(status, stored.Status) {
		deployment := clone(stored)
		deployment.Annotations = labels.Merge(stored.Annotations, set.Annotations)
		deployment.Status = status
		c.store(deployment)
	}
}

// syncStatefulSet replaces its pods at once, but with the default policy never one that is not ready.
// Their volume claims outlive them, and the set.
func (c *Cluster) syncStatefulSet(stored *appsv1.StatefulSet) {
	hash, wanted := hashOf(stored.Spec.Template), ptr.Deref(stored.Spec.Replicas, 1)
	for _, template := range stored.Spec.VolumeClaimTemplates {
		for i := range wanted {
			claim := template.DeepCopy()
			claim.Name = fmt.Sprint(template.Name, "-", stored.Name, "-", i)
			claim.Namespace = stored.Namespace
			claim.Labels = stored.Spec.Selector.MatchLabels
			if c.objects[c.keyOf(claim)] == nil {
				c.store(claim)
			}
		}
	}
	template := *stored.Spec.Template.DeepCopy()
	for _, claim := range stored.Spec.VolumeClaimTemplates { // every pod gets those of the first
		volume := corev1.Volume{Name: claim.Name}
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{
			ClaimName: claim.Name + "-" + stored.Name + "-0",
		}
		template.Spec.Volumes = append(template.Spec.Volumes, volume)
	}
	updated := wanted
	for _, pod := range controlledBy[*corev1.Pod](c, stored) {
		switch {
		case pod.Labels[appsv1.StatefulSetRevisionLabel] == hash:
		case podstatus.Ready(pod), stored.Spec.PodManagementPolicy == appsv1.ParallelPodManagement:
			c.remove(pod)
		default:
			updated--
		}
	}
	ready, _ := c.scale(stored, wanted, template, labels.Set{appsv1.StatefulSetRevisionLabel: hash})
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: stored.Generation,
		CurrentRevision:    cmp.Or(stored.Status.CurrentRevision, hash), UpdateRevision: hash,
		Replicas: wanted, CurrentReplicas: wanted, UpdatedReplicas: updated, ReadyReplicas: ready,
	}
	if ready == wanted && updated == wanted {
		status.CurrentRevision = hash
	}
	if !reflect.DeepEqual(status, stored.Status) {
		set := clone(stored)
		set.Status = status
		c.store(set)
	}
}

func (c *Cluster) syncJob(stored *batchv1.Job) {
	if ptr.Deref(stored.Spec.Completions, 1) == 0 {
		c.syncEmptyJob(stored)
		return
	}
	if stored.Status.Succeeded+stored.Status.Failed > 0 {
		return
	}
	job := clone(stored)
	pod, hasPod := find[*corev1.Pod](c, job.Namespace, job.Name+"-0")
	deadline := time.Duration(ptr.Deref(job.Spec.ActiveDeadlineSeconds, math.MaxInt32)) * time.Second
	switch {
	case hasPod && pod.Status.Phase == corev1.PodSucceeded:
		job.Status.Succeeded = 1
	case hasPod && pod.Status.Phase == corev1.PodFailed, !hasPod && job.Status.Active > 0:
		job.Status.Failed = 1
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
	case time.Since(job.CreationTimestamp.Time) >= deadline:
		job.Status.Failed = 1
		c.scale(job, 0, job.Spec.Template, nil)
	default:
		if _, refusal := c.scale(job, 1, job.Spec.Template, labels.Set{batchv1.JobNameLabel: job.Name}); refusal == "" {
			job.Status.Active = 1
		}
	}
	c.store(job)
}

// syncEmptyJob completes one that has nothing to do, and removes it when its TTL is up.
func (c *Cluster) syncEmptyJob(stored *batchv1.Job) {
	if stored.Status.CompletionTime == nil {
		job := clone(stored)
		job.Status.CompletionTime = new(metav1.Now().Rfc3339Copy())
		c.store(job)
		return
	}
	ttl := time.Duration(ptr.Deref(stored.Spec.TTLSecondsAfterFinished, math.MaxInt32)) * time.Second
	if end := stored.Status.CompletionTime.Add(ttl); !end.After(time.Now()) {
		c.remove(stored)
	} else if !c.awaited[end] {
		c.awaited[end] = true
		c.reconcileAfter(time.Until(end))
	}
}

// collectGarbage removes what has been written with an owner that is gone.
func (c *Cluster) collectGarbage(object Object) {
	for _, owner := range object.GetOwnerReferences() {
		if job, found := find[*batchv1.Job](c, object.GetNamespace(), owner.Name); owner.Kind == "Job" &&
			(!found || job.UID != owner.UID) {
			c.remove(object)
		}
	}
}

func (c *Cluster) bind(stored *corev1.PersistentVolumeClaim) {
	if stored.Spec.VolumeName == "" {
		claim := clone(stored)
		claim.Spec.VolumeName = "volume-" + string(claim.UID)
		claim.Status.Phase = corev1.ClaimBound
		c.store(claim)
	}
}

func (c *Cluster) syncEndpoints(service *corev1.Service) {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: c.ownedBy(service, service.Name)}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: service.Name}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, pod := range all[*corev1.Pod](c, service.Namespace) {
		if podstatus.Ready(pod) && !selector.Empty() && selector.Matches(labels.Set(pod.Labels)) {
			target := &corev1.ObjectReference{Name: pod.Name, UID: pod.UID}
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{TargetRef: target})
		}
	}
	stored, found := find[*discoveryv1.EndpointSlice](c, slice.Namespace, slice.Name)
	if found && reflect.DeepEqual(stored.Endpoints, slice.Endpoints) {
		return
	}
	slice.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kube-controller-manager", Time: new(metav1.Now())}}
	c.store(slice)
}
