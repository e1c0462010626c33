// Package platform installs what a team shares: the settings, the catalog's kinds, and roles. None of it runs.
package platform

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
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

// A Platform is the one of a cluster.
type Platform struct{ release.Release }

// Of returns the cluster's platform, installed or not.
func Of(cluster *kube.Cluster, report progress.Reporter) *Platform {
	store := helm.Store{Cluster: cluster.In(settings.PlatformNamespace), Kind: helm.Platform, Name: releaseName, Subject: "epinio"}
	return &Platform{release.Release{Store: store, Report: report}}
}

func (p *Platform) entries(kind string) dynamic.NamespaceableResourceInterface {
	return p.Cluster.Dynamic.Resource(catalog.GroupVersion.WithResource(resourceOf(kind)))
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
	defer unlock(&err)
	if p.Exists() {
		if _, err := helm.Read[struct{}](p.Head(), format); err != nil {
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
		err = access.Require(ctx, slices.Concat(release.Permissions(),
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
		diff, err := p.Diff(ctx, release.Comparison{Wanted: objects})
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
