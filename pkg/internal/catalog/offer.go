package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

// Offered returns the services that the cluster's namespace may order.
func Offered(
	ctx context.Context, cluster *kube.Cluster, platform settings.Settings, namespace podpolicy.Policy,
) ([]catalogspec.Entry[catalogspec.Service], error) {
	entries, err := Services.List(ctx, cluster)
	return slices.DeleteFunc(entries, func(entry catalogspec.Entry[catalogspec.Service]) bool {
		if entry.Labels[defaultLabel] != "" && !platform.BuiltinCatalog {
			return true
		}
		if entry.Spec.NamespaceSelector == nil || cluster.Namespace == metav1.NamespaceAll {
			return false
		}
		selector, err := metav1.LabelSelectorAsSelector(entry.Spec.NamespaceSelector)
		return err != nil || !selector.Matches(labels.Set(namespace.Labels))
	}), err
}

// Builder returns the image to build with, given what the app asks for: an image, the name of an entry, or nothing.
// What Ops say, in the settings and then in the catalog, beats the user's environment.
func Builder(ctx context.Context, cluster *kube.Cluster, wish string, platform settings.Settings) (string, error) {
	if wish == "" && platform.SetByOps("builder") {
		wish = platform.Builder
	}
	if strings.ContainsAny(wish, "/:@") {
		return wish, nil
	}
	entries, err := BuilderImages.List(ctx, cluster)
	if err != nil {
		return "", err
	}
	if wish != "" {
		entry, err := BuilderImages.Find(entries, wish)
		return entry.Spec.Image, err
	}
	chosen := platform.Builder
	for _, own := range []bool{false, true} { // the namespace's default last, so that it wins
		for _, entry := range entries {
			if entry.Spec.Default && (entry.Namespace == cluster.Namespace) == own {
				chosen = entry.Spec.Image
			}
		}
	}
	if chosen == "" {
		chosen = image.DefaultBuilder(ctx, cluster)
	}
	return chosen, nil
}

// ListOffered is Offered for a caller that has read neither the settings nor the namespace.
// With the empty namespace it lists the entries of all.
func ListOffered(
	ctx context.Context, cluster *kube.Cluster, report progress.Reporter,
) ([]catalogspec.Entry[catalogspec.Service], error) {
	effective, err := settingstore.Load(ctx, cluster.In(cmp.Or(cluster.Namespace, settings.PlatformNamespace)), report)
	if err != nil {
		return nil, err
	}
	var policy podpolicy.Policy
	if cluster.Namespace != metav1.NamespaceAll {
		policy, err = cluster.Policy(ctx)
		if err != nil {
			return nil, err
		}
	}
	return Offered(ctx, cluster, effective, policy)
}
