package apps

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// A Blueprint is an app as a chart and values, which any tool can render.
type Blueprint struct {
	Record    appspec.Record
	Namespace string
	Chart     *helm.Chart
	Running   appspec.Running
	Policy    kube.Policy
}

// Objects renders the blueprint. The same blueprint gives the same objects.
func (b Blueprint) Objects() ([]*unstructured.Unstructured, error) {
	change := helm.Change{Chart: b.Chart, Values: b.Running, Adjust: adapt(b.Chart, b.Running, b.Policy)}
	rendering, err := change.Render(nil, names.AppRelease(b.Record.Name), b.Namespace)
	return rendering.Objects, err
}

// Blueprint returns what runs of a stored app, with the chart that it was deployed with.
func (m Manager) Blueprint(ctx context.Context, name string) (Blueprint, error) {
	s, err := m.survey(ctx, name, nil)
	switch {
	case err != nil:
		return Blueprint{}, err
	case !s.Exists():
		return Blueprint{}, s.NotFound()
	case !s.running().Deployed():
		return Blueprint{}, notDeployed(name)
	}
	record := s.record()
	if record.Waiting { // the record that runs is an earlier revision's
		versions, err := s.versions()
		if err != nil {
			return Blueprint{}, err
		}
		versions = slices.DeleteFunc(versions, func(v version) bool { return !v.ran() })
		if len(versions) == 0 {
			return Blueprint{}, fault.InUse.Errorf("%s has saved changes that are not deployed", name).Advise("Deploy them: kubectl epinio app restart %s", name)
		}
		record = versions[len(versions)-1].Values.Record
	}
	chart, err := s.ChartOf(ctx, s.Head(), s.record().Chart.Digest)
	return Blueprint{Record: record, Namespace: m.Cluster.Namespace, Chart: chart, Running: s.running(), Policy: s.Policy}, err
}

// Draft makes a blueprint from a manifest and an image, with the standard chart and no cluster.
// As it cannot read what is bound, configurations become files alone, and services are left out.
func Draft(ctx context.Context, push Push, namespace string, given map[string]string, report progress.Reporter) (Blueprint, error) {
	image := push.Image
	push.Image = "" // so that the name is the folder's, as in the push or build that made the image
	o, err := push.resolve(report)
	if err != nil {
		return Blueprint{}, err
	}
	if _, err := (settings.Edit{Set: given}).Apply(nil); err != nil {
		return Blueprint{}, err
	}
	platform, err := settings.Merge(settings.Layer{Source: "the flags", Values: given})
	if err != nil {
		return Blueprint{}, err
	}
	o.change.Origin = appspec.Origin{Container: cmp.Or(image, o.change.Origin.Container)}
	place := appspec.Place{Name: o.name, Namespace: namespace, Domain: platform.Domain}
	spec := appspec.NewSpec().Apply(o.change, place)
	b := Blueprint{Namespace: namespace, Record: appspec.Record{Name: o.name, Spec: spec}}
	if err := cmp.Or(spec.Validate(), checkAllow(spec, place, platform)); err != nil {
		return b, err
	}
	// Without reading the image, it is taken to be one that buildpacks made, and whose user is a number.
	b.Record.Image = appspec.Image{Reference: spec.Origin.Container, Launcher: true, User: appspec.SomeNumericUser, PullSecret: cmp.Or(spec.Staging.RegistrySecret, platform.RegistrySecret)}

	entry, err := catalog.AppCharts.BuiltIn(cmp.Or(spec.Chart, platform.AppChart))
	if err != nil {
		return b, fault.Explain(err).Advise("Without a cluster there is no other catalog.")
	}
	if b.Chart, b.Record.Chart, err = fetchChart(ctx, chartrepo.Fetcher{}, entry); err != nil {
		return b, err
	}
	around := appspec.Surroundings{Namespace: namespace, Settings: platform}
	if around.UserConfig, err = entry.Spec.Settings.Parse(spec.Settings); err != nil {
		return b, err
	}
	for _, name := range spec.Configurations {
		around.Bindings = append(around.Bindings, appspec.Binding{Name: name, Secrets: []string{name}})
	}
	if declared := appspec.Set(o.manifest.Configuration.Services, slices.Collect(maps.Keys(o.manifest.Services))); len(declared) > 0 {
		report.Warnf("the services %s are left out, since their details are known only to a cluster", strings.Join(declared, ", "))
	}
	b.Running = appspec.Generate(b.Record, around)
	return b, nil
}

// Identify returns the name of the app that a push is about, and whether the push or its manifest names an image for it.
func (push Push) Identify() (name string, hasImage bool, err error) {
	image := push.Image
	push.Image = ""
	o, err := push.resolve(nil)
	return o.name, image != "" || o.describes(push) && o.change.Origin.Container != "", err
}
