package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/toolpod"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Take makes a backup that is kept in the cluster, and in the bucket if there is one.
func (m Manager) Take(ctx context.Context, kind view.BackupKind) (view.Backup, []step.Step, error) {
	var backup view.Backup
	decide := func(s *Subject) ([]step.Step, error) { return backupplan.DecideBackup(s.Facts, true) }
	steps, err := m.change(ctx, "backup", decide, func(ctx context.Context, w *work, _ step.Step) (err error) {
		w.noteLimits()
		backup, err = w.take(ctx, kind)
		if err == nil && w.Tools.Bucket.Folder != "" {
			err = w.upload(ctx, backup)
			backup.InBucket = err == nil
		}
		return err
	})
	return backup, steps, err
}

// Write makes a backup, writes it to a stream, and keeps nothing. After an error, what was written is of no use.
func (m Manager) Write(ctx context.Context, to io.Writer) (view.Backup, []step.Step, error) {
	var backup view.Backup
	decide := func(s *Subject) ([]step.Step, error) {
		s.Tools.NoVolume, s.Tools.Bucket = true, toolpod.Bucket{}
		return backupplan.DecideBackup(s.Facts, false)
	}
	steps, err := m.change(ctx, "backup", decide, func(ctx context.Context, w *work, _ step.Step) error {
		w.noteLimits()
		began, taking := time.Now(), w.report().Beginf("Taking a backup of %s", w.What)
		shell, err := w.shell(ctx, w.Operations.Backup.Operation)
		if err != nil {
			return err
		}
		content, err := shell.Dump(ctx, to)
		if err != nil {
			return w.backupFailed(err)
		}
		taking.Endf("Took a backup of %s", progress.Bytes(content.Size))
		backup = view.Backup{
			Time: began.UTC(), Kind: view.ManualBackup, Source: w.Source, Size: content.Size, SHA256: content.SHA256,
		}
		return nil
	})
	return backup, steps, err
}

// CheckBackup refuses data that cannot be backed up.
func (m Manager) CheckBackup(ctx context.Context) error {
	s, err := m.current(ctx)
	return cmp.Or(err, s.Require("backup", s.Operations.Backup.Operation))
}

// CheckCopy refuses data that cannot be both backed up and restored. An entry that has a restore has both.
func (m Manager) CheckCopy(ctx context.Context) error {
	s, err := m.current(ctx)
	return cmp.Or(err, s.Require("restore", s.Operations.Restore.Operation))
}

func (w *work) noteLimits() {
	if w.Operations.Note != "" {
		w.report().Notef("%s", w.Operations.Note)
	}
}

func (w *work) backupFailed(err error) error {
	return fmt.Errorf("the backup of %s has failed: %w", w.What, err)
}

func (w *work) take(ctx context.Context, kind view.BackupKind) (view.Backup, error) {
	taking := w.report().Beginf("Taking a backup of %s", w.What)
	pod, err := w.pod(ctx)
	if err != nil {
		return view.Backup{}, err
	}
	var record string
	if w.Operations.Backup.InServer {
		record, err = w.takeInServer(ctx, pod, kind)
	} else {
		record, err = pod.Watching(ctx, 0, func() (string, error) { return pod.Tools.Run(ctx, "take", string(kind)) })
	}
	if err != nil {
		return view.Backup{}, w.backupFailed(err)
	}
	backup, err := parseRecord(record)
	if err != nil {
		return backup, err
	}
	taking.Endf("Took the backup %s, of %s", backup.ID, progress.Bytes(backup.Size))
	_, _ = w.listVolume(ctx) // for the summary, which the next listing corrects
	return backup, nil
}

// takeInServer passes the backup through this machine, since the server's pod lacks the volume.
func (w *work) takeInServer(ctx context.Context, pod *toolpod.Pod, kind view.BackupKind) (string, error) {
	server, err := w.Server(ctx)
	if err != nil {
		return "", err
	}
	err = Pipe(func(to io.Writer) error {
		_, err := server.Dump(ctx, to)
		return err
	}, func(from io.Reader) error {
		_, err := pod.Tools.Receive(ctx, from, 0, true)
		return err
	})
	if err != nil {
		return "", err
	}
	return pod.Tools.Run(ctx, "keep", string(kind))
}

func (w *work) upload(ctx context.Context, backup view.Backup) error {
	copying := w.report().Beginf("Copying it to %s", w.Tools.Bucket.Folder)
	if _, err := w.started.Bucket.Run(ctx, "upload", backup.ID); err != nil {
		return fault.Explain(fmt.Errorf("the backup %s is in the cluster, but not in the bucket: %w", backup.ID, err)).
			Advise("Check that the bucket exists, and the configuration %s.", w.Tools.Bucket.Credentials)
	}
	copying.Endf("Copied it to %s", w.Tools.Bucket.Folder)
	return nil
}

// Pipe gives what one function writes to another. The reader sees an end only if the writer has succeeded.
// The error is that of whichever has failed first.
func Pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	reader, writer := io.Pipe()
	var writing errgroup.Group
	writing.Go(func() error {
		err := write(writer)
		writer.CloseWithError(err)
		return err
	})
	err := read(reader)
	reader.Close()
	if writeErr := writing.Wait(); writeErr != nil && (err == nil || !errors.Is(writeErr, io.ErrClosedPipe)) {
		return writeErr
	}
	return err
}
