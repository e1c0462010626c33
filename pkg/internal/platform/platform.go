// Package platform installs what a team shares: the settings, the catalog's kinds, and roles. None of it runs.
package platform

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/epinio/kubectl-epinio/pkg/internal/app"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/deploy"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

const (
	releaseName = "epinio-platform"
	format      = 1
	partOfLabel = "app.kubernetes.io/part-of"
	partOf      = "kubectl-epinio"
)

var (
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	kinds       = []string{catalog.AppCharts.Name, catalog.BuilderImages.Name, catalog.Services.Name}
)

func resourceOf(kind string) string   { return strings.ToLower(kind) + "s" }
func definitionOf(kind string) string { return resourceOf(kind) + "." + catalog.GroupVersion.Group }
func ours(object metav1.Object) bool  { return object.GetLabels()[partOfLabel] == partOf }

// values are the chart's.
type values struct {
	Record struct {
		Format int `json:"format"`
	} `json:"record"`
	Namespace bool                         `json:"namespace"`
	Kinds     []string                     `json:"kinds"`
	Settings  map[string]string            `json:"settings"`
	Catalog   []*unstructured.Unstructured `json:"catalog"`

	// later are the entries whose kind does not exist yet.
	later []*unstructured.Unstructured
	// removed are the settings that go.
	removed []string
}

// A Platform is the one of a cluster.
type Platform struct{ deploy.Release }

// Of returns the cluster's platform, installed or not.
func Of(cluster *kube.Cluster, report progress.Reporter) *Platform {
	store := release.Store{Cluster: cluster.In(settings.PlatformNamespace), Kind: release.Platform, Name: releaseName, Subject: "epinio"}
	return &Platform{deploy.Release{Store: store, Report: report}}
}

func (p *Platform) entries(kind string) dynamic.NamespaceableResourceInterface {
	return p.Cluster.Dynamic.Resource(catalog.GroupVersion.WithResource(resourceOf(kind)))
}

// defaults is the platform for a cluster that has nothing of it.
func defaults(edit settings.Edit, current map[string]string) (values, error) {
	v := values{Namespace: true, Kinds: slices.Clone(kinds), Catalog: []*unstructured.Unstructured{}}
	v.Record.Format = format
	var err error
	if v.Settings, err = edit.Apply(current); err != nil {
		return v, err
	}
	v.removed = app.Without(slices.Collect(maps.Keys(current)), slices.Collect(maps.Keys(v.Settings))...)
	effective, err := settings.Merge(settings.Layer{Values: v.Settings})
	if err != nil {
		return v, err
	}
	v.later, err = catalog.Builtin()
	v.later = slices.DeleteFunc(v.later, func(entry *unstructured.Unstructured) bool {
		return entry.GetKind() == catalog.Services.Name && !effective.BuiltinCatalog
	})
	return v, err
}

// plan keeps the settings that there are, and leaves out whatever belongs to someone else, upstream Epinio above all.
// What the user may not read counts as absent: a dry run needs no rights.
func (p *Platform) plan(ctx context.Context, edit settings.Edit) (values, error) {
	current, err := p.Cluster.CoreV1().ConfigMaps(settings.PlatformNamespace).Get(ctx, settings.ConfigMap, metav1.GetOptions{})
	if kube.Unavailable(err) {
		current = &corev1.ConfigMap{}
	} else if err != nil {
		return values{}, err
	}
	v, err := defaults(edit, current.Data)
	if err != nil {
		return v, err
	}
	if namespace, err := p.Cluster.CoreV1().Namespaces().Get(ctx, settings.PlatformNamespace, metav1.GetOptions{}); err == nil {
		v.Namespace = ours(namespace)
	}
	for _, kind := range kinds {
		definition, err := p.Cluster.Dynamic.Resource(definitions).Get(ctx, definitionOf(kind), metav1.GetOptions{})
		if kube.Unavailable(err) {
			continue
		} else if err != nil {
			return v, err
		}
		ofKind := func(entry *unstructured.Unstructured) bool { return entry.GetKind() == kind }
		if !ours(definition) {
			p.Report.Notef("The definition of %s belongs to something else. It is left alone, and its entries are read as they are.", kind)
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
	found, err := p.entries(entry.GetKind()).Namespace(settings.PlatformNamespace).Get(ctx, entry.GetName(), metav1.GetOptions{})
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
		slices.ContainsFunc(entry.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Manager != release.FieldManager })
}

func (v values) render() (release.Change, []*unstructured.Unstructured, error) {
	chart, err := charts.Platform()
	if err != nil {
		return release.Change{}, nil, err
	}
	change := release.Change{Chart: chart, Values: v, Outcome: release.Verified, Adopt: true}
	rendering, err := change.Render(nil, releaseName, settings.PlatformNamespace)
	return change, rendering.Objects, err
}

// Render returns the platform as YAML that can be applied in one go. The cluster may be nil.
func Render(ctx context.Context, cluster *kube.Cluster, edit settings.Edit, report progress.Reporter) (string, error) {
	v, err := defaults(edit, nil)
	if cluster != nil && err == nil {
		v, err = Of(cluster, report).plan(ctx, edit)
	}
	if err != nil {
		return "", err
	}
	_, objects, err := v.render()
	if err != nil {
		return "", err
	}
	text, err := kube.YAML(objects...)
	if err != nil || len(v.later) == 0 {
		return text, err
	}
	later, err := kube.YAML(v.later...)
	return text + "# The default catalog follows, as a comment: kubectl refuses entries in the same run as the definitions of their kinds.\n" +
		"# The plugin has them built in, so they apply all the same. A dry run after this has been applied includes them.\n" +
		"# " + strings.ReplaceAll(strings.TrimSpace(later), "\n", "\n# ") + "\n", err
}

// Apply installs or upgrades the platform, and reports whether anything has changed.
func (p *Platform) Apply(ctx context.Context, edit settings.Edit, mustExist bool) (changed bool, err error) {
	user, err := p.prepare(ctx, edit, mustExist)
	if err != nil {
		return false, err
	}
	ctx, unlock, err := p.Lock(ctx, user, "platform install")
	if err != nil {
		return false, err
	}
	defer unlock()
	if p.Exists() {
		if _, err := release.Read[struct{}](p.Head(), format); err != nil {
			return false, err
		}
	}
	if err := p.Repair(ctx); err != nil {
		return false, err
	}
	// Entries can be written only once their kinds exist, which on a new cluster takes a second round.
	for again := true; again; {
		v, err := p.plan(ctx, edit)
		if err != nil {
			return changed, err
		}
		applied, err := p.apply(ctx, v)
		if changed, again = changed || applied, applied && len(v.later) > 0; err != nil {
			return changed, err
		}
		if again {
			if err := p.awaitKinds(ctx, v.Kinds); err != nil {
				return changed, err
			}
		}
	}
	p.History, err = p.Prune(ctx, p.History)
	return changed, err
}

// prepare checks that the platform can be applied, makes the namespace that its release is kept in, and returns the user.
func (p *Platform) prepare(ctx context.Context, edit settings.Edit, mustExist bool) (user string, err error) {
	v, err := p.plan(ctx, edit)
	if err != nil {
		return "", err
	}
	access, err := p.Cluster.Access(ctx)
	if err == nil {
		err = access.Require(ctx, slices.Concat(deploy.Permissions(),
			kube.Permissions("customresourcedefinitions.apiextensions.k8s.io", "create"), kube.Permissions("clusterroles.rbac.authorization.k8s.io", "create")))
	}
	if fault.Is(err, fault.Forbidden) {
		return "", fault.Forbidden.Errorf("only a cluster admin can install the platform").Showing(fault.Explain(err).Evidence...).
			Advise("To give one the YAML: kubectl epinio platform install --dry-run")
	} else if err != nil {
		return "", err
	}
	if installed, err := p.Installed(ctx); err != nil || mustExist && !installed {
		return "", cmp.Or(err, errNotInstalled())
	}
	_, objects, err := v.render()
	if err == nil && v.Namespace {
		err = p.Preinstall(ctx, objects[0]) // Helm sorts the namespace first
	}
	if err != nil {
		return "", err
	}
	return p.Cluster.User(ctx)
}

func errNotInstalled() error {
	return fault.NotFound.Errorf("the platform is not installed").Advise("Install it: kubectl epinio platform install")
}

// Installed is also true of a platform that was applied with kubectl. Every user can tell.
func (p *Platform) Installed(ctx context.Context) (bool, error) {
	found, err := p.Cluster.CoreV1().ConfigMaps(settings.PlatformNamespace).Get(ctx, settings.ConfigMap, metav1.GetOptions{})
	if kube.Unavailable(err) {
		return false, nil
	}
	return err == nil && ours(found), err
}

func (p *Platform) apply(ctx context.Context, v values) (applied bool, err error) {
	change, objects, err := v.render()
	if err != nil {
		return false, err
	}
	if p.Exists() {
		diff, err := p.Diff(ctx, deploy.Comparison{Wanted: objects})
		if err != nil || diff == "" && len(v.removed) == 0 {
			return false, err
		}
	}
	if err := p.Release.Apply(ctx, change); err != nil {
		return false, err
	}
	if len(v.removed) == 0 {
		return true, nil
	}
	// Helm removes only the keys that it has written itself.
	return true, settings.Write(ctx, p.Cluster, settings.Edit{Unset: v.removed})
}

// awaitKinds waits until the API server serves new kinds, and forgets that it did not.
func (p *Platform) awaitKinds(ctx context.Context, wanted []string) error {
	mapper, err := p.Cluster.ToRESTMapper()
	if err != nil {
		return err
	}
	for _, kind := range wanted {
		for {
			meta.MaybeResetRESTMapper(mapper)
			if _, err := mapper.RESTMapping(catalog.GroupVersion.WithKind(kind).GroupKind()); err == nil {
				break
			}
			if kube.Pause(ctx, 200*time.Millisecond); ctx.Err() != nil {
				return fmt.Errorf("waiting for the kind %s: %w", kind, context.Cause(ctx))
			}
		}
	}
	return nil
}
