//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
)

// The floor is the least that any push must do, with bare client-go: start one pod with a volume, run the lifecycle in
// it, and roll out one Deployment with a plain readiness probe.

var runs int

// floor returns the image that it has rolled out. The first use of a name provisions its volume.
func (b bench) floor(name string, first bool) string {
	image := b.bareBuild(name, first)
	b.bareRollout(name, image, first)
	return image
}

func restricted(uid int64, container corev1.Container) corev1.PodSpec {
	container.Name = "main"
	container.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	return corev1.PodSpec{
		Containers: []corev1.Container{container}, AutomountServiceAccountToken: new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: &uid, RunAsGroup: new(int64(1000)), FSGroup: new(int64(1000)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

func until[T any](watcher watch.Interface, err error, done func(T) bool) {
	must(err)
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if object, ok := event.Object.(T); ok && done(object) {
			return
		}
	}
	must(errors.New("the watch has ended"))
}

func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

// startPod returns when a pod of the builder image runs, with a claim at /volume.
func (b bench) startPod(claim string, create bool, script string) string {
	container := corev1.Container{Image: os.Getenv("EPINIO_BUILDER"), Command: []string{"sh", "-c", script}}
	return b.start(claim, create, restricted(1001, container))
}

func (b bench) start(claim string, create bool, spec corev1.PodSpec) string {
	if create {
		_, err := b.CoreV1().PersistentVolumeClaims(b.Namespace).Create(b.ctx, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: claim},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
			},
		}, metav1.CreateOptions{})
		must(err)
	}
	runs++
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bare-", runs)}, Spec: spec}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "volume", MountPath: "/volume"}}
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.Volumes = []corev1.Volume{
		{Name: "volume", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}},
	}
	_, err := b.CoreV1().Pods(b.Namespace).Create(b.ctx, pod, metav1.CreateOptions{})
	must(err)
	b.awaitPod(pod.Name)
	return pod.Name
}

func (b bench) awaitPod(name string) {
	watcher, err := b.CoreV1().Pods(b.Namespace).Watch(b.ctx, named(name))
	until(watcher, err, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodPending })
}

func (b bench) bareBuild(name string, first bool) string {
	repository := os.Getenv("REGISTRY_IN_CLUSTER") + "/" + b.Namespace + "/" + name
	pod := b.startPod(name, first, "mkdir -p /volume/cache && date +%N >/workspace/index.html && "+
		"mkdir -p /tmp/platform/env && printf nginx >/tmp/platform/env/BP_WEB_SERVER && "+
		"CNB_PLATFORM_API=0.15 /cnb/lifecycle/creator -platform /tmp/platform -cache-dir /volume/cache "+repository)
	return repository + "@" + b.digestInLog(pod)
}

var pushed = regexp.MustCompile(`(?:Images \(|Pushed \S+@)(sha256:\w+)`)

// digestInLog returns as soon as the lifecycle or Kaniko has pushed an image.
func (b bench) digestInLog(pod string) string {
	log, err := b.CoreV1().Pods(b.Namespace).GetLogs(pod, &corev1.PodLogOptions{Follow: true}).Stream(b.ctx)
	must(err)
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := pushed.FindStringSubmatch(lines.Text()); match != nil {
			return match[1]
		}
	}
	panic("the bare build has failed")
}

func (b bench) bareRollout(name, image string, first bool) {
	deployments, labels := b.AppsV1().Deployments(b.Namespace), map[string]string{"bare": name}
	var wanted *appsv1.Deployment
	var err error
	if first {
		wanted, err = deployments.Create(b.ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec: restricted(1002, corev1.Container{
						Image: image,
						ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{
							TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(8080)},
						}},
					})},
			}}, metav1.CreateOptions{})
	} else {
		runs++
		patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"run":"%d"}},`+
			`"spec":{"containers":[{"name":"main","image":%q}]}}}}`, runs, image)
		wanted, err = deployments.Patch(b.ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	}
	must(err)
	watcher, err := deployments.Watch(b.ctx, named(name))
	until(watcher, err, func(d *appsv1.Deployment) bool { return rolledOut(d, wanted.Generation) })
}

// rolledOut reports whether a Deployment has one instance, which is of this generation and ready.
func rolledOut(d *appsv1.Deployment, generation int64) bool {
	return d.Status.ObservedGeneration >= generation && d.Status.Replicas == 1 &&
		d.Status.UpdatedReplicas == 1 && d.Status.AvailableReplicas == 1
}
