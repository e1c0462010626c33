package kube

import (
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

// Modest returns the resources of a helper container. A quota refuses containers that name none.
func Modest(memoryLimit string) corev1.ResourceRequirements {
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
