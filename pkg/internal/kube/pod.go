package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Nobody is the uid and gid for pods whose image does not care.
const Nobody = 65532

// RestrictedPod returns a security context that Pod Security "restricted" admits.
func (p Policy) RestrictedPod(id int64) *corev1.PodSecurityContext {
	security := &corev1.PodSecurityContext{
		RunAsNonRoot:        new(true),
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if !p.AssignsUIDs {
		security.RunAsUser, security.RunAsGroup, security.FSGroup = &id, &id, &id
	}
	return security
}

// RestrictedContainer is the containers' half of RestrictedPod.
func RestrictedContainer() *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
}

// HelperResources returns the resources of a helper container. A quota refuses containers that name none.
func HelperResources(memoryLimit string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse(memoryLimit)},
	}
}

// Verbatim protects a container's command from the kubelet, which would expand $(NAME) in it.
func Verbatim(words ...string) []string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = strings.ReplaceAll(word, "$", "$$")
	}
	return escaped
}

// References names Secrets to pull images with.
func References(secrets []string) []corev1.LocalObjectReference {
	var references []corev1.LocalObjectReference
	for _, name := range secrets {
		references = append(references, corev1.LocalObjectReference{Name: name})
	}
	return references
}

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
	return !Finished(pod) && Status(pod, container).State.Terminated == nil
}

// FailedToStart reports whether a container's program never ran, in containerd's word for it or in Docker's.
func FailedToStart(end *corev1.ContainerStateTerminated) bool {
	return end != nil && (end.Reason == "StartError" || end.Reason == "ContainerCannotRun")
}

// LacksProgram reports whether a container's command is not in its image. CRI-O finds that out before it makes the container.
func LacksProgram(status corev1.ContainerStatus) bool {
	waiting := status.State.Waiting
	return FailedToStart(status.State.Terminated) || waiting != nil && waiting.Reason == "CreateContainerError" &&
		(strings.Contains(waiting.Message, "executable file") || strings.Contains(waiting.Message, "no such file or directory"))
}

// MainContainer returns the one that a pod is there for. A mesh may have put its own first.
func MainContainer(pod *corev1.Pod) corev1.Container {
	named := pod.Annotations["kubectl.kubernetes.io/default-container"]
	return pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == named }))]
}
