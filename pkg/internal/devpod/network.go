package devpod

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// A Network is what leads to the pod.
type Network struct {
	Objects      []*unstructured.Unstructured
	Routes, URLs []string
}

// Network opens the pod no further than the app is open: it has the app's paths on a host of its own, with the same
// annotations, such as a login, and the same list of callers. So an app with no route gets none.
func (a App) Network(namespace string, certificates []appspec.Certificate) (Network, error) {
	host := appspec.PlaceOf(a.DevName, namespace, a.Settings).DefaultRoute()
	var routes []string
	for _, route := range a.Values.Epinio.Routes {
		routes = append(routes, appspec.NewRoute(host, route.Path).String())
	}
	routes = appspec.Set(routes)

	record := a.Values.Record.Stable()
	record.Name, record.Spec.Routes, record.Spec.Runtime.Ports = a.DevName, &routes, nil
	running := appspec.Generate(record, appspec.Surroundings{
		Namespace: namespace, Settings: a.Settings, Policy: a.Policy, Certificates: certificates,
	})
	chart, err := charts.App()
	if err != nil {
		return Network{}, err
	}
	rendering, err := helm.Change{Chart: chart, Values: running}.Render(nil, a.DevName, namespace)
	if err != nil {
		return Network{}, err
	}
	network := Network{Routes: routes, URLs: running.Workload.URLs}
	for _, object := range rendering.Objects {
		selectorAt := map[string][]string{
			"Service": {"spec", "selector"}, "NetworkPolicy": {"spec", "podSelector", "matchLabels"},
		}[object.GetKind()]
		switch {
		case selectorAt != nil:
			err = errors.Join(err, unstructured.SetNestedStringMap(object.Object, a.selector(), selectorAt...))
		case !kubeobj.IsRoute(object):
			continue
		}
		object.SetLabels(labels.Merge(object.GetLabels(), a.labels()))
		network.Objects = append(network.Objects, object)
	}
	return network, err
}
