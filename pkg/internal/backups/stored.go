package backups

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/toolpod"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// FindVolume returns the volume of backups with that name, or nil if there is none.
func FindVolume(ctx context.Context, cluster *kube.Cluster, name string) (*corev1.PersistentVolumeClaim, error) {
	claim, err := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Labels[names.BackupsLabel] != name || claim.DeletionTimestamp != nil {
		return nil, kube.IgnoreNotFound(err)
	}
	return claim, nil
}

// look reads the stored backups, without the lock.
func (m Manager) look(ctx context.Context, use func(*work, []view.Backup) error) error {
	subject, err := m.current(ctx)
	if err != nil {
		return err
	}
	w := &work{Manager: m, Subject: subject}
	defer w.close(ctx)
	all, err := w.list(ctx)
	if err != nil {
		return err
	}
	return use(w, all)
}

// List returns the backups, oldest first.
func (m Manager) List(ctx context.Context) ([]view.Backup, error) {
	var all []view.Backup
	err := m.look(ctx, func(_ *work, found []view.Backup) error {
		all = found
		return nil
	})
	return all, err
}

func (w *work) list(ctx context.Context) ([]view.Backup, error) {
	hasVolume, hasBucket := !w.Tools.NoVolume && w.Elsewhere == "", w.Tools.Bucket.Folder != ""
	if !hasVolume && !hasBucket {
		return nil, w.Gone
	}
	pod, err := w.pod(ctx)
	if err != nil {
		return nil, err
	}
	var inCluster backupplan.Listing
	if hasVolume {
		inCluster, err = w.listVolume(ctx)
		if err != nil {
			return nil, err
		}
	}
	if inCluster.UnfinishedRestore {
		w.report().Warnf("a restore has not finished, so the data of %s may be incomplete", w.What)
	}
	var inBucket string
	if hasBucket {
		inBucket, err = pod.Bucket.Run(ctx, "list")
	}
	if err != nil {
		failure := fault.Explain(fmt.Errorf("cannot list %s: %w", w.Tools.Bucket.Folder, err))
		if len(inCluster.Backups) == 0 {
			return nil, failure
		}
		w.report().Warnf("%v", failure)
	}
	return backupplan.Merge(inCluster.Backups, backupplan.ParseListing(inBucket).Backups), nil
}

// listVolume also notes the summary.
func (w *work) listVolume(ctx context.Context) (backupplan.Listing, error) {
	text, err := w.started.Tools.Run(ctx, "list")
	if err != nil {
		return backupplan.Listing{}, fmt.Errorf("cannot list the backups: %w", err)
	}
	listing := backupplan.ParseListing(text)
	summary, err := json.Marshal(listing.Summarize())
	if err != nil || w.ReadOnly {
		return listing, err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, backupplan.SummaryAnnotation, summary)
	_, err = w.cluster().CoreV1().PersistentVolumeClaims(w.cluster().Namespace).
		Patch(ctx, w.Volume.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return listing, err
}

func (m Manager) find(all []view.Backup, name string) (view.Backup, error) {
	backup, err := backupplan.Find(all, name)
	if err != nil {
		return backup, fault.Explain(err).Advise("See those that there are: kubectl epinio %s", m.command("backups"))
	}
	return backup, nil
}

// Download writes a stored backup to a stream. After an error, what was written is of no use.
func (m Manager) Download(ctx context.Context, name string, to io.Writer) (view.Backup, error) {
	var backup view.Backup
	err := m.look(ctx, func(w *work, all []view.Backup) (err error) {
		backup, err = m.find(all, name)
		if err != nil {
			return err
		}
		from := w.started.Tools
		if !backup.InCluster {
			from = w.started.Bucket
		}
		downloading := w.report().Beginf("Downloading %s", backup.ID)
		if err := from.Send(ctx, to, backup.File, toolpod.Content{Size: backup.Size, SHA256: backup.SHA256}); err != nil {
			return fmt.Errorf("downloading %s: %w", backup.ID, err)
		}
		downloading.Endf("Downloaded %s", progress.Bytes(backup.Size))
		return nil
	})
	return backup, err
}

// Delete removes the named backups, or with no names all, from the cluster and from the bucket. Confirm may be nil.
// The volume goes with its last backup, unless a schedule needs it.
func (m Manager) Delete(ctx context.Context, named []string, confirm func([]view.Backup) error) ([]step.Step, error) {
	chosen, err := m.choose(ctx, named)
	if err == nil && confirm != nil && len(chosen) > 0 {
		err = confirm(chosen)
	}
	if err != nil {
		return nil, err
	}
	decide := func(s *Subject) ([]step.Step, error) {
		if len(chosen) == 0 && (s.Tools.NoVolume || s.Scheduled) {
			return nil, nil
		}
		return []step.Step{step.DeleteBackups.On(s.Name)}, nil
	}
	return m.change(ctx, "backups --delete", decide, func(ctx context.Context, w *work, _ step.Step) error {
		return w.delete(ctx, chosen)
	})
}

func (m Manager) choose(ctx context.Context, named []string) ([]view.Backup, error) {
	all, err := m.List(ctx)
	if err != nil || len(named) == 0 {
		return all, err
	}
	chosen := make([]view.Backup, len(named))
	for i, name := range named {
		chosen[i], err = m.find(all, name)
		if err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

func (w *work) delete(ctx context.Context, chosen []view.Backup) error {
	pod, err := w.pod(ctx)
	if err != nil {
		return err
	}
	for _, backup := range chosen {
		var bucketErr, volumeErr error
		if backup.InBucket {
			_, bucketErr = pod.Bucket.Run(ctx, "remove", backup.File)
		}
		if backup.InCluster {
			_, volumeErr = pod.Tools.Run(ctx, "remove", backup.File)
		}
		if err := cmp.Or(bucketErr, volumeErr); err != nil {
			return fmt.Errorf("deleting %s: %w", backup.ID, err)
		}
	}
	if w.Tools.NoVolume {
		return nil
	}
	left, err := w.listVolume(ctx)
	if err != nil || len(left.Backups) > 0 || w.Scheduled {
		return err
	}
	return DeleteVolume(ctx, w.cluster(), w.Volume.Name)
}

// DeleteVolume removes the volume of backups, and the pods that would hold it.
func DeleteVolume(ctx context.Context, cluster *kube.Cluster, name string) error {
	claim, err := FindVolume(ctx, cluster, name)
	if claim == nil {
		return err
	}
	err = cluster.BatchV1().Jobs(cluster.Namespace).DeleteCollection(ctx, kube.Cascade(), toolpod.Selector(name))
	if err != nil {
		return err
	}
	claims := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace)
	return kube.IgnoreNotFound(claims.Delete(ctx, claim.Name, kube.Only(claim)))
}
