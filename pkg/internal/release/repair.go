package release

import (
	"context"
	"slices"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// repairWait is how long an abandoned rollout gets to finish before it is undone.
const repairWait = 8 * time.Second

// undoFacts gathers all that revisions.Undo needs.
func (r Release) undoFacts(history helm.History) (revisions.Facts, error) {
	facts := revisions.Facts{Name: r.Store.Subject, History: history.Infos()}
	settled, found := facts.History.LastSettled()
	if !found {
		return facts, nil
	}
	objects, err := history.Find(settled.Number).Objects()
	facts.SettledHasObjects = len(objects) > 0
	return facts, err
}

// planRepair decides how to settle an abandoned revision. It only reads.
func (r Release) planRepair(ctx context.Context, history helm.History) ([]step.Step, error) {
	facts, err := r.undoFacts(history)
	if err != nil {
		return nil, err
	}
	if history.Head().Applied() {
		waiting, cancel := context.WithTimeout(ctx, repairWait)
		defer cancel()
		facts.HeadRuns = r.Await(waiting, history.Head()) == nil
	}
	return revisions.Repair(facts), context.Cause(ctx)
}

// historyAfter returns a history as the steps of a repair would leave it.
func historyAfter(history helm.History, repair []step.Step) helm.History {
	history = slices.Clone(history)
	for _, s := range repair {
		infos := history.Infos().After(s)
		if s.Kind == step.Restore {
			history = append(history, history.Find(s.Revision))
		}
		for i := range history {
			history[i].Info = infos[i]
		}
	}
	return history
}

// repair settles a revision whose client was killed or cut off, and returns the steps that it began.
func (w *Writer) repair(ctx context.Context) ([]step.Step, error) {
	w.Report.Notef("An earlier change to %s was cut short, and is settled first.", w.Release)
	steps, err := w.planRepair(ctx, w.History)
	if err != nil {
		return nil, err
	}
	begun, err := w.settle(ctx, steps, "the command was cut short")
	if err != nil {
		return begun, explainRefusal(err)
	}
	return begun, nil
}

// undo takes back the change that has just failed, and adds to its error how things stand now.
func (w *Writer) undo(ctx context.Context, cause error) error {
	failure := fault.Explain(cause)
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	restored, err := w.undoHead(ctx, failure.Error())
	switch {
	case err != nil:
		return failure.Advise("The change could not be undone now. The next command on %s will settle it.", w.Release)
	case restored:
		return failure.Advise("The change was undone: the previous version is still in place.")
	default:
		return failure
	}
}

// undoHead reports whether it went back to a version that ran.
func (w *Writer) undoHead(ctx context.Context, reason string) (restored bool, err error) {
	if err := w.reload(ctx); err != nil { // Helm may have stored a revision before it failed
		return false, err
	}
	facts, err := w.undoFacts(w.History)
	if err != nil {
		return false, err
	}
	steps := revisions.Undo(facts)
	_, err = w.settle(ctx, steps, reason)
	return step.Contains(steps, step.Restore) && facts.HasWorkingVersion(), err
}

// settle carries out the steps of a repair or an undo. The reason is stored with a revision that is marked as failed.
func (w *Writer) settle(ctx context.Context, steps []step.Step, reason string) ([]step.Step, error) {
	return step.Run(ctx, steps, func(ctx context.Context, s step.Step) error {
		revision := w.History.Find(s.Revision)
		switch s.Kind {
		case step.MarkVerified:
			return w.replaceHead(w.Store.MarkVerified(ctx, revision))
		case step.Restore:
			return w.Store.Restore(ctx, revision)
		case step.MarkFailed:
			if _, err := w.Store.MarkFailed(ctx, revision, reason); err != nil {
				return err
			}
			return w.reload(ctx)
		default:
			return s.Unsupported()
		}
	})
}
