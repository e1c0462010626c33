package readiness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// needsWaiting is true of workloads and custom resources. Routing and certificates are the platform's to deliver,
// and an app does not fail for them.
func needsWaiting(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	if !kubeobj.Custom(object) {
		return slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "Job"}, kind.Kind)
	}
	return !slices.Contains([]string{"gateway.networking.k8s.io", "cert-manager.io"}, kind.Group)
}

// A workload is one object that is waited for, with what it has made.
type workload struct {
	name        string
	rendered    *unstructured.Unstructured
	podLabels   labels.Set
	live        func() []*unstructured.Unstructured
	pods        func() []*corev1.Pod
	replicaSets func() []*appsv1.ReplicaSet
}

func newWorkload(observer *kube.Observer, cluster *kube.Cluster, object *unstructured.Unstructured) (*workload, error) {
	client, err := cluster.Resource(object)
	if err != nil {
		return nil, err
	}
	s := &workload{
		name: kubeobj.Title(object), rendered: object,
		live: kube.Observe[*unstructured.Unstructured](observer, client, kube.Named(object.GetName())),
	}
	if kubeobj.Custom(object) {
		return s, nil
	}
	s.podLabels, _, _ = unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "labels")
	// The selector and not the template's labels, which may be another revision's by now.
	selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector", "matchLabels")
	if object.GetKind() == "Job" {
		selector = map[string]string{batchv1.JobNameLabel: object.GetName()}
	}
	own := metav1.ListOptions{LabelSelector: labels.Set(selector).String()}
	s.pods = kube.Observe[*corev1.Pod](observer, cluster.CoreV1().Pods(cluster.Namespace), own)
	if object.GetKind() == "Deployment" {
		s.replicaSets = kube.Observe[*appsv1.ReplicaSet](observer, cluster.AppsV1().ReplicaSets(cluster.Namespace), own)
	}
	return s, nil
}

// A state is what one look at a workload found.
type state struct {
	pending   string // empty if it is ready
	failure   *fault.Error
	refusal   *fault.Error  // to create a pod
	available bool          // is one of its present template
	pods      []*corev1.Pod // those of its present template
	creators  []types.UID   // the controllers that create those
}

func (s *workload) look() state {
	found := s.live()
	if len(found) == 0 {
		return state{pending: s.name + " does not exist"}
	}
	object := found[0]
	result, err := status.Compute(object)
	if err != nil {
		return state{pending: fmt.Sprintf("%s: %v", s.name, err)}
	}
	var now state
	switch stuck := result.Status == status.FailedStatus; {
	case stuck && object.GetKind() != "Deployment": // its progress deadline is not ours: --timeout is
		now.failure = fault.RolloutFailed.Errorf("%s has failed", s.name).Showing(result.Message)
	case result.Status != status.CurrentStatus:
		now.pending = s.name + ": " + cmp.Or(result.Message, "not ready")
	}
	// Until its controller has seen this generation, its pods are those of the last one.
	observed, tracked, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	if s.pods != nil && (observed >= object.GetGeneration() || !tracked && object.GetKind() == "Job") {
		s.findPods(object, &now)
	}
	return now
}

func (s *workload) findPods(object *unstructured.Unstructured, now *state) {
	const revision = "deployment.kubernetes.io/revision"
	creator := object.GetUID()
	if s.replicaSets != nil {
		sets := s.replicaSets()
		i := slices.IndexFunc(sets, func(set *appsv1.ReplicaSet) bool {
			return metav1.IsControlledBy(set, object) && set.Annotations[revision] == object.GetAnnotations()[revision]
		})
		if i < 0 {
			now.pending = cmp.Or(now.pending, s.name+" has no ReplicaSet yet")
			return
		}
		creator = sets[i].UID
		now.available = sets[i].Status.AvailableReplicas > 0
		for _, condition := range sets[i].Status.Conditions {
			failing := condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue
			if failing && !isTemporary(condition.Message) {
				now.refusal = Refused(fault.RolloutFailed, "to create the pod", condition.Message)
			}
		}
	} else {
		now.creators = []types.UID{creator}
	}
	template, _, _ := unstructured.NestedString(object.Object, "status", "updateRevision")
	for _, pod := range s.pods() {
		owner := metav1.GetControllerOf(pod)
		isCurrent := template == "" || pod.Labels[appsv1.StatefulSetRevisionLabel] == template
		if owner != nil && owner.UID == creator && isCurrent && pod.DeletionTimestamp == nil {
			now.pods = append(now.pods, pod)
		}
	}
}

func (s *workload) allPods() []*corev1.Pod {
	if s.pods == nil {
		return nil
	}
	return s.pods()
}

// served reads what controllers remember of a rollout that has ended, however its pods are doing now.
func (s *workload) served() revisions.Evidence {
	found, now := s.live(), s.look()
	if len(found) == 0 {
		return revisions.MayHaveServed
	}
	var status struct {
		ObservedGeneration              int64
		CurrentRevision, UpdateRevision string
		Conditions                      []struct{ Reason string }
	}
	encoded, _ := json.Marshal(found[0].Object["status"])
	_ = json.Unmarshal(encoded, &status) // a status of another shape tells nothing
	completed := slices.Contains(status.Conditions, struct{ Reason string }{"NewReplicaSetAvailable"}) ||
		status.ObservedGeneration > 1 && status.UpdateRevision != "" && status.CurrentRevision == status.UpdateRevision
	switch {
	case now.failure != nil:
		return revisions.NeverServed
	case now.pending == "", now.available, completed && status.ObservedGeneration >= found[0].GetGeneration():
		return revisions.HasServed
	case kubeobj.Custom(s.rendered):
		return revisions.MayHaveServed
	default:
		return revisions.NeverServed
	}
}
