package kubeobj

import (
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// OfKind returns those of the objects that are of one of Kubernetes' own kinds, in its Go type.
func OfKind[T any](kind string, objects ...*unstructured.Unstructured) []T {
	var all []T
	for _, object := range objects {
		var typed T
		if object.GetKind() == kind && !Custom(object) &&
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed) == nil {
			all = append(all, typed)
		}
	}
	return all
}

// ClaimSizes returns what objects ask of their volumes, by the patterns of ClaimPatterns.
func ClaimSizes(objects ...*unstructured.Unstructured) map[string]resource.Quantity {
	sizes := map[string]resource.Quantity{}
	for _, claim := range OfKind[corev1.PersistentVolumeClaim]("PersistentVolumeClaim", objects...) {
		sizes[regexp.QuoteMeta(claim.Name)] = *claim.Spec.Resources.Requests.Storage()
	}
	for _, set := range OfKind[appsv1.StatefulSet]("StatefulSet", objects...) {
		for _, claim := range set.Spec.VolumeClaimTemplates {
			sizes[templatePattern(claim.Name, set.Name)] = *claim.Spec.Resources.Requests.Storage()
		}
	}
	return sizes
}

func templatePattern(template, set string) string { return regexp.QuoteMeta(template+"-"+set) + `-\d+` }

// ResizesTemplates reports whether the next version of a StatefulSet gives one of its claims another size.
func ResizesTemplates(set, next *unstructured.Unstructured) bool {
	before := ClaimSizes(set)
	for pattern, size := range ClaimSizes(next) {
		if then, had := before[pattern]; had && !IsClaim(set) && !then.Equal(size) {
			return true
		}
	}
	return false
}
