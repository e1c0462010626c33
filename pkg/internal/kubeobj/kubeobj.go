// Package kubeobj reads, writes and inspects rendered Kubernetes objects of any kind.
package kubeobj

import (
	stdjson "encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// Parse reads a stream of YAML documents.
func Parse(manifest string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var document stdjson.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		if len(document) == 0 {
			continue
		}
		if err := json.Unmarshal(document, &object.Object); err != nil {
			return nil, err
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

// YAML writes objects as a stream of documents, with keys in order.
func YAML(objects ...*unstructured.Unstructured) (string, error) {
	var stream strings.Builder
	for _, object := range objects {
		text, err := yamltext.Marshal(object.Object)
		if err != nil {
			return "", err
		}
		stream.WriteString("---\n")
		stream.Write(text)
	}
	return stream.String(), nil
}

// Same reports whether two objects are versions of one.
func Same(a, b *unstructured.Unstructured) bool {
	return a.GetName() == b.GetName() && a.GroupVersionKind().GroupKind() == b.GroupVersionKind().GroupKind()
}

// Find returns the version of an object that a list has, or nil.
func Find(list []*unstructured.Unstructured, object *unstructured.Unstructured) *unstructured.Unstructured {
	for _, candidate := range list {
		if Same(candidate, object) {
			return candidate
		}
	}
	return nil
}

// Title is an object's kind and name, for messages.
func Title(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}

// IsHook reports whether Helm makes an object at certain moments, and not as a part of the release.
func IsHook(object metav1.Object) bool { return object.GetAnnotations()["helm.sh/hook"] != "" }

// HooksAt returns those of the hooks that Helm makes before or after an action: install, upgrade, rollback or delete.
func HooksAt(action string, hooks []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(hooks), func(hook *unstructured.Unstructured) bool {
		events := strings.Fields(strings.ToLower(strings.ReplaceAll(hook.GetAnnotations()["helm.sh/hook"], ",", " ")))
		return !slices.Contains(events, "pre-"+action) && !slices.Contains(events, "post-"+action)
	})
}

// DefinedKind returns the kind that a CustomResourceDefinition adds.
func DefinedKind(definition *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// IsClaim reports whether an object is a volume claim. No update and no rollback ever deletes one.
func IsClaim(object *unstructured.Unstructured) bool {
	return object.GetKind() == "PersistentVolumeClaim"
}

// IsKept reports whether a chart asks that an object outlive its release.
func IsKept(object metav1.Object) bool {
	return object.GetAnnotations()["helm.sh/resource-policy"] == "keep"
}

// builtinGroups are the API groups that Kubernetes comes with. A test compares them with client-go's.
var builtinGroups = []string{
	"", "admissionregistration.k8s.io", "apiextensions.k8s.io", "apps", "authentication.k8s.io", "authorization.k8s.io",
	"autoscaling", "batch", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
	"extensions", "flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "lifecycle.k8s.io", "networking.k8s.io",
	"node.k8s.io", "policy", "rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
	"storagemigration.k8s.io",
}

// Custom reports whether an object is of a kind that Kubernetes does not come with.
func Custom(object *unstructured.Unstructured) bool {
	return CustomGroup(object.GroupVersionKind().Group)
}

// CustomGroup is Custom for an API group.
func CustomGroup(group string) bool { return !slices.Contains(builtinGroups, group) }

// PodSpec returns the spec of the pods that an object makes, to be read or changed in place.
// It is nil if it makes none.
func PodSpec(object *unstructured.Unstructured) map[string]any {
	for _, path := range [][]string{
		{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}, {"spec"},
	} {
		found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		if spec, ok := found.(map[string]any); ok && spec["containers"] != nil && !Custom(object) {
			return spec
		}
	}
	return nil
}

// Containers returns those of a PodSpec, its init containers too.
func Containers(pod map[string]any) []map[string]any {
	var all []map[string]any
	for _, key := range []string{"initContainers", "containers"} {
		list, _ := pod[key].([]any)
		for _, item := range list {
			if container, ok := item.(map[string]any); ok {
				all = append(all, container)
			}
		}
	}
	return all
}
