// Package catalogspec defines and checks what Ops publish: app charts, builder images and services. The kinds are
// upstream's, in application.epinio.io/v1, and every field that we add is optional.
package catalogspec

import (
	"cmp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// A Spec is what one kind of entry says.
type Spec interface {
	// Check reports what would make the entry useless.
	Check() error
}

// Described is what every entry says about itself.
type Described struct {
	ShortDescription string `json:"shortDescription,omitempty"`
	Description      string `json:"description,omitempty"`
}

// An AppChart is a way to run apps.
type AppChart struct {
	Described `json:",inline"`
	// HelmChart is an archive's URL, or with a HelmRepo NAME[:VERSION].
	HelmChart      string              `json:"helmChart,omitempty"`
	HelmRepo       string              `json:"helmRepo,omitempty"`
	HelmRepoSecret string              `json:"helmRepoSecret,omitempty"`
	Values         map[string]string   `json:"values,omitempty"`
	Settings       chartvalue.Declared `json:"settings,omitempty"`
}

// Source says where the chart is.
func (c AppChart) Source() Source {
	return Locate(c.HelmRepo, c.HelmChart, "", c.HelmRepoSecret)
}

// Check implements Spec.
func (c AppChart) Check() error {
	var problems fault.Problems
	problems.Add(c.Source().Check())
	problems.Add(c.Settings.Check())
	return problems.Err()
}

// A BuilderImage gives a builder a short name.
type BuilderImage struct {
	Described `json:",inline"`
	Image     string `json:"image"`
	Default   bool   `json:"default,omitempty"`
}

// Check implements Spec.
func (b BuilderImage) Check() error {
	if _, err := name.ParseReference(b.Image); err != nil {
		return fault.Invalid.Errorf("%q is not an image reference such as registry.example.com/name:tag", b.Image)
	}
	return nil
}

// SecretTypesAnnotation lists, with commas, the types of the Secrets that make up a binding.
const SecretTypesAnnotation = "application.epinio.io/catalog-service-secret-types"

// A Service is something that developers can order.
type Service struct {
	Described    `json:",inline"`
	Name         string   `json:"name,omitempty"`
	ServiceIcon  string   `json:"serviceIcon,omitempty"`
	AppVersion   string   `json:"appVersion,omitempty"`
	Chart        string   `json:"chart,omitempty"`
	ChartVersion string   `json:"chartVersion,omitempty"`
	HelmRepo     HelmRepo `json:"helmRepo,omitzero"`
	// Values is one YAML document. Users cannot set what it sets.
	Values   string              `json:"values,omitempty"`
	Settings chartvalue.Declared `json:"settings,omitempty"`

	// NamespaceSelector limits the namespaces that are offered the entry.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Generate names chart values that get a random password, which lasts as long as the data.
	Generate   []string    `json:"generate,omitempty"`
	Connection *Connection `json:"connection,omitempty"`
	Operations Operations  `json:"operations,omitzero"`
}

// A HelmRepo is an HTTP repository or an OCI registry.
type HelmRepo struct {
	Name   string `json:"name,omitempty"`
	URL    string `json:"url,omitempty"`
	Secret string `json:"secret,omitempty"`
}

// Source says where the chart is.
func (s Service) Source() Source {
	return Locate(s.HelmRepo.URL, s.Chart, s.ChartVersion, s.HelmRepo.Secret)
}

// IsBuiltIn reports whether the chart is one of the plugin's own.
func (s Service) IsBuiltIn() bool { return strings.HasPrefix(s.Chart, "builtin:") }

// Check implements Spec.
func (s Service) Check() error {
	var problems fault.Problems
	problems.Add(s.Source().Check())
	problems.Add(s.Settings.Check())
	_, err := chartvalue.ParseTree(s.Values)
	problems.Add(err)
	if _, err := metav1.LabelSelectorAsSelector(s.NamespaceSelector); err != nil {
		problems.Addf("namespaceSelector: %v", err)
	}
	if s.Connection != nil {
		problems.Add(s.Connection.check())
	}
	problems.Add(s.Operations.check(s.Generate))
	return problems.Err()
}

// SecretTypes returns the types of Secret that an entry's instances bind.
func SecretTypes(entry Entry[Service]) []string {
	types := strings.Fields(strings.ReplaceAll(entry.Annotations[SecretTypesAnnotation], ",", " "))
	if len(types) == 0 {
		return []string{"Opaque"}
	}
	return types
}

// An Entry is one resource of the catalog. One that is built in has no namespace.
type Entry[S Spec] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              S `json:"spec"`
}

// Origin says where an entry is kept.
func (e Entry[S]) Origin() string { return cmp.Or(e.Namespace, "built in") }
