package jobs

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// FollowVolumes sends a Job to the node of a pod that has one of its claims. Most volumes can be attached to only one
// node at a time.
func FollowVolumes(ctx context.Context, cluster *kube.Cluster, job *batchv1.Job) error {
	if len(ClaimsOf(job.Spec.Template.Spec)) == 0 {
		return nil
	}
	pods, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		JoinVolumes(job, pods.Items)
	}
	return err
}

// JoinVolumes is FollowVolumes for pods that have been listed.
func JoinVolumes(job *batchv1.Job, pods []corev1.Pod) {
	own := &job.Spec.Template.Spec
	claims := ClaimsOf(*own)
	for _, pod := range pods {
		shares := slices.ContainsFunc(ClaimsOf(pod.Spec), func(claim string) bool { return slices.Contains(claims, claim) })
		if !shares || pod.Spec.NodeName == "" || podstatus.Finished(&pod) {
			continue
		}
		own.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{
					Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName},
				}}}},
			},
		}}
		return
	}
}

// ClaimsOf names the claims that a pod mounts.
func ClaimsOf(pod corev1.PodSpec) []string {
	var claims []string
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}
