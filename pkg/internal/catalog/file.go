package catalog

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// An entryFile is a resource as people write it, or as show -o yaml prints it.
type entryFile[S catalogspec.Spec] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`

		// The cluster sets these. They are read only so that they are no unknown keys.
		CreationTimestamp string `json:"creationTimestamp"`
		Generation        string `json:"generation"`
		ResourceVersion   string `json:"resourceVersion"`
		UID               string `json:"uid"`
	} `json:"metadata"`
	Spec *S `json:"spec"`
}

// ReadFile reads a whole entry from a YAML file.
func (k Kind[S]) ReadFile(path string) (catalogspec.Entry[S], error) {
	text, err := textfile.Read(path)
	if err != nil {
		return catalogspec.Entry[S]{}, err
	}
	var file entryFile[S]
	err = manifest.DecodeStrictYAML(path, text, &file)
	switch {
	case err != nil:
		return catalogspec.Entry[S]{}, fault.Explain(err).Advise("The file must hold one resource of the kind %s.", k.Name)
	case file.Kind != "" && file.Kind != k.Name:
		return catalogspec.Entry[S]{}, fault.Invalid.Errorf("%s holds the kind %q, and not %s", path, file.Kind, k.Name).
			Advise("Publish it with the command for that kind.")
	case file.Spec == nil:
		return catalogspec.Entry[S]{}, fault.Invalid.Errorf("%s has no key spec", path).
			Advise("For examples: kubectl epinio %s -o yaml", k.command)
	}
	meta := file.Metadata
	// A copy of one of the platform's entries is not the platform's.
	delete(meta.Labels, defaultLabel)
	delete(meta.Labels, names.ManagedByLabel)
	return catalogspec.Entry[S]{Spec: *file.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: meta.Name, Namespace: meta.Namespace, Labels: meta.Labels, Annotations: meta.Annotations,
	}}, nil
}
