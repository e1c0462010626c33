package platform

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Objects returns those of ours that are in the cluster, however they got there.
func (p *Platform) Objects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if installed, err := p.Installed(ctx); err != nil || !installed && !p.halfRemoved(ctx) {
		return nil, cmp.Or(err, errNotInstalled())
	}
	v, err := p.wantedValues(ctx, settings.Edit{})
	if err != nil {
		return nil, err
	}
	_, objects, err := v.render()
	return objects, err
}

// halfRemoved finds what an uninstall that was cut short has left.
func (p *Platform) halfRemoved(ctx context.Context) bool {
	namespace, err := p.cluster.CoreV1().Namespaces().Get(ctx, settings.PlatformNamespace, metav1.GetOptions{})
	if err == nil && ours(namespace) {
		return true
	}
	left, err := p.cluster.Dynamic.Resource(definitions).List(ctx, metav1.ListOptions{
		LabelSelector: partOfLabel + "=" + partOf,
	})
	return err == nil && len(left.Items) > 0
}

// Uninstall removes the settings, the roles and the default catalog. It never touches an app or a service.
// A kind stays while Ops have entries of it, and the namespace while it holds anything of theirs.
func (p *Platform) Uninstall(ctx context.Context) error {
	objects, err := p.Objects(ctx)
	if err != nil {
		return err
	}
	kept := func(object *unstructured.Unstructured) bool { return kubeobj.IsKept(object) }
	history, err := p.release.Store.History(ctx)
	if err != nil {
		return err
	}
	if history.Exists() {
		if err := p.release.Store.Uninstall(ctx, history, helm.Removal{}); err != nil {
			return err
		}
	}
	// What kubectl has applied has no release to go with.
	for _, object := range slices.DeleteFunc(slices.Clone(objects), kept) {
		err = errors.Join(err, p.cluster.Delete(ctx, object))
	}
	if err != nil {
		return err
	}
	vacant, err := p.deleteUnusedKinds(ctx, objects)
	if err != nil || objects[0].GetKind() != "Namespace" {
		return err
	}
	if !vacant || p.holdsAnything(ctx) {
		p.report.Notef("The namespace %s stays, because it holds other things.", settings.PlatformNamespace)
		return nil
	}
	if err := p.cluster.Delete(ctx, objects[0]); err != nil {
		return err
	}
	return kube.AwaitGone(ctx, p.cluster.CoreV1().Namespaces(), kube.Named(settings.PlatformNamespace))
}

// deleteUnusedKinds reports whether no entry is left in the platform's namespace.
func (p *Platform) deleteUnusedKinds(
	ctx context.Context, objects []*unstructured.Unstructured,
) (vacant bool, err error) {
	vacant = true
	for _, kind := range kinds {
		entries, err := p.entries(kind).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return false, err
		}
		vacant = vacant && !slices.ContainsFunc(entries.Items, func(e unstructured.Unstructured) bool {
			return e.GetNamespace() == settings.PlatformNamespace
		})
		i := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool {
			return object.GetName() == definitionOf(kind)
		})
		switch {
		case i < 0:
		case len(entries.Items) > 0:
			p.report.Notef("The kind %s stays, because entries of it are published. To delete them all: kubectl delete crd %s",
				kind, definitionOf(kind))
		default:
			if err := p.cluster.Delete(ctx, objects[i]); err != nil {
				return false, err
			}
			if err := kube.AwaitGone(ctx, p.cluster.Dynamic.Resource(definitions), kube.Named(definitionOf(kind))); err != nil {
				return false, err
			}
		}
	}
	return vacant, nil
}

// holdsAnything errs on the side of yes.
func (p *Platform) holdsAnything(ctx context.Context) bool {
	core, one := p.cluster.CoreV1(), metav1.ListOptions{Limit: 1}
	secrets, secretsErr := core.Secrets(settings.PlatformNamespace).List(ctx, one)
	pods, podsErr := core.Pods(settings.PlatformNamespace).List(ctx, one)
	claims, claimsErr := core.PersistentVolumeClaims(settings.PlatformNamespace).List(ctx, one)
	maps, mapsErr := core.ConfigMaps(settings.PlatformNamespace).List(ctx, metav1.ListOptions{
		Limit: 1, FieldSelector: "metadata.name!=kube-root-ca.crt",
	})
	return errors.Join(secretsErr, podsErr, claimsErr, mapsErr) != nil ||
		len(secrets.Items)+len(pods.Items)+len(claims.Items)+len(maps.Items) > 0
}

// Settings lists the cluster's, as KEY=VALUE.
func (p *Platform) Settings(ctx context.Context) []string {
	v, _ := p.wantedValues(ctx, settings.Edit{})
	var all []string
	for _, key := range slices.Sorted(maps.Keys(v.Settings)) {
		all = append(all, key+"="+mask.Logins(v.Settings[key]))
	}
	return all
}

// Edited names the default entries that Ops have changed, whose changes an uninstall would destroy.
func (p *Platform) Edited(ctx context.Context) ([]string, error) {
	var all []string
	for _, kind := range kinds {
		list, err := p.entries(kind).Namespace(settings.PlatformNamespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, kube.IgnoreNotFound(err)
		}
		for _, entry := range list.Items {
			if ours(&entry) && edited(&entry) {
				all = append(all, kind+" "+entry.GetName())
			}
		}
	}
	return all, nil
}
