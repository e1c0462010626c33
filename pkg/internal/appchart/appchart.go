// Package appchart fetches app charts, and gives those that were written for upstream Epinio what they expect.
package appchart

import (
	"context"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

// Fetch returns the chart of a catalog entry, and what an app's record keeps of it.
func Fetch(
	ctx context.Context, fetcher chartrepo.Fetcher, entry catalogspec.Entry[catalogspec.AppChart],
) (*helm.Chart, appspec.ChartRef, error) {
	chart, err := fetcher.Fetch(ctx, entry.Spec.Source(), entry.Namespace)
	if err != nil {
		return nil, appspec.ChartRef{}, err
	}
	return chart, appspec.ChartRef{
		Name: entry.Name, Version: chart.Version(), Digest: chart.Digest(),
		Declared: entry.Spec.Settings, Config: entry.Spec.Values,
	}, nil
}

// Adjuster gives someone else's chart what upstream's server would have provided around it, and what a restricted
// namespace demands. It only ever fills in what the chart leaves open. For our own chart it is nil.
func Adjuster(chart *helm.Chart, workload appspec.Workload, policy podpolicy.Policy) helm.Adjuster {
	if chart.Digest() == "" {
		return nil
	}
	return func(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		objects = slices.DeleteFunc(objects, isCertificateWithoutIssuer)
		for _, object := range objects {
			if object.GetKind() == "Ingress" && len(workload.IngressAnnotations) > 0 {
				object.SetAnnotations(labels.Merge(workload.IngressAnnotations, object.GetAnnotations()))
			}
			pod := kubeobj.PodSpec(object)
			if pod == nil {
				continue
			}
			for _, name := range workload.PullSecrets {
				secrets, _ := pod["imagePullSecrets"].([]any)
				isIt := func(secret any) bool { return reflect.DeepEqual(secret, map[string]any{"name": name}) }
				if !slices.ContainsFunc(secrets, isIt) { // a chart that starts from ours has it
					pod["imagePullSecrets"] = append(secrets, map[string]any{"name": name})
				}
			}
			policy.FillIn(pod, workload.Identity.UID, workload.Identity.GID)
		}
		return objects, nil
	}
}

// Upstream's chart always asks for a certificate, since upstream always has an issuer.
func isCertificateWithoutIssuer(object *unstructured.Unstructured) bool {
	issuer, _, _ := unstructured.NestedString(object.Object, "spec", "issuerRef", "name")
	return object.GroupVersionKind().Group == "cert-manager.io" && object.GetKind() == "Certificate" && issuer == ""
}

// NeedsAccount reports whether a chart's pods use the ServiceAccount that upstream names after the namespace,
// and the chart does not create it.
func NeedsAccount(objects []*unstructured.Unstructured, namespace string) bool {
	used := false
	for _, object := range objects {
		if object.GetKind() == "ServiceAccount" && object.GetName() == namespace {
			return false
		}
		pod := kubeobj.PodSpec(object)
		used = used || pod["serviceAccountName"] == namespace || pod["serviceAccount"] == namespace
	}
	return used
}

// EnsureAccount creates that ServiceAccount, unless it exists.
func EnsureAccount(ctx context.Context, cluster *kube.Cluster) error {
	_, err := kube.Ensure(ctx, cluster.CoreV1().ServiceAccounts(cluster.Namespace), &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace, Labels: map[string]string{names.ManagedByLabel: "epinio"}},
	})
	return err
}
