package kubeobj

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A Member is one app or one service of a preview. One of its fields is set.
type Member struct{ App, Service string }

func (m Member) String() string {
	if m.App != "" {
		return "app " + m.App
	}
	return "service " + m.Service
}

func (m Member) release() string {
	if m.App != "" {
		return names.AppRelease(m.App)
	}
	return names.ServiceRelease(m.Service)
}

// Has reports whether an object is marked as the member's.
func (m Member) Has(object metav1.Object) bool {
	labels, release := object.GetLabels(), m.release()
	switch {
	case object.GetAnnotations()[names.ReleaseAnnotation] == release, labels[names.ChartOfLabel] == release:
		return true
	case labels["owner"] == "helm":
		return labels["name"] == release
	case m.App != "":
		return labels[names.AppLabel] == m.App
	default:
		return labels[names.DataOfLabel] == m.Service || labels[names.BackupsOfLabel] == m.Service
	}
}

// takesAlong decides for an object that a change to the member writes. It lists what goes with the member, so that all
// else stays: the built-in registry, a ServiceAccount, a certificate, and whatever else others may come to use.
func (m Member) takesAlong(object *unstructured.Unstructured) bool {
	switch name := object.GetName(); {
	case m.Has(object), object.GetLabels()[names.BackupsLabel] != "":
		return true
	case object.GetKind() == "Lease":
		return name == names.Lease(m.release())
	default: // Helm does not mark hooks, and one with a fixed name is every release's
		return object.GetAnnotations()["helm.sh/hook"] != "" && strings.Contains(name, m.App+m.Service)
	}
}

// GiveOwner edits an object that a change to the member is about to write, so that it goes when the owner does.
func (m Member) GiveOwner(object *unstructured.Unstructured, owner metav1.OwnerReference) {
	if len(object.GetOwnerReferences()) == 0 && m.takesAlong(object) {
		object.SetOwnerReferences([]metav1.OwnerReference{owner})
		GiveClaimsOwner(object, owner)
	}
}

// GiveClaimsOwner edits a StatefulSet, or a patch of one. Its controller makes claims from templates, owner included.
func GiveClaimsOwner(set *unstructured.Unstructured, owner metav1.OwnerReference) {
	found, _, _ := unstructured.NestedFieldNoCopy(set.Object, "spec", "volumeClaimTemplates")
	templates, _ := found.([]any)
	for _, template := range templates {
		if claim, ok := template.(map[string]any); ok {
			(&unstructured.Unstructured{Object: claim}).SetOwnerReferences([]metav1.OwnerReference{owner})
		}
	}
}

// PreviewOf returns the Job of the preview that owns an object, or nil.
func PreviewOf(object metav1.Object) *metav1.OwnerReference {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == "Job" && strings.HasPrefix(owner.Name, names.PreviewJobPrefix) {
			return &owner
		}
	}
	return nil
}
