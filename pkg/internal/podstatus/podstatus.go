// Package podstatus answers questions about a pod from its status.
package podstatus

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Ready reports whether a pod takes traffic.
func Ready(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// Finished reports whether none of a pod's containers will run again.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Busy reports whether a container has yet to end. The pod's phase cannot tell: an injected sidecar may never end.
func Busy(pod *corev1.Pod, container string) bool {
	return !Finished(pod) && Container(pod, container).State.Terminated == nil
}

// FailedToStart reports whether a container's program never ran, in containerd's word for it or in Docker's.
func FailedToStart(end *corev1.ContainerStateTerminated) bool {
	return end != nil && (end.Reason == "StartError" || end.Reason == "ContainerCannotRun")
}

// LacksProgram reports whether a container's command is not in its image.
// CRI-O finds that out before it makes the container.
func LacksProgram(status corev1.ContainerStatus) bool {
	waiting := status.State.Waiting
	return FailedToStart(status.State.Terminated) || waiting != nil && waiting.Reason == "CreateContainerError" &&
		(strings.Contains(waiting.Message, "executable file") ||
			strings.Contains(waiting.Message, "no such file or directory"))
}

// MainContainer returns the one that a pod is there for. A mesh may have put its own first.
func MainContainer(pod *corev1.Pod) corev1.Container {
	named := pod.Annotations["kubectl.kubernetes.io/default-container"]
	return pod.Spec.Containers[max(0,
		slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == named }))]
}

// Container returns a container's status, which is empty before the kubelet has reported one.
func Container(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}
