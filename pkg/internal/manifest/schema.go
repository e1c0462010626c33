package manifest

import (
	"encoding/json"
	"reflect"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

// A schema is as much of JSON Schema as manifests need.
type schema struct {
	Dialect              string             `json:"$schema,omitempty"`
	Description          string             `json:"description,omitempty"`
	Reference            string             `json:"$ref,omitempty"`
	Type                 []string           `json:"type,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	PatternProperties    map[string]bool    `json:"patternProperties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"` // a schema, or false
	Items                *schema            `json:"items,omitempty"`
	Definitions          definitions        `json:"definitions,omitempty"`
}

// Schema returns the manifest's JSON Schema. It is made from the same types that read a manifest, so it cannot fall
// behind.
func Schema() (string, error) {
	definitions := definitions{}
	root := definitions.objectOf(reflect.TypeFor[Manifest]())
	root.Definitions = definitions
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Description = "epinio.yml, the manifest of kubectl epinio"
	text, err := json.MarshalIndent(root, "", "  ")
	return string(text) + "\n", err
}

// definitions have each struct once, by its name.
type definitions map[string]*schema

func (d definitions) objectOf(t reflect.Type) *schema {
	object := &schema{
		Type: []string{"object", "null"}, Properties: map[string]*schema{},
		PatternProperties: map[string]bool{"^x-": true}, AdditionalProperties: false,
	}
	for key, field := range fields(t) {
		object.Properties[key] = d.schemaOf(field)
	}
	return object
}

func (d definitions) schemaOf(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return d.schemaOf(t.Elem())
	case reflect.Struct:
		d[t.Name()] = d.objectOf(t)
		return &schema{Reference: "#/definitions/" + t.Name()}
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, AdditionalProperties: d.schemaOf(t.Elem())}
	case reflect.Slice:
		list := &schema{Type: []string{"array", "string", "null"}, Items: d.schemaOf(t.Elem())}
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
