package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/action"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// A Removal says what an uninstall leaves.
type Removal struct {
	// Spare, if set, names objects that stay.
	Spare func(*unstructured.Unstructured) bool
	// SkipHooks is also for when data is kept, since the chart's hooks may be there to clean that up.
	SkipHooks bool
}

// Uninstall deletes the release's objects, and then all that is stored about it.
func (s Store) Uninstall(ctx context.Context, history History, removal Removal) error {
	for _, object := range history.leftovers() {
		if kubeobj.IsClaim(object) || removal.Spare != nil && removal.Spare(object) {
			continue
		}
		if err := s.deleteIfOwn(ctx, object); err != nil {
			return err
		}
	}
	config, err := s.configuration(ctx)
	if err != nil {
		return err
	}
	config.KubeClient.(*applier).spare = removal.Spare
	uninstall := action.NewUninstall(config)
	uninstall.IgnoreNotFound = true
	uninstall.DisableHooks = removal.SkipHooks
	uninstall.Timeout = hookTimeout
	uninstall.DeletionPropagation = "background"
	_, err = uninstall.Run(s.Name)
	if err != nil {
		return err
	}
	return s.PruneArchives(ctx)
}

// leftovers returns the objects that a change which was cut short may not have got round to deleting.
// Helm uninstalls only what the newest revision has.
func (h History) leftovers() []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, revision := range slices.Backward(h) {
		rendered, _ := revision.Objects() // a damaged revision must not keep a release from being deleted
		all = append(all, rendered...)
		if revision.Settled() && revision.Whole() {
			break
		}
	}
	newest, _ := h.Head().Objects()
	return slices.DeleteFunc(all, func(object *unstructured.Unstructured) bool {
		return kubeobj.Find(newest, object) != nil
	})
}

func (s Store) deleteIfOwn(ctx context.Context, object *unstructured.Unstructured) error {
	found, err := s.Cluster.Live(ctx, object)
	if found == nil || !s.Owns(found) || kubeobj.IsKept(found) {
		return err
	}
	return s.Cluster.Delete(ctx, found)
}
