package registry

import (
	"context"
	"errors"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// ProvePull has a node pull an image. For the tag "absent", to be told that there is no such image is proof enough:
// the node has reached the registry and logged in.
func ProvePull(ctx context.Context, cluster *kube.Cluster, app, image, secret string, policy kube.Policy) (err error) {
	for range 3 { // kube-proxy may be a moment behind a new Service
		var job *readiness.Job
		job, err = readiness.StartJob(ctx, cluster, ProbeJob(app, secret, policy, corev1.Container{Name: "pull", Image: image, Command: []string{"/absent"}}),
			"a test pull", fault.RolloutFailed, nil)
		if err != nil {
			return err
		}
		_, err = job.Await(ctx, func(pod *corev1.Pod) bool { return job.Started(pod) || kube.LacksProgram(kube.Status(pod, "pull")) })
		job.Delete(ctx)
		refusal, ok := errors.AsType[*readiness.PullError](err)
		if ok && strings.HasSuffix(image, ":absent") && (strings.Contains(refusal.Message, "not found") || strings.Contains(refusal.Message, "manifest unknown")) {
			return nil
		}
		if !ok || !strings.Contains(refusal.Message, "connection refused") {
			break
		}
		kube.Pause(ctx, 500*time.Millisecond)
	}
	return err
}

// ProbeJob returns a short-lived Job that asks a node something.
func ProbeJob(app, secret string, policy kube.Policy, containers ...corev1.Container) *batchv1.Job {
	for i := range containers {
		containers[i].Resources, containers[i].SecurityContext = kube.HelperResources("128Mi"), kube.RestrictedContainer()
	}
	labels := names.Probe.Labels(app)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: names.Job(app, "probe", names.NewID()), Labels: labels},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(1800)), TTLSecondsAfterFinished: new(int32(120)),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Containers: containers, SecurityContext: policy.RestrictedPod(kube.Nobody), ImagePullSecrets: kube.References(Login{Secret: secret}.Secrets()),
					RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
					AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
				},
			},
		},
	}
}
