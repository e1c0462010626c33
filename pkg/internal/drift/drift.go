// Package drift compares rendered objects with live ones, without asking the API server to write anything.
//
// A live object is full of defaults, status and what admission has injected. Only two kinds of field count:
// those that a chart renders, and those that the object's managedFields attribute to a person's tool.
package drift

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// byHand matches the field managers of tools that people change objects with.
var byHand = regexp.MustCompile(`^(kubectl(-(client-side-apply|edit|patch|set|label|annotate|rollout|replace|scale))?` +
	`|oc|k9s|dashboard|headlamp|node-fetch|Mozilla)$`)

// fields is a set of field paths, in the format of managedFields.
type fields map[string]any

// HandMade returns the live object, cut down to the fields that any of the rendered ones has or that were set by hand.
func HandMade(live *unstructured.Unstructured, rendered ...*unstructured.Unstructured) *unstructured.Unstructured {
	var owned []fields
	for _, entry := range live.GetManagedFields() {
		var set fields
		// A count that was set through "scale" matters only if the chart has one. Otherwise it is the autoscaler's.
		if byHand.MatchString(entry.Manager) && entry.Subresource == "" && entry.FieldsV1 != nil {
			if encoded, err := json.Marshal(entry.FieldsV1); err == nil && json.Unmarshal(encoded, &set) == nil {
				owned = append(owned, set)
			}
		}
	}
	return cut(live, rendered, owned)
}

// Rendered returns the live object, cut down to the fields that any of the rendered ones has.
func Rendered(live *unstructured.Unstructured, rendered ...*unstructured.Unstructured) *unstructured.Unstructured {
	return cut(live, rendered, nil)
}

func cut(
	live *unstructured.Unstructured, rendered []*unstructured.Unstructured, owned []fields,
) *unstructured.Unstructured {
	var shapes []any
	for _, object := range rendered {
		shapes = append(shapes, normalised(object).Object)
	}
	result := &unstructured.Unstructured{Object: project(live.DeepCopy().Object, shapes, owned).(map[string]any)}
	unstructured.RemoveNestedField(result.Object, "metadata",
		"annotations", "kubectl.kubernetes.io/last-applied-configuration")
	delete(result.Object, "status")
	return result
}

func project(live any, shapes []any, owned []fields) any {
	switch live := live.(type) {
	case map[string]any:
		for key, value := range live {
			inShapes, inOwned := below(shapes, key), ownedBelow(owned, func(step string) bool { return step == "f:"+key })
			if len(inShapes)+len(inOwned) == 0 {
				delete(live, key)
			} else if !whole(inShapes, inOwned) {
				live[key] = project(value, inShapes, inOwned)
			}
		}
		return live
	case []any:
		kept := []any{}
		for i, item := range live {
			inShapes, inOwned := counterparts(shapes, item, i), ownedBelow(owned, func(step string) bool {
				return identifies(step, item)
			})
			switch {
			case len(inShapes)+len(inOwned) > 0 && !whole(inShapes, inOwned):
				kept = append(kept, project(item, inShapes, inOwned))
			case len(inOwned) > 0, nameOf(item) == "", whole(nil, owned): // only a named item can have been injected
				kept = append(kept, item)
			}
		}
		return kept
	default:
		return live
	}
}

// whole reports whether a value was set by hand as one piece, of which the chart knows nothing.
func whole(shapes []any, owned []fields) bool {
	return len(shapes) == 0 && slices.ContainsFunc(owned, func(set fields) bool { return len(set) == 0 })
}

func below(shapes []any, key string) []any {
	var found []any
	for _, shape := range shapes {
		if mapping, ok := shape.(map[string]any); ok && mapping[key] != nil {
			found = append(found, mapping[key])
		}
	}
	return found
}

func ownedBelow(owned []fields, fits func(step string) bool) []fields {
	var found []fields
	for _, set := range owned {
		for step, rest := range set {
			if rest, ok := rest.(map[string]any); ok && fits(step) {
				found = append(found, rest)
			}
		}
	}
	return found
}

// counterparts finds a list's item in the shapes: by its name if it has one, and otherwise by its position.
func counterparts(shapes []any, item any, position int) []any {
	var found []any
	for _, shape := range shapes {
		list, _ := shape.([]any)
		for i, candidate := range list {
			if name := nameOf(candidate); name != "" && name == nameOf(item) || name == "" && i == position {
				found = append(found, candidate)
			}
		}
	}
	return found
}

func nameOf(item any) string {
	mapping, _ := item.(map[string]any)
	name, _ := mapping["name"].(string)
	return name
}

// identifies reads a step such as k:{"name":"PORT"}.
func identifies(step string, item any) bool {
	var key map[string]any
	mapping, _ := item.(map[string]any)
	if text, ok := strings.CutPrefix(step, "k:"); !ok || json.Unmarshal([]byte(text), &key) != nil {
		return false
	}
	for field, value := range key {
		if fmt.Sprint(mapping[field]) != fmt.Sprint(value) {
			return false
		}
	}
	return true
}
