// Package podpolicy builds the parts of a pod spec that a namespace demands, and fills them in where a chart does not.
package podpolicy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A Policy is what a namespace demands of its pods.
type Policy struct {
	AllowsRoot  bool
	AssignsUIDs bool // as OpenShift does: a pod must not ask for ids of its own
	Labels      map[string]string
}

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
		security.RunAsUser = &id
		security.RunAsGroup = &id
		security.FSGroup = &id
	}
	return security
}

// RestrictedContainer is the containers' half of RestrictedPod.
func RestrictedContainer() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// HelperResources returns the resources of a helper container. A quota refuses containers that name none.
func HelperResources(memoryLimit string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi"),
		},
		Limits: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse(memoryLimit),
		},
	}
}

// EscapeCommand protects a container's command from the kubelet, which would expand $(NAME) in it.
func EscapeCommand(words ...string) []string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = strings.ReplaceAll(word, "$", "$$")
	}
	return escaped
}

// PullSecrets names Secrets to pull images with.
func PullSecrets(secrets []string) []corev1.LocalObjectReference {
	var references []corev1.LocalObjectReference
	for _, name := range secrets {
		references = append(references, corev1.LocalObjectReference{Name: name})
	}
	return references
}

const enforceLabel = "pod-security.kubernetes.io/enforce"

// Of returns the policy that a namespace's labels and annotations set.
func Of(namespace *corev1.Namespace) Policy {
	_, assignsUIDs := namespace.Annotations["openshift.io/sa.scc.uid-range"]
	restricted := namespace.Labels[enforceLabel] == "restricted"
	return Policy{AllowsRoot: !restricted && !assignsUIDs, AssignsUIDs: assignsUIDs, Labels: namespace.Labels}
}
