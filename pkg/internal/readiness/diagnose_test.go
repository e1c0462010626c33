package readiness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// The test cluster has one runtime and one version of the kubelet. These are the words of others.
func TestOnlyEvidenceThatLastsEndsAWait(t *testing.T) {
	for waiting, want := range map[corev1.ContainerStateWaiting]bool{
		{Reason: "ContainerCreating"}:                                                                false,
		{Reason: "ErrImagePull", Message: "manifest unknown"}:                                        true,
		{Reason: "ErrImagePull", Message: "pull QPS exceeded"}:                                       false,
		{Reason: "ImagePullBackOff", Message: `Back-off pulling image "a"`}:                          false,
		{Reason: "ImagePullBackOff", Message: `Back-off pulling image "a": ErrImagePull: not found`}: true,
		{Reason: "CreateContainerError", Message: "executable file `/absent` not found"}:             false,
		{Reason: "CreateContainerError", Message: "no command specified"}:                            true,
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{
			ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &waiting}}},
		}}
		if got := StartFailure(pod, fault.Failed, podstatus.LacksProgram); (got != nil) != want {
			t.Errorf("%+v: got %v", waiting, got)
		}
	}
}
