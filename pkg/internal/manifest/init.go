package manifest

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

//go:embed starter.yml
var starter string

// Init writes a first manifest into a folder that has none. The empty name means the folder's.
func Init(folder, name string) error {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	name = cmp.Or(name, names.Simplify(filepath.Base(absolute)))
	if err := names.Check("app", name); err != nil {
		return err
	}
	for _, existing := range DefaultNames {
		if _, err := os.Lstat(filepath.Join(folder, existing)); err == nil {
			return fault.InUse.Errorf("there is an %s here already", existing).Advise("Edit it, or remove it first.")
		}
	}
	return os.WriteFile(filepath.Join(folder, DefaultNames[0]), fmt.Appendf(nil, starter, name), 0o644)
}

// A schema is as much of JSON Schema as manifests need.
type schema struct {
	Dialect              string             `json:"$schema,omitempty"`
	Description          string             `json:"description,omitempty"`
	Type                 []string           `json:"type"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	PatternProperties    map[string]bool    `json:"patternProperties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"` // a schema, or false
	Items                *schema            `json:"items,omitempty"`
}

// Schema returns the manifest's JSON Schema. It is made from the same types that read a manifest, so it cannot fall
// behind.
func Schema() (string, error) {
	root := schemaOf(reflect.TypeFor[Manifest]())
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Description = "epinio.yml, the manifest of kubectl epinio"
	text, err := json.MarshalIndent(root, "", "  ")
	return string(text) + "\n", err
}

func schemaOf(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		object := &schema{Type: []string{
			"object", "null",
		}, Properties: map[string]*schema{}, PatternProperties: map[string]bool{"^x-": true}, AdditionalProperties: false}
		for key, field := range fields(t) {
			object.Properties[key] = schemaOf(field)
		}
		return object
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, AdditionalProperties: schemaOf(t.Elem())}
	case reflect.Slice:
		list := &schema{Type: []string{"array", "string", "null"}, Items: schemaOf(t.Elem())}
		if t == reflect.TypeFor[appspec.Command]() {
			list.Description = "A command line, or a list of a program and its arguments"
		}
		return list
	case reflect.Int32:
		return &schema{Type: []string{"integer"}}
	case reflect.Bool:
		return &schema{Type: []string{"boolean"}}
	default: // any scalar is read as its text
		return &schema{Type: []string{"string", "number", "boolean", "null"}}
	}
}
