package release

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// CheckKinds refuses a rendering with a kind that the cluster does not have, and that the chart does not bring along.
func (r Release) CheckKinds(change helm.Change, rendering helm.Rendering) error {
	for _, object := range slices.Concat(rendering.Objects, hooksOf(change, rendering)) {
		kind := object.GroupVersionKind()
		definitions := rendering.Definitions
		if kubeobj.IsHook(object) { // Helm reads a hook only when it is due
			definitions = slices.Concat(definitions, rendering.Objects, rendering.Hooks)
		}
		defines := func(d *unstructured.Unstructured) bool { return kubeobj.DefinedKind(d) == kind.GroupKind() }
		switch _, err := r.Store.Cluster.Mapping(object); {
		case !meta.IsNoMatchError(err) && err != nil:
			return err
		case err != nil && !slices.ContainsFunc(definitions, defines):
			return fault.Invalid.Errorf("the chart makes a %s (%s), which this cluster does not have",
				kind.Kind, kind.GroupVersion()).
				Advise("Ask Ops to install what provides that kind.")
		}
	}
	return nil
}

// hooksOf returns those that the change would run.
func hooksOf(change helm.Change, rendering helm.Rendering) []*unstructured.Unstructured {
	if change.IsUpgrade {
		return kubeobj.HooksAt("upgrade", rendering.Hooks)
	}
	return kubeobj.HooksAt("install", rendering.Hooks)
}

// CanApply checks that the user may write all of a rendering. Delete hooks that the user may not make get a warning:
// Helm would install such a chart, and it can be deleted without them.
func (r Release) CanApply(ctx context.Context, access kube.Access, change helm.Change, rendering helm.Rendering) error {
	if err := access.Require(ctx, slices.Concat(
		r.permissionsOn(rendering.Definitions, "get", "create"),
		r.permissionsOn(rendering.Objects, "get", "create", "patch", "delete"),
		r.permissionsToRun(hooksOf(change, rendering)),
	)); err != nil || change.IsUpgrade {
		return err
	}
	missing, err := access.Missing(ctx, r.permissionsToRun(kubeobj.HooksAt("delete", rendering.Hooks)))
	if len(missing) > 0 && err == nil {
		r.Report.Warnf("the chart's delete hooks need %s, which you may not write; "+
			"deleting %s will take an admin, or --no-hooks", strings.Join(kube.Targets(missing), ", "), r.Store.Subject)
	}
	return err
}

// CanUninstall checks that the user may take a removal to its end.
func (r Release) CanUninstall(
	ctx context.Context, access kube.Access, history helm.History, removal helm.Removal,
) error {
	if !history.Exists() {
		return nil
	}
	// A damaged revision must not keep a release from being deleted.
	objects, _ := history.Head().Objects()
	hooks, _ := history.Head().Hooks()
	objects = slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		return kubeobj.IsKept(object) || removal.Spare != nil && removal.Spare(object)
	})
	if err := access.Require(ctx, r.permissionsOn(objects, "get", "delete")); err != nil || removal.SkipHooks {
		return err
	}
	missing, err := access.Missing(ctx, r.permissionsToRun(kubeobj.HooksAt("delete", hooks)))
	if err != nil || len(missing) == 0 {
		return err
	}
	return fault.Forbidden.Errorf("you lack permissions for the delete hooks of %s, so nothing was deleted", r).
		Showing(kube.Describe(missing)...).
		Advise("Ask an admin to delete it, or leave out the chart's own clean-up: kubectl epinio %s delete %s --no-hooks",
			r.Store.Kind, r.Store.Subject)
}

// permissionsToRun are those for hooks. Helm deletes a hook before it makes it, and waits for a Job or a Pod to end.
func (r Release) permissionsToRun(hooks []*unstructured.Unstructured) []kube.Permission {
	watched := slices.DeleteFunc(slices.Clone(hooks), func(hook *unstructured.Unstructured) bool {
		return hook.GetKind() != "Job" && hook.GetKind() != "Pod"
	})
	return slices.Concat(r.permissionsOn(hooks, "get", "create", "delete"), r.permissionsOn(watched, "list", "watch"))
}

// permissionsOn leaves out the objects whose kind the cluster does not have.
func (r Release) permissionsOn(objects []*unstructured.Unstructured, verbs ...string) []kube.Permission {
	cluster := r.Store.Cluster
	var needed []kube.Permission
	for _, object := range objects {
		mapping, err := cluster.Mapping(object)
		if err != nil {
			continue
		}
		for _, permission := range kube.Permissions(mapping.Resource.GroupResource().String(), verbs...) {
			permission.ClusterWide = mapping.Scope.Name() == meta.RESTScopeNameRoot
			if !permission.ClusterWide && object.GetNamespace() != cluster.Namespace {
				permission.Namespace = object.GetNamespace()
			}
			needed = append(needed, permission)
		}
	}
	return needed
}
