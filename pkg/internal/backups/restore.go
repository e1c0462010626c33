package backups

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/toolpod"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Restore says what to replace the data by.
type Restore struct {
	// Backup names a stored one. Otherwise File is read, which has Size bytes if that is not 0.
	Backup string
	File   io.Reader
	Size   int64
	// NoBackup takes none of the data that is replaced.
	NoBackup bool
	// Confirm, if set, is asked before anything is changed. For a file it is given the zero value.
	Confirm func(view.Backup) error
}

// Restore leaves either the old data or the new. It returns the backup that it has taken of the old.
func (m Manager) Restore(ctx context.Context, request Restore) (view.Backup, []step.Step, error) {
	r := &restoration{Restore: request}
	if err := r.prepare(ctx, m); err != nil {
		return view.Backup{}, nil, err
	}
	steps, err := m.change(ctx, "restore", r.decide, r.do)
	return r.old, steps, err
}

// A restoration is a restore, with what its steps have found.
type restoration struct {
	Restore
	stored, old view.Backup
	loaded      toolpod.Content
}

// prepare refuses first, and then asks. Nobody waits for the lock meanwhile.
func (r *restoration) prepare(ctx context.Context, m Manager) error {
	subject, err := m.current(ctx)
	if err != nil {
		return err
	}
	if r.File == nil && m.DryRun { // which starts no pod to look
		r.stored = view.Backup{ID: r.Backup, Source: subject.Source, InCluster: true}
	} else if r.File == nil && subject.Gone == nil {
		chosen, err := m.choose(ctx, []string{r.Backup})
		if err != nil {
			return err
		}
		r.stored = chosen[0]
	}
	if _, err := r.decide(&subject); err != nil {
		return err
	}
	(&work{Manager: m, Subject: subject}).noteLimits()
	if r.Confirm == nil {
		return nil
	}
	return r.Confirm(r.stored)
}

func (r *restoration) decide(s *Subject) ([]step.Step, error) {
	s.Tools.NoVolume = true // unless a step makes sure of it
	if r.File != nil || r.stored.InCluster {
		s.Tools.Bucket = toolpod.Bucket{}
	}
	return backupplan.DecideRestore(s.Facts, backupplan.Restore{Backup: r.stored, NoBackup: r.NoBackup})
}

func (r *restoration) do(ctx context.Context, w *work, s step.Step) (err error) {
	switch s.Kind {
	case step.LoadBackup:
		err = r.load(ctx, w)
	case step.TakeBackup:
		r.old, err = w.take(ctx, view.BeforeRestore)
		if err != nil {
			err = fault.Explain(err).Advise("To go ahead without a backup of the present data, pass --no-backup.")
		}
	case step.RestoreData:
		return r.replace(ctx, w)
	default:
		return s.Unsupported()
	}
	if err != nil {
		return fault.Explain(err).Advise(unchanged)
	}
	return nil
}

const unchanged = "The data is as it was."

// load gives the pod the whole file before anything reads it, so that no engine ever sees one that was cut short.
func (r *restoration) load(ctx context.Context, w *work) error {
	loading := w.report().Beginf("Loading the backup")
	pod, err := w.pod(ctx)
	if err != nil {
		return err
	}
	if r.File != nil {
		r.loaded, err = pod.Tools.Receive(ctx, r.File, r.Size, false)
	} else {
		r.loaded, err = toolpod.Content{Size: r.stored.Size, SHA256: r.stored.SHA256}, r.fetch(ctx, pod)
	}
	if err != nil {
		return fmt.Errorf("loading the backup: %w", err)
	}
	if r.loaded.Size == 0 {
		return fault.Invalid.Errorf("the file is empty")
	}
	loading.Endf("Loaded %s", progress.Bytes(r.loaded.Size))
	return nil
}

func (r *restoration) fetch(ctx context.Context, pod *toolpod.Pod) error {
	shell, function := pod.Tools, "hold"
	if !r.stored.InCluster {
		shell, function = pod.Bucket, "fetch"
	}
	checksum, err := pod.Watching(ctx, r.stored.Size, func() (string, error) {
		if _, err := shell.Run(ctx, function, r.stored.File); err != nil {
			return "", err
		}
		return pod.Tools.Run(ctx, "verify")
	})
	if err == nil && checksum != r.stored.SHA256 {
		return fault.Failed.Errorf("%s is damaged: its checksum is not the recorded one", r.stored.ID).
			Advise("Choose another backup.")
	}
	return err
}

func (r *restoration) replace(ctx context.Context, w *work) error {
	restoring := w.report().Beginf("Restoring %s", w.What)
	replace := r.replaceFromPod
	if w.Operations.Restore.InServer {
		replace = r.replaceInServer
	}
	if err := replace(ctx, w); err != nil {
		return err
	}
	restoring.Endf("Restored %s", w.What)
	if r.old.ID != "" && w.Operations.Note == "" { // a backup that leaves something out is no way back
		w.report().Notef("To undo that: kubectl epinio %s %s", w.command("restore"), r.old.ID)
	}
	return nil
}

func (r *restoration) replaceInServer(ctx context.Context, w *work) error {
	server, err := w.Server(ctx)
	if err != nil {
		return err
	}
	pod := w.started
	err = Pipe(
		func(to io.Writer) error { return pod.Tools.Send(ctx, to, pod.Received(), r.loaded) },
		func(from io.Reader) error { return server.RestoreHere(ctx, from, r.loaded.SHA256) })
	if err != nil {
		failure := fault.Explain(fmt.Errorf("the restore of %s has failed: %w", w.What, err))
		if w.Operations.Restore.Atomic {
			return failure
		}
		return failure.Advise("A part of the file may have been taken. Run the command again, or restore another backup.")
	}
	return nil
}

func (r *restoration) replaceFromPod(ctx context.Context, w *work) error {
	guarding, stopGuard := context.WithCancel(ctx)
	var guard sync.WaitGroup
	var fullDisk string
	guard.Go(func() { fullDisk = w.guardDisks(guarding) })
	var output []string
	outcome, err := w.started.Restore(ctx, r.old.File, func(line string) {
		output = append(output[max(0, len(output)-19):], line)
		w.report().Output(line)
	})
	stopGuard()
	guard.Wait()

	failure := fault.Failed.Errorf("the restore of %s has failed", w.What).Showing(output...)
	if fullDisk != "" {
		failure = fault.Failed.Errorf("the restore was stopped, because the volume %s was about to be full", fullDisk).
			Advise("It may need room for the old data and the new. Let it grow: kubectl epinio service update %s "+
				"--set size=SIZE", w.Name)
	}
	switch {
	case err != nil && outcome == toolpod.Unchanged:
		return fault.Explain(err).Advise(unchanged)
	case err != nil:
		return fault.Explain(err).Advise("The restore may go on in the cluster, to the new data or back to the old. " +
			"The next change waits for that.")
	case outcome == toolpod.Restored:
		return nil
	case outcome == toolpod.Unchanged:
		return failure.Advise(unchanged)
	case outcome == toolpod.PutBack:
		return failure.Advise("The old data was put back.")
	case w.Operations.Restore.Atomic:
		return failure.Advise("Its answer was lost, so the data is either the old or the new. Run the command again.")
	}
	return failure.Advise("The data may be incomplete now. Run the command again, or restore another backup: "+
		"kubectl epinio %s", w.command("backups"))
}

// guardDisks ends a restore that is about to fill a volume, on which a server may not even start again.
// It returns the volume's name if it has done that.
func (w *work) guardDisks(ctx context.Context) string {
	if w.Disks == nil {
		return ""
	}
	before := w.Disks(ctx)
	for kube.Pause(ctx, 500*time.Millisecond); ctx.Err() == nil; kube.Pause(ctx, 500*time.Millisecond) {
		now := w.Disks(ctx)
		if claim := backupplan.AboutToFill(before, now); claim != "" && w.started.Abort(ctx) == nil {
			return claim
		}
		before = now
	}
	return ""
}
