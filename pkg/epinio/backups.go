package epinio

import (
	"cmp"
	"context"
	"io"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/backups"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

type (
	// A Backup is a complete file in the engine's own format, or for a volume a tar file.
	Backup = view.Backup
	// A BackupKind says why a backup was taken: manual, scheduled, before-restore or before-delete.
	BackupKind = view.BackupKind
	// BackupStatus is how a service's backups are doing.
	BackupStatus = view.BackupStatus
	// A BackupPolicy says when a service is backed up, and where to.
	BackupPolicy = backupplan.Policy
	// A BackupEdit changes the parts of a [BackupPolicy] that are not nil. An empty value removes its part.
	BackupEdit = backupplan.Edit
	// A Disk is a volume of a service, and how full it is.
	Disk = view.Disk
)

// LatestBackup stands for the newest backup, apart from those that a restore has taken.
const LatestBackup = backupplan.Latest

// Backups acts on those of one service, or of one volume of an app. They outlive it.
type Backups struct {
	client  *Client
	name    string
	manager backups.Manager
}

// Backups returns the calls for a service's.
func (s Services) Backups(name string) Backups {
	return Backups{s.client, name, s.client.services().Backups(name)}
}

// Backups returns the calls for those of one of an app's volumes.
func (a Apps) Backups(name, volume string) Backups {
	manager := a.client.console().Backups(name, volume)
	manager.DryRun = a.client.dryRun
	return Backups{a.client, name, manager}
}

// From lists, downloads and restores the backups that another service has left in this one's bucket. That is given as
// NAMESPACE/SERVICE, and need not exist.
func (b Backups) From(other string) Backups {
	b.manager.Elsewhere = other
	return b
}

func (b Backups) result(effect Effect, backup Backup, steps []Step, err error) (Result, error) {
	result, err := b.client.result(b.name, effect, steps, err)
	if backup != (Backup{}) {
		result.Backup = &backup
	}
	return result, err
}

func (b Backups) refuseElsewhere() error {
	if b.manager.Elsewhere != "" {
		return fault.Invalid.Errorf("the backups of %s can only be read from here", b.manager.Elsewhere)
	}
	return nil
}

// Take makes a backup that is kept in the cluster, and in the service's bucket if it has one.
func (b Backups) Take(ctx context.Context) (Result, error) {
	if err := b.refuseElsewhere(); err != nil {
		return Result{}, err
	}
	backup, steps, err := b.manager.Take(ctx, view.ManualBackup)
	return b.result(Saved, backup, steps, err)
}

// Write makes a backup, writes it to a stream, and keeps nothing. After an error, what was written is of no use.
func (b Backups) Write(ctx context.Context, to io.Writer) (Result, error) {
	backup, steps, err := b.manager.Write(ctx, to)
	return b.result(Saved, backup, steps, err)
}

// List returns the complete backups, oldest first. It starts a pod to look.
func (b Backups) List(ctx context.Context) ([]Backup, error) {
	if err := b.client.refuseDryRun("a list of backups"); err != nil {
		return nil, err
	}
	return b.manager.List(ctx)
}

// Download writes a stored backup to a stream. After an error, what was written is of no use.
func (b Backups) Download(ctx context.Context, id string, to io.Writer) (Backup, error) {
	if err := b.client.refuseDryRun("a download"); err != nil {
		return Backup{}, err
	}
	return b.manager.Download(ctx, id, to)
}

// DeleteBackupsOptions say which to delete.
type DeleteBackupsOptions struct {
	// Give either IDs or All.
	IDs []string
	All bool
	// Confirm, if set, is called first. If it returns an error, nothing is deleted.
	Confirm func([]Backup) error
}

// Delete removes backups from the cluster and from the bucket.
func (b Backups) Delete(ctx context.Context, options DeleteBackupsOptions) (Result, error) {
	if err := cmp.Or(b.client.refuseDryRun("deleting backups"), b.refuseElsewhere()); err != nil {
		return Result{}, err
	}
	if options.All == (len(options.IDs) > 0) {
		return Result{}, fault.Invalid.Errorf("name the backups to delete, or ask for all")
	}
	steps, err := b.manager.Delete(ctx, options.IDs, options.Confirm)
	if len(steps) == 0 {
		return b.result(Unchanged, Backup{}, steps, err)
	}
	return b.result(Deleted, Backup{}, steps, err)
}

// RestoreOptions say what to replace the data by.
type RestoreOptions struct {
	// Give either the ID of a stored backup, or a File. Size, if known, is the file's, for the reports of progress.
	ID   string
	File io.Reader
	Size int64
	// NoBackup takes none of the data that is replaced. Where the engine cannot restore in one step, a failure then
	// leaves the data incomplete.
	NoBackup bool
	// Confirm, if set, is called first, with the stored backup if that is what is restored. If it returns an error,
	// nothing is changed.
	Confirm func(Backup) error
}

// Restore takes a backup, which the result has, and then replaces the data. It leaves either the old or the new.
// Once the replacing has begun, it goes on in the cluster even if the context ends.
func (b Backups) Restore(ctx context.Context, options RestoreOptions) (Result, error) {
	if (options.ID == "") == (options.File == nil) {
		return Result{}, fault.Invalid.Errorf("give either a backup or a file to restore")
	}
	old, steps, err := b.manager.Restore(ctx, backups.Restore{
		Backup: options.ID, File: options.File, Size: options.Size, NoBackup: options.NoBackup, Confirm: options.Confirm,
	})
	return b.result(Restored, old, steps, err)
}
