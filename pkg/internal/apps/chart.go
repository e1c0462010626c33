package apps

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// chooseChart keeps an app on the chart that it was deployed with, until it is pushed, upgraded or given another.
func (p *plan) chooseChart(ctx context.Context) (err error) {
	wanted := p.next.Spec.Chart
	switch current := p.next.Chart; {
	case p.chart != nil: // the request has brought its own
	case p.running().Deployed() && !p.newestChart && cmp.Or(wanted, current.Name) == current.Name:
		p.chart, err = p.ChartOf(ctx, p.Head(), current.Digest)
	default:
		var entry catalog.Entry[catalog.AppChart]
		if entry, err = catalog.AppCharts.Get(ctx, p.Cluster, cmp.Or(wanted, p.Settings.AppChart)); err == nil {
			p.chart, p.next.Chart, err = fetchChart(ctx, chartrepo.Fetcher{Cluster: p.Cluster, CA: p.Settings.RegistryCA, Report: p.Report}, entry)
		}
	}
	if err != nil {
		return err
	}
	declared := p.next.Chart.Declared
	p.around.UserConfig, err = declared.Parse(declared.WithDefaults(p.next.Spec.Settings))
	return err
}

func fetchChart(ctx context.Context, fetcher chartrepo.Fetcher, entry catalog.Entry[catalog.AppChart]) (*helm.Chart, appspec.ChartRef, error) {
	chart, err := fetcher.Fetch(ctx, entry.Spec.Source(), entry.Namespace)
	if err != nil {
		return nil, appspec.ChartRef{}, err
	}
	return chart, appspec.ChartRef{
		Name: entry.Name, Version: chart.Version(), Digest: chart.Digest(), Declared: entry.Spec.Settings, Config: entry.Spec.Values,
	}, nil
}

// Upgrade moves an app to the chart that the catalog has now, and to the present settings.
func (m Manager) Upgrade(ctx context.Context, name string) (Result, error) {
	return m.apply(ctx, name, request{action: "upgrade", newestChart: true})
}

// adapt gives someone else's chart what upstream's server would have provided around it, and what a restricted
// namespace demands. It only ever fills in what the chart leaves open.
func adapt(chart *helm.Chart, running appspec.Running, policy kube.Policy) helm.Adjuster {
	if chart.Digest() == "" {
		return nil
	}
	return func(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		// Upstream's chart always asks for a certificate, since upstream always has an issuer.
		objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
			issuer, _, _ := unstructured.NestedString(object.Object, "spec", "issuerRef", "name")
			return object.GroupVersionKind().Group == "cert-manager.io" && object.GetKind() == "Certificate" && issuer == ""
		})
		for _, object := range objects {
			if pod := kube.PodSpec(object); pod != nil {
				adaptPod(pod, running, policy)
			}
		}
		return objects, nil
	}
}

func adaptPod(pod map[string]any, running appspec.Running, policy kube.Policy) {
	fill := func(object map[string]any, value any, path ...string) {
		for _, key := range path[:len(path)-1] {
			inner, ok := object[key].(map[string]any)
			if !ok {
				inner = map[string]any{}
			}
			object[key], object = inner, inner
		}
		if key := path[len(path)-1]; object[key] == nil {
			object[key] = value
		}
	}
	secrets, _ := pod["imagePullSecrets"].([]any)
	for _, name := range running.Workload.PullSecrets {
		pod["imagePullSecrets"] = append(secrets, map[string]any{"name": name})
	}
	if policy.AllowsRoot {
		return
	}
	fill(pod, true, "securityContext", "runAsNonRoot")
	fill(pod, "RuntimeDefault", "securityContext", "seccompProfile", "type")
	if identity := running.Workload.Identity; identity.UID != 0 {
		fill(pod, identity.UID, "securityContext", "runAsUser")
		fill(pod, identity.GID, "securityContext", "runAsGroup")
	}
	for _, container := range kube.Containers(pod) {
		fill(container, false, "securityContext", "allowPrivilegeEscalation")
		fill(container, []any{"ALL"}, "securityContext", "capabilities", "drop")
	}
}

// provideAccount makes the ServiceAccount, named after the namespace, that upstream's charts expect.
func (p *plan) provideAccount(ctx context.Context, values appspec.Values) error {
	if p.chart.Digest() == "" {
		return nil
	}
	rendering, err := p.render(values)
	if err != nil {
		return err
	}
	namespace, wanted := p.Cluster.Namespace, false
	for _, object := range slices.Concat(rendering.Objects, rendering.Hooks) {
		if object.GetKind() == "ServiceAccount" && object.GetName() == namespace {
			return nil
		}
		pod := kube.PodSpec(object)
		wanted = wanted || pod["serviceAccountName"] == namespace || pod["serviceAccount"] == namespace
	}
	if wanted {
		_, err = kube.Ensure(ctx, p.Cluster.CoreV1().ServiceAccounts(namespace), &corev1.ServiceAccount{
			ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{names.ManagedByLabel: "epinio"}},
		})
	}
	return err
}
