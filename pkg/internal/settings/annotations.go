package settings

import (
	"errors"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Annotations are for Kubernetes objects.
type Annotations map[string]string

// parse keeps values such as no and 1.10 as they were typed.
func (a *Annotations) parse(text string) error {
	if err := yaml.Unmarshal([]byte(text), a); err != nil {
		return errors.New("write {KEY: VALUE, ...}, with quotes around a value that is itself JSON")
	}
	return validation.ValidateAnnotations(*a, field.NewPath("annotations")).ToAggregate()
}
