package devpod

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// deployed returns the app "shop" of the namespace "team", as the standard chart renders it.
func deployed(t *testing.T, spec appspec.Spec) App {
	t.Helper()
	defaults, err := settings.Merge()
	if err != nil {
		t.Fatal(err)
	}
	chart, err := charts.App()
	if err != nil {
		t.Fatal(err)
	}
	spec.Instances = 1
	record := appspec.Record{Name: "shop", Spec: spec, Image: appspec.Image{Reference: "registry.example.com/shop:1"}}
	running := appspec.Generate(record, appspec.Surroundings{Namespace: "team", Settings: defaults})
	rendering, err := helm.Change{Chart: chart, Values: running}.Render(nil, "app-shop", "team")
	if err != nil {
		t.Fatal(err)
	}
	return App{
		DevName: "shop-dev", Settings: defaults, Objects: rendering.Objects,
		Values: appspec.Values{Running: running, Record: record},
	}
}

func serviceSelecting(selector map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"kind": "Service", "metadata": map[string]any{"name": "extra"}, "spec": map[string]any{"selector": selector},
	}}
}

func TestNoServiceOfTheAppLeadsToThePod(t *testing.T) {
	for name, test := range map[string]struct {
		selector           map[string]any
		keepsName, refused bool
	}{
		"a Service with no selector":         {keepsName: true},
		"one that selects by name alone":     {selector: map[string]any{names.NameLabel: "shop"}},
		"one that selects by a user's label": {selector: map[string]any{"team": "shop"}, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			var spec appspec.Spec
			spec.Runtime.Labels.Pods = map[string]string{"team": "shop"}
			app := deployed(t, spec)
			app.Objects = append(app.Objects, serviceSelecting(test.selector))
			job, err := app.job(Image{})
			if test.refused {
				if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "the Service extra") {
					t.Fatalf("got %v", err)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			own := labels.Set(job.Spec.Template.Labels)
			if own.Has(names.NameLabel) != test.keepsName {
				t.Errorf("the pod has the labels %v", own)
			}
			for _, object := range app.Objects {
				selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
				if object.GetKind() == "Service" && len(selector) > 0 && labels.SelectorFromSet(selector).Matches(own) {
					t.Errorf("the Service %s selects the pod", object.GetName())
				}
			}
		})
	}
}

func TestThePodHasNoVolumeOfTheApp(t *testing.T) {
	var spec appspec.Spec
	spec.Runtime.Volumes = map[string]appspec.Volume{"data": {Path: "/data"}}
	app := deployed(t, spec)
	job, err := app.job(Image{})
	if err != nil {
		t.Fatal(err)
	}
	if claims := jobs.ClaimsOf(job.Spec.Template.Spec); !app.HasVolumes() || len(claims) > 0 {
		t.Errorf("the pod has the claims %v; that the app has some is %v", claims, app.HasVolumes())
	}
}

func TestThePodIsNoMoreOpenThanTheApp(t *testing.T) {
	for name, test := range map[string]struct {
		spec          appspec.Spec
		kinds, routes []string
	}{
		"the default route": {kinds: []string{"Ingress", "Service"}, routes: []string{"shop-dev-team.localhost"}},
		"no route":          {spec: appspec.Spec{Routes: &[]string{}}, kinds: []string{"Service"}},
		"one path on two hosts": {
			spec:  appspec.Spec{Routes: &[]string{"a.example.com/api", "b.example.com/api"}},
			kinds: []string{"Ingress", "Service"}, routes: []string{"shop-dev-team.localhost/api"},
		},
		"a list of callers": {
			spec:  appspec.Spec{Routes: &[]string{}, Runtime: appspec.Runtime{Allow: &[]string{"blog"}}},
			kinds: []string{"NetworkPolicy", "Service"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.spec.Runtime.Annotations.Routes = map[string]string{"example.com/login": "required"}
			network, err := deployed(t, test.spec).Network("team", nil)
			if err != nil {
				t.Fatal(err)
			}
			var kinds []string
			for _, object := range network.Objects {
				kinds = append(kinds, object.GetKind())
				if kubeobj.IsRoute(object) && object.GetAnnotations()["example.com/login"] != "required" {
					t.Errorf("the route has the annotations %v", object.GetAnnotations())
				}
			}
			slices.Sort(kinds)
			if !slices.Equal(kinds, test.kinds) || !slices.Equal(network.Routes, test.routes) {
				t.Errorf("got %v, with the routes %v", kinds, network.Routes)
			}
		})
	}
}
