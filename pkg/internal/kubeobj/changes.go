package kubeobj

import (
	"reflect"
	"regexp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// This file compares the objects of two revisions.

// IsRoute reports whether an object leads requests from outside to a Service.
func IsRoute(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Ingress" || object.GroupVersionKind().Group == "gateway.networking.k8s.io"
}

// IsCanary reports whether an object belongs to a version that takes a share of the requests.
func IsCanary(object *unstructured.Unstructured) bool {
	return object.GetLabels()[names.ComponentLabel] == string(names.Canary)
}

// OldRoutes returns the objects that an update would change or remove, and that have to go on serving until its pods
// are ready: routes, the Services that they may lead to, and a canary.
func OldRoutes(previous, next []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(previous), func(old *unstructured.Unstructured) bool {
		successor := Find(next, old)
		if successor == nil {
			return !IsRoute(old) && !IsCanary(old) && (old.GetKind() != "Service" || Custom(old))
		}
		return !IsRoute(old) || reflect.DeepEqual(old.Object["spec"], successor.Object["spec"])
	})
}

// Renewed returns the workloads for which an update starts pods of a kind that did not run before it.
// A custom resource counts if its spec changes.
func Renewed(previous, next []*unstructured.Unstructured) []*unstructured.Unstructured {
	var renewed []*unstructured.Unstructured
	for _, object := range next {
		old := Find(previous, object)
		if runs := running(object); runs != nil && (old == nil || !reflect.DeepEqual(runs, running(old))) {
			renewed = append(renewed, object)
		}
	}
	return renewed
}

// running returns what decides an object's lasting pods, or nil if it has none.
func running(object *unstructured.Unstructured) any {
	if Custom(object) && !IsRoute(object) {
		return object.Object["spec"]
	}
	replicas, counted, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	if counted && replicas == 0 || object.GetKind() == "Job" {
		return nil
	}
	template, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
	return template
}

// ClaimPatterns match the names of the volume claims that objects are, or that Kubernetes makes for them.
func ClaimPatterns(objects []*unstructured.Unstructured) []string {
	var patterns []string
	for _, object := range objects {
		if IsClaim(object) {
			patterns = append(patterns, regexp.QuoteMeta(object.GetName()))
		}
		templates, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates")
		for _, template := range templates {
			if claim, ok := template.(map[string]any); ok && object.GetKind() == "StatefulSet" {
				name, _, _ := unstructured.NestedString(claim, "metadata", "name")
				patterns = append(patterns, templatePattern(name, object.GetName()))
			}
		}
	}
	return patterns
}

// MatchesAny reports whether a name fits one of those patterns.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := regexp.MatchString("^"+pattern+"$", name)
		return matches
	})
}

// DeletesItsVolumes reports whether an object is a StatefulSet that takes its claims along when it is deleted.
func DeletesItsVolumes(object *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(object.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return policy == "Delete"
}

// TLSHosts lists the hosts that Ingresses serve over TLS.
func TLSHosts(objects []*unstructured.Unstructured) []string {
	var hosts []string
	for _, object := range objects {
		var ingress networkingv1.Ingress
		if object.GetKind() == "Ingress" &&
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &ingress) == nil {
			for _, tls := range ingress.Spec.TLS {
				hosts = append(hosts, tls.Hosts...)
			}
		}
	}
	return hosts
}

// AlikeButForChance reports whether other is like one, apart from the values that differ between one and again, which
// is a second rendering of the same.
func AlikeButForChance(one, again, other any) bool {
	switch one := one.(type) {
	case map[string]any:
		again, _ := again.(map[string]any)
		other, _ := other.(map[string]any)
		for key := range one {
			if !AlikeButForChance(one[key], again[key], other[key]) {
				return false
			}
		}
		return len(one) == len(other)
	case []any:
		again, _ := again.([]any)
		other, _ := other.([]any)
		for i := range min(len(one), len(again), len(other)) {
			if !AlikeButForChance(one[i], again[i], other[i]) {
				return false
			}
		}
		return len(one) == len(other)
	default:
		return one != again || one == other
	}
}
