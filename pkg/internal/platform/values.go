package platform

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/format"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// values are the chart's.
type values struct {
	Record     format.Header                `json:"record"`
	Namespace  bool                         `json:"namespace"`
	Kinds      []string                     `json:"kinds"`
	ListRoutes bool                         `json:"listRoutes"`
	Settings   map[string]string            `json:"settings"`
	Catalog    []*unstructured.Unstructured `json:"catalog"`

	// later are the entries whose kind does not exist yet.
	later []*unstructured.Unstructured
	// removed are the settings that go.
	removed []string
}

// defaults is the platform for a cluster that has nothing of it.
func defaults(edit settings.Edit, current map[string]string) (values, error) {
	v := values{Namespace: true, Kinds: slices.Clone(kinds), Catalog: []*unstructured.Unstructured{}}
	v.Record.Format = format.Plain
	var err error
	v.Settings, err = edit.Apply(current)
	if err != nil {
		return v, err
	}
	v.removed = appspec.Without(slices.Collect(maps.Keys(current)), slices.Collect(maps.Keys(v.Settings))...)
	effective, err := settings.Merge(settings.Layer{Values: v.Settings})
	if err != nil {
		return v, err
	}
	v.ListRoutes = effective.CheckAllRoutes
	v.later, err = catalog.Builtin()
	v.later = slices.DeleteFunc(v.later, func(entry *unstructured.Unstructured) bool {
		return entry.GetKind() == catalog.Services.Name && !effective.BuiltinCatalog
	})
	return v, err
}

// wantedValues keeps the settings that there are, and leaves out whatever belongs to someone else, upstream Epinio
// above all.
// What the user may not read counts as absent: a dry run needs no rights.
func (p *Platform) wantedValues(ctx context.Context, edit settings.Edit) (values, error) {
	current, err := p.cluster.CoreV1().ConfigMaps(settings.PlatformNamespace).
		Get(ctx, settings.ConfigMap, metav1.GetOptions{})
	if kube.Unavailable(err) {
		current = &corev1.ConfigMap{}
	} else if err != nil {
		return values{}, err
	}
	v, err := defaults(edit, current.Data)
	if err != nil {
		return v, err
	}
	namespace, err := p.cluster.CoreV1().Namespaces().Get(ctx, settings.PlatformNamespace, metav1.GetOptions{})
	if err == nil {
		v.Namespace = ours(namespace)
	}
	for _, kind := range kinds {
		definition, err := p.cluster.Dynamic.Resource(definitions).Get(ctx, definitionOf(kind), metav1.GetOptions{})
		if kube.Unavailable(err) {
			continue
		} else if err != nil {
			return v, err
		}
		ofKind := func(entry *unstructured.Unstructured) bool { return entry.GetKind() == kind }
		if !ours(definition) {
			p.report.Notef(
				"The definition of %s belongs to something else. It is left alone, and its entries are read as they are.", kind)
			v.Kinds = slices.DeleteFunc(v.Kinds, func(k string) bool { return k == kind })
		}
		for _, entry := range v.later {
			if ofKind(entry) && ours(definition) {
				v.Catalog = append(v.Catalog, p.unlessTakenOver(ctx, entry)...)
			}
		}
		v.later = slices.DeleteFunc(v.later, ofKind)
	}
	return v, nil
}

// unlessTakenOver returns a default entry as it should be published. One that Ops have edited stays as they left it,
// and one of that name that they have published themselves is not ours at all.
func (p *Platform) unlessTakenOver(ctx context.Context, entry *unstructured.Unstructured) []*unstructured.Unstructured {
	found, err := p.entries(entry.GetKind()).Namespace(settings.PlatformNamespace).
		Get(ctx, entry.GetName(), metav1.GetOptions{})
	switch {
	case err != nil:
	case !ours(found):
		return nil
	case edited(found):
		entry.Object["spec"] = found.Object["spec"]
	}
	return []*unstructured.Unstructured{entry}
}

func edited(entry *unstructured.Unstructured) bool {
	return entry.GetGeneration() > 1 &&
		slices.ContainsFunc(entry.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
			return m.Manager != helm.FieldManager
		})
}

func (v values) render() (helm.Change, []*unstructured.Unstructured, error) {
	chart, err := charts.Platform()
	if err != nil {
		return helm.Change{}, nil, err
	}
	change := helm.Change{Chart: chart, Values: v, Outcome: revisions.Verified, Adopt: true}
	rendering, err := change.Render(nil, releaseName, settings.PlatformNamespace)
	return change, rendering.Objects, err
}

// Render returns the platform as YAML that can be applied in one go. The cluster may be nil.
func Render(ctx context.Context, cluster *kube.Cluster, edit settings.Edit, report progress.Reporter) (string, error) {
	v, err := defaults(edit, nil)
	if cluster != nil && err == nil {
		v, err = Of(cluster, report).wantedValues(ctx, edit)
	}
	if err != nil {
		return "", err
	}
	_, objects, err := v.render()
	if err != nil {
		return "", err
	}
	text, err := kubeobj.YAML(objects...)
	if err != nil || len(v.later) == 0 {
		return text, err
	}
	later, err := kubeobj.YAML(v.later...)
	return text + "# The default catalog follows, as a comment: " +
		"kubectl refuses entries in the same run as the definitions of their kinds.\n" +
		"# The plugin has them built in, so they apply anyway. A dry run after this has been applied includes them.\n" +
		"# " + strings.ReplaceAll(strings.TrimSpace(later), "\n", "\n# ") + "\n", err
}
