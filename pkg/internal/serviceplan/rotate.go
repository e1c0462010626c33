package serviceplan

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// Rotating reports whether a change of the passwords has begun, and is not finished.
func (d DataRecord) Rotating() bool { return len(d.Previous) > 0 }

// Rotated returns the data record for when the server is known to have the new passwords.
func (d DataRecord) Rotated() DataRecord {
	d.Previous, d.Stored = nil, true
	d.Header = DataFeatures.HeaderFor(d)
	return d
}

// Rotate drafts a service as it is, with new passwords. If a rotation is unfinished, it goes on with that one's.
func Rotate(s Stored, newPassword func() string) (Draft, error) {
	draft, err := merge(s, nil, s.Values.Record.Settings, newPassword)
	if err != nil || draft.Data.Rotating() {
		return draft, err
	}
	if len(draft.Record.Entry.Generate) == 0 {
		return Draft{}, fault.Invalid.Errorf("the password of %s is not one that the plugin has made", s.Name).
			Advise("Ask whoever publishes the catalog to name its chart value under generate.")
	}
	draft.Data.Previous = maps.Clone(draft.Data.Passwords)
	for _, path := range draft.Record.Entry.Generate {
		draft.Data.Passwords[path] = newPassword()
	}
	return draft, nil
}

// checkRotation refuses a password that the server would get and its apps would not.
func checkRotation(draft Draft, facts Facts) error {
	for _, path := range draft.Record.Entry.Generate {
		has := func(object *unstructured.Unstructured) bool { return secretHas(object, draft.Data.Passwords[path]) }
		if !slices.ContainsFunc(slices.Concat(facts.Wanted, facts.Hooks), has) {
			return fault.Invalid.Errorf("the chart of %s puts a new value of %s in no Secret", draft.Record.Name, path).
				Advise("Show this to whoever publishes the catalog. The password is as it was.")
		}
	}
	return nil
}

func secretHas(object *unstructured.Unstructured, text string) bool {
	plain, _, _ := unstructured.NestedStringMap(object.Object, "stringData")
	encoded, _, _ := unstructured.NestedStringMap(object.Object, "data")
	values := slices.Collect(maps.Values(plain))
	for _, value := range encoded {
		decoded, _ := base64.StdEncoding.DecodeString(value)
		values = append(values, string(decoded))
	}
	return object.GetKind() == "Secret" && strings.Contains(strings.Join(values, "\n"), text)
}
