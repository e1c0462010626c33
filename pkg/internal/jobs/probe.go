package jobs

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

// Probe returns a short-lived Job that asks a node something.
func Probe(app string, pullSecrets []string, policy podpolicy.Policy, containers ...corev1.Container) *batchv1.Job {
	for i := range containers {
		containers[i].Resources = podpolicy.HelperResources(
			"128Mi")
		containers[i].SecurityContext = podpolicy.RestrictedContainer()
	}
	labels := names.Probe.Labels(app)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: names.Job(app, "probe", names.NewID()), Labels: labels},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(1800)), TTLSecondsAfterFinished: new(int32(120)),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Containers: containers, SecurityContext: policy.RestrictedPod(podpolicy.Nobody),
					ImagePullSecrets: podpolicy.PullSecrets(pullSecrets),
					RestartPolicy:    corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
					AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
				},
			},
		},
	}
}
