package apps

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// CleanUp implements release.Plan. It removes old revisions, and the variables, charts and images that only they
// needed.
func (e *execution) CleanUp(ctx context.Context, w *release.Writer) {
	head := w.History.Head()
	if !head.Settled() || ctx.Err() != nil || w.History.Own().Number != head.Number {
		return
	}
	var secretsErr, historyErr error
	var both sync.WaitGroup
	both.Go(func() { secretsErr = pruneSecrets(ctx, w.Cluster(), head) })
	both.Go(func() { historyErr = pruneHistory(ctx, w, e.revisionBefore) })
	both.Wait()
	if err := errors.Join(secretsErr, historyErr); err != nil {
		w.Report.Warnf("could not tidy up: %v", err)
	}
}

func pruneHistory(ctx context.Context, w *release.Writer, revisionBefore int) error {
	if w.History.Infos().Full() {
		versions, err := appstore.Versions(w.History)
		if err == nil {
			err = w.Prune(ctx, appplan.Protected(versions)...)
		}
		if err != nil {
			return err
		}
	}
	if !appplan.SweepDue(revisionBefore, w.History.Head().Number) {
		return nil
	}
	return registry.IgnoreBusy(sweep(ctx, w))
}

// sweep removes the charts and images that no revision refers to.
func sweep(ctx context.Context, w *release.Writer) error {
	versions, err := appstore.Versions(w.History)
	if err != nil {
		return err
	}
	used, known := appplan.Referenced(versions)
	if !known {
		return nil
	}
	var group errgroup.Group
	group.Go(func() error { return w.Store.PruneArchives(ctx, used.Charts...) })
	imagesErr := registry.Prune(ctx, w.Cluster(), w.Store.Subject, used.Images)
	return cmp.Or(group.Wait(), imagesErr)
}

func pruneSecrets(ctx context.Context, cluster *kube.Cluster, head helm.Revision) error {
	values, err := appstore.Values(head)
	if err != nil {
		return err
	}
	secrets := cluster.CoreV1().Secrets(cluster.Namespace)
	list, err := secrets.List(ctx, names.Environment.Of(head.Subject))
	if err != nil {
		return err
	}
	var existing []string
	for _, secret := range list.Items {
		existing = append(existing, secret.Name)
	}
	if len(appplan.UnusedSecrets(existing, values.Workload, nil)) == 0 {
		return nil // so the pods need not be read
	}
	pods, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, names.Everything(head.Subject))
	if err != nil {
		return err
	}
	for _, name := range appplan.UnusedSecrets(existing, values.Workload, pods.Items) {
		err = errors.Join(err, kube.IgnoreNotFound(secrets.Delete(ctx, name, metav1.DeleteOptions{})))
	}
	return err
}
