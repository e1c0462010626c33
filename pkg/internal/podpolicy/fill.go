package podpolicy

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// FillIn adds the security settings that the policy demands to a rendered pod spec, where it has none of its own.
// A uid of 0 leaves the user to the image.
func (p Policy) FillIn(pod map[string]any, uid, gid int64) {
	if p.AllowsRoot {
		return
	}
	setDefault(pod, true, "securityContext", "runAsNonRoot")
	setDefault(pod, "RuntimeDefault", "securityContext", "seccompProfile", "type")
	if uid != 0 {
		setDefault(pod, uid, "securityContext", "runAsUser")
		setDefault(pod, gid, "securityContext", "runAsGroup")
	}
	for _, container := range kubeobj.Containers(pod) {
		dropPrivileges(container)
	}
}

// serverUID is the user of the official database images, and as good as any for the others.
const serverUID int64 = 999

// FillInServers is FillIn for objects whose images we know nothing about. It is an adjuster for Helm. It changes only
// containers that the namespace would refuse, so that no server which runs restarts, or becomes another user.
func (p Policy) FillInServers(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	for _, object := range objects {
		if pod := kubeobj.PodSpec(object); pod != nil && p.Labels[enforceLabel] == "restricted" {
			p.fillInServer(pod)
		}
	}
	return objects, nil
}

func (p Policy) fillInServer(pod map[string]any) {
	containers := kubeobj.Containers(pod)
	var uid any = serverUID
	for _, container := range containers { // they share their files
		if own := securitySetting(container, "runAsUser"); own != nil {
			uid = own
		}
	}
	for _, container := range containers {
		isOpen := func(key string) bool {
			return securitySetting(container, key) == nil && securitySetting(pod, key) == nil
		}
		if isOpen("runAsNonRoot") && isOpen("runAsUser") && !p.AssignsUIDs { // the image may well start as root
			setDefault(container, uid, "securityContext", "runAsUser")
			setDefault(pod, uid, "securityContext", "fsGroup")
			setDefault(pod, "OnRootMismatch", "securityContext", "fsGroupChangePolicy")
		}
		if isOpen("runAsNonRoot") {
			setDefault(container, true, "securityContext", "runAsNonRoot")
		}
		if isOpen("seccompProfile") {
			setDefault(container, "RuntimeDefault", "securityContext", "seccompProfile", "type")
		}
		dropPrivileges(container)
	}
}

func securitySetting(podOrContainer map[string]any, key string) any {
	security, _ := podOrContainer["securityContext"].(map[string]any)
	return security[key]
}

func dropPrivileges(container map[string]any) {
	setDefault(container, false, "securityContext", "allowPrivilegeEscalation")
	setDefault(container, []any{"ALL"}, "securityContext", "capabilities", "drop")
}

// setDefault sets a nested field unless it has a value. Charts often render a parent as null, which counts as empty.
func setDefault(object map[string]any, value any, path ...string) {
	parents, key := path[:len(path)-1], path[len(path)-1]
	for _, parent := range parents {
		inner, ok := object[parent].(map[string]any)
		if !ok {
			inner = map[string]any{}
			object[parent] = inner
		}
		object = inner
	}
	if object[key] == nil {
		object[key] = value
	}
}
