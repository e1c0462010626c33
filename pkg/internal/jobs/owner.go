package jobs

import (
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Owner returns a Job that completes at once. When its TTL is up, Kubernetes deletes it, and with it all that it owns.
// The pod that it never starts must still pass admission.
func Owner(
	meta metav1.ObjectMeta, ttl time.Duration, platform settings.Settings, policy podpolicy.Policy,
) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		Completions: new(int32(0)), TTLSecondsAfterFinished: new(Seconds(ttl)),
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, SecurityContext: policy.RestrictedPod(podpolicy.Nobody),
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: "never-started", Image: platform.Mirrored("docker.io/library/busybox:1"),
				SecurityContext: podpolicy.RestrictedContainer(), Resources: podpolicy.HelperResources("128Mi"),
			}},
		}},
	}}
}

// Seconds is a TTL as a Job has it.
func Seconds(duration time.Duration) int32 { return int32(max(math.Ceil(duration.Seconds()), 0)) }

// Completed is where an owner's TTL counts from.
func Completed(owner *batchv1.Job) time.Time {
	return ptr.Deref(owner.Status.CompletionTime, owner.CreationTimestamp).UTC()
}

// ReferenceTo is for the objects that it owns.
func ReferenceTo(owner *batchv1.Job) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: owner.Name, UID: owner.UID}
}
