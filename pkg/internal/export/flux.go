package export

import (
	"encoding/json"
	"errors"
	"path"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// As much of Flux's types as we write.
type (
	helmRelease struct {
		Interval    string          `json:"interval"`
		ReleaseName string          `json:"releaseName"`
		Chart       *chartTemplate  `json:"chart,omitempty"`
		ChartRef    *fluxReference  `json:"chartRef,omitempty"`
		DependsOn   []fluxReference `json:"dependsOn,omitempty"`
		Values      any             `json:"values"`
	}
	chartTemplate struct {
		Spec struct {
			Chart             string        `json:"chart"`
			SourceRef         fluxReference `json:"sourceRef"`
			ReconcileStrategy string        `json:"reconcileStrategy"`
		} `json:"spec"`
	}
	fluxReference struct {
		Kind      string `json:"kind,omitempty"`
		Name      string `json:"name"`
		Namespace string `json:"namespace,omitempty"`
	}
	ociRepository struct {
		Interval string `json:"interval"`
		URL      string `json:"url"`
		Ref      struct {
			Tag string `json:"tag"`
		} `json:"ref"`
		LayerSelector struct {
			MediaType string `json:"mediaType"`
			Operation string `json:"operation"`
		} `json:"layerSelector"`
		SecretRef *fluxReference `json:"secretRef,omitempty"`
		Insecure  bool           `json:"insecure,omitempty"`
	}
)

const fluxInterval = "10m"

// flux returns a HelmRelease for the app and for each service. A chart that was not published is taken from
// the git repository that Flux was bootstrapped with, to which the folder is expected to be committed.
func (b *bundle) flux() ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	var errs []error
	add := func(apiVersion, kind, name string, spec any) {
		encoded, err := json.Marshal(struct {
			metav1.TypeMeta
			Metadata fluxReference `json:"metadata"`
			Spec     any           `json:"spec"`
		}{metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, fluxReference{Name: name}, spec})
		object := &unstructured.Unstructured{}
		objects = append(objects, object)
		errs = append(errs, err, object.UnmarshalJSON(encoded))
	}
	const releases = "helm.toolkit.fluxcd.io/v2"

	name := names.AppRelease(b.Record.Name)
	release := helmRelease{Interval: fluxInterval, ReleaseName: name, Values: b.Running}
	for _, service := range b.services {
		chart := b.fromGit("services", service.Record.Name, serviceChartFile)
		add(releases, "HelmRelease", service.Release, helmRelease{
			Interval: fluxInterval, ReleaseName: service.Release, Chart: chart, Values: service.Values,
		})
		release.DependsOn = append(release.DependsOn, fluxReference{Name: service.Release})
	}
	if b.Registry == "" {
		release.Chart = b.fromGit(chartFile)
	} else {
		source := ociRepository{Interval: fluxInterval, URL: "oci://" + b.published.Context().Name(), Insecure: b.insecure}
		source.Ref.Tag = b.published.TagStr()
		source.LayerSelector.MediaType = string(
			chartrepo.ContentType)
		source.LayerSelector.Operation = "copy"
		for _, secret := range b.Running.Workload.PullSecrets {
			source.SecretRef = &fluxReference{Name: secret}
		}
		add("source.toolkit.fluxcd.io/v1", "OCIRepository", name, source)
		release.ChartRef = &fluxReference{Kind: "OCIRepository", Name: name}
	}
	add(releases, "HelmRelease", name, release)
	return objects, errors.Join(errs...)
}

func (b *bundle) fromGit(file ...string) *chartTemplate {
	folder := filepath.ToSlash(b.Folder)
	if !filepath.IsLocal(folder) {
		folder = path.Base(folder)
	}
	var chart chartTemplate
	chart.Spec.Chart = "./" + path.Join(folder, path.Join(file...))
	chart.Spec.ReconcileStrategy = "Revision"
	chart.Spec.SourceRef = fluxReference{Kind: "GitRepository", Name: "flux-system", Namespace: "flux-system"}
	return &chart
}
