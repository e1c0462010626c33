package drift

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// A Pair is one object before and after a change. Either may be nil.
type Pair struct{ Before, After *unstructured.Unstructured }

// Diff returns a unified diff, which is empty if the two are alike.
// It shows that a secret value changes, and never the value.
// The values of the named variables count as secret wherever a pod's spec has them.
func (p Pair) Diff(variables []string) (string, error) {
	subject := cmp.Or(p.After, p.Before)
	before, after := prepared(p.Before), prepared(p.After)
	if reflect.DeepEqual(before, after) {
		return "", nil
	}
	beforeSecrets := secrets(before, subject.GetKind(), variables)
	afterSecrets := secrets(after, subject.GetKind(), variables)
	changed := map[string]bool{}
	for path, secret := range beforeSecrets {
		other, both := afterSecrets[path]
		changed[path] = both && other.get() != secret.get()
	}
	var texts []string
	for i, side := range []map[string]place{beforeSecrets, afterSecrets} {
		for path, secret := range side {
			secret.mapping[secret.key] = "***"
			if changed[path] {
				secret.mapping[secret.key] = []string{"*** (before)", "*** (after)"}[i]
			}
		}
		text, err := yamltext.Marshal([]any{before, after}[i])
		if err != nil {
			return "", err
		}
		texts = append(texts, strings.TrimPrefix(string(text), "null\n"))
	}
	name := subject.GetKind() + "/" + subject.GetName()
	return udiff.Unified("live/"+name, "wanted/"+name, texts[0], texts[1]), nil
}

// normalised returns an object as the API server would store it, as far as we can know.
func normalised(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	plain, found, _ := unstructured.NestedStringMap(object.Object, "stringData")
	if found && object.GetKind() == "Secret" {
		for key, value := range plain {
			_ = unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
		}
		delete(object.Object, "stringData")
	}
	return object
}

// AsStored returns an object without the empty values that the API server drops. Only its Go type knows which they are.
func AsStored(object *unstructured.Unstructured, ofItsType runtime.Object) *unstructured.Unstructured {
	converter := runtime.DefaultUnstructuredConverter
	if converter.FromUnstructured(normalised(object).Object, ofItsType) != nil {
		return object // the API server will say what is wrong with it
	}
	stored, err := converter.ToUnstructured(ofItsType)
	if err != nil {
		return object
	}
	return Rendered(&unstructured.Unstructured{Object: stored}, object)
}

func prepared(object *unstructured.Unstructured) any {
	if object == nil {
		return nil
	}
	object = normalised(object)
	unstructured.RemoveNestedField(object.Object, "metadata",
		"labels", "app.kubernetes.io/managed-by") // Helm overwrites it
	return canonical(object.Object, "")
}

// canonical drops empty lists and mappings, spells quantities as the API server does, and puts named items in order.
// False, zero and the empty text stay: where a field may be left out, they mean something else than that.
func canonical(value any, parent string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if parent == "requests" || parent == "limits" {
				item = canonicalAmount(item)
			}
			value[key] = canonical(item, key)
			if value[key] == nil {
				delete(value, key)
			}
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		for i, item := range value {
			value[i] = canonical(item, parent)
		}
		if len(value) == 0 {
			return nil
		}
		slices.SortStableFunc(value, func(a, b any) int { return strings.Compare(nameOf(a), nameOf(b)) })
	}
	return value
}

func canonicalAmount(value any) any {
	if amount, err := quantity.Parse(fmt.Sprint(value)); err == nil {
		return amount.String()
	}
	return value
}

// A place is where a secret value is.
type place struct {
	mapping map[string]any
	key     string
}

func (p place) get() string { return fmt.Sprint(p.mapping[p.key]) }

// secrets finds an object's secret values, by a path that is the same before and after.
func secrets(object any, kind string, variables []string) map[string]place {
	found := map[string]place{}
	var walk func(value any, path string)
	walk = func(value any, path string) {
		switch value := value.(type) {
		case map[string]any:
			for key := range value {
				if kind == "Secret" && path == "/data" || key == "value" && slices.Contains(variables, nameOf(value)) {
					found[path+"/"+key] = place{value, key}
				}
				walk(value[key], path+"/"+key)
			}
		case []any:
			for _, item := range value {
				walk(item, path+"/"+nameOf(item))
			}
		}
	}
	walk(object, "")
	return found
}
