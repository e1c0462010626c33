package release

import (
	"context"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

const (
	// undoLimit is for putting a revision back, on however slow a cluster. A second interrupt ends the process sooner.
	undoLimit = 5 * time.Minute
	// recoveryLimit is for seeing that revision run again.
	recoveryLimit = 2 * time.Minute
)

// UndoContext returns a context for undoing a change, which outlives the interrupt or timeout that may be the reason.
func UndoContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), undoLimit)
}

// undo takes back the change that has just failed, and adds to its error how things stand now.
func (w *Writer) undo(ctx context.Context, cause error, r Rollout) error {
	failure := fault.Explain(cause)
	ctx, cancel := UndoContext(ctx)
	defer cancel()

	u := undoing{Writer: w, rollout: r, reason: failure.Error()}
	if r.applied {
		u.failed = w.History.Head().Number
	}
	if r.Repeats && w.kept != 0 && fault.Is(cause, fault.RolloutFailed) {
		u.twin, u.rollout.PreviousRuns = w.kept, false
	}
	switch err := kube.Retry(ctx, u.attempt); {
	case err != nil:
		return failure.Advise("The change could not be undone: %v", err).
			Advise("The next change to %s tries that again first.", w.Release)
	case !u.restores && u.failed != 0 && w.History.Head().Number == u.failed:
		return failure.Advise("There is no working version to go back to, so this one stays in place.")
	case !u.restores:
		return failure
	}
	ctx, cancel = context.WithTimeout(ctx, recoveryLimit)
	defer cancel()
	if err := w.Await(ctx, w.History.Head()); err != nil {
		return failure.Advise("The previous version was put back, but it is not ready either: %v", err).
			Advise("See how it is doing: kubectl epinio %s show %s", w.Store.Kind, w.Store.Subject)
	}
	u.progress.Endf("Undid the change, which has failed")
	return failure.Advise("The change was undone: the previous version is in place.")
}

// An undoing is the work of one undo, which may take several attempts.
type undoing struct {
	*Writer
	rollout Rollout
	reason  string
	// failed is the revision to undo, once that is known.
	failed int
	// twin, if set, is the first attempt at the same change. It is no version to go back to.
	twin int
	// restores is true if there is a working version to go back to.
	restores bool
	progress progress.Step
}

func (u *undoing) attempt(ctx context.Context) error {
	if err := u.reload(ctx); err != nil { // Helm may have stored a revision before it failed
		return err
	}
	head := u.History.Head()
	if head.Uninstalled() { // by hand, so that is not ours to undo
		return nil
	}
	if head.Number == u.failed && head.Outcome == revisions.Verified { // it has failed its probation
		if err := u.reject(ctx, u.reason); err != nil {
			return err
		}
	}
	if u.rollout.BeforeUndo != nil {
		u.rollout.BeforeUndo(ctx, u.rollout.pods)
		u.rollout.BeforeUndo = nil
	}
	if err := u.markTwin(ctx, revisions.Verified, u.Store.MarkRejected); err != nil {
		return err
	}
	facts, err := u.undoFacts(u.History)
	if err != nil {
		return err
	}
	facts.SettledRan, facts.Harmful = u.rollout.PreviousRuns, u.rollout.harmful
	steps := revisions.Undo(facts)
	if !u.restores && step.Contains(steps, step.Restore) && facts.HasWorkingVersion() {
		u.restores = true
		u.progress = u.Report.Beginf("Undoing the change")
	}
	if _, err := u.settle(ctx, steps, u.reason); err != nil {
		return explainRefusal(err)
	}
	return u.markTwin(ctx, revisions.Rejected, u.Store.MarkFailed)
}

// markTwin moves the twin on, if there is one with that outcome.
func (u *undoing) markTwin(
	ctx context.Context, outcome revisions.Outcome,
	mark func(context.Context, helm.Revision, string) (helm.Revision, error),
) error {
	twin := u.History.Find(u.twin)
	if twin.Outcome != outcome {
		return nil
	}
	if _, err := mark(ctx, twin, u.reason); err != nil {
		return err
	}
	return u.reload(ctx)
}
