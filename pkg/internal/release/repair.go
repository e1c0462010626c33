package release

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// repairWait is how long an abandoned rollout gets to finish before it is undone.
const repairWait = 8 * time.Second

// undoFacts gathers all that revisions.Undo needs.
func (r Release) undoFacts(history helm.History) (revisions.Facts, error) {
	objects, err := history.LastSettled().Objects()
	return revisions.Facts{Name: r.Store.Subject, History: history.Infos(), SettledHasObjects: len(objects) > 0}, err
}

// planRepair decides how to settle an abandoned revision. It only reads.
func (r Release) planRepair(ctx context.Context, history helm.History) ([]step.Step, error) {
	head := history.Head()
	facts, factsErr := r.undoFacts(history)
	hooks, err := head.Hooks()
	if err := cmp.Or(factsErr, err); err != nil {
		return nil, err
	}
	facts.HeadHasHooks = len(hooks) > 0
	if head.Applied() && head.Outcome == revisions.Unverified || head.HalfUpgraded() {
		facts.Head, err = r.findEvidence(ctx, history)
		if err != nil {
			return nil, err
		}
	}
	return revisions.Repair(facts), nil
}

// findEvidence looks at whether the newest revision has served, after giving it a little more time.
func (r Release) findEvidence(ctx context.Context, history helm.History) (revisions.Evidence, error) {
	head := history.Head()
	previous, previousErr := history.LastSettled().Objects()
	wait, err := r.wait(head, nil)
	if err := cmp.Or(previousErr, err); err != nil {
		return 0, err
	}
	watcher, err := readiness.Watch(ctx, r.Store.Cluster, wait)
	if err != nil {
		return 0, err
	}
	defer watcher.Close()
	if err := watcher.Listed(); err != nil {
		return 0, err
	}
	deciding := watcher.Deciding(kubeobj.Renewed(previous, wait.Objects))
	if !head.Applied() { // pods of the revision before it are no evidence
		written, err := r.areWritten(ctx, history.LastSettled(), deciding)
		if err != nil || !written {
			return revisions.NeverServed, err
		}
	}
	waiting, cancel := context.WithTimeout(ctx, repairWait)
	defer cancel()
	if r.Await(waiting, head) == nil {
		return revisions.HasServed, nil
	}
	return watcher.Served(deciding), context.Cause(ctx)
}

// areWritten reports whether there are any objects, and each is in the cluster as it was rendered. A change may only
// take fields away, so those that the previous revision rendered count too.
func (r Release) areWritten(
	ctx context.Context, previous helm.Revision, objects []*unstructured.Unstructured,
) (bool, error) {
	differences, err := r.compare(ctx, previous, Comparison{Wanted: objects})
	differs := func(d difference) bool { return d.After != nil && d.text != "" }
	return len(objects) > 0 && !slices.ContainsFunc(differences, differs), err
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
	if i := slices.IndexFunc(steps, func(s step.Step) bool { return s.Kind == step.Restore }); i >= 0 {
		w.Report.Notef("Its revision %d does not work, so revision %d is put back.",
			w.History.Head().Number, steps[i].Revision)
	}
	begun, err := w.settle(ctx, steps, "the command was cut short")
	if err != nil {
		return begun, explainRefusal(err)
	}
	return begun, nil
}

// settle carries out the steps of a repair or an undo. The reason is stored with a revision that is marked as failed.
func (w *Writer) settle(ctx context.Context, steps []step.Step, reason string) ([]step.Step, error) {
	return step.Run(ctx, steps, func(ctx context.Context, s step.Step) error {
		revision := w.History.Find(s.Revision)
		switch s.Kind {
		case step.Finish:
			return w.finish(ctx, revision)
		case step.MarkVerified:
			return w.keep(ctx, revision)
		case step.Restore:
			return w.restore(ctx, revision, reason)
		case step.MarkFailed:
			if revision.Number == 0 { // there was no room to keep it
				return nil
			}
			if _, err := w.Store.MarkFailed(ctx, revision, reason); err != nil {
				return err
			}
			return w.reload(ctx)
		default:
			return s.Unsupported()
		}
	})
}

func (w *Writer) finish(ctx context.Context, head helm.Revision) error {
	err := w.Store.Finish(ctx, w.History.LastSettled(), head)
	if readiness.IsRefusal(err) { // this must not block the cure
		w.Report.Warnf("the cluster refuses a part of it: %v", err)
		return nil
	}
	return err
}

// keep does what was left to do for an abandoned revision that has served.
func (w *Writer) keep(ctx context.Context, head helm.Revision) error {
	previous, previousErr := w.History.LastSettled().Objects()
	next, nextErr := head.Objects()
	if err := cmp.Or(previousErr, nextErr); err != nil {
		return err
	}
	if err := w.Store.SwitchRoutes(ctx, previous, next); readiness.IsRefusal(err) { // this must not block the cure
		w.Report.Warnf("the cluster refuses its routes: %v", err)
	} else if err != nil {
		return err
	}
	w.kept = head.Number
	return w.replaceHead(w.Store.MarkVerified(ctx, head))
}

func (w *Writer) restore(ctx context.Context, earlier helm.Revision, reason string) error {
	// Without this mark, a revision that is half undone could pass for one that runs.
	if err := w.reject(ctx, reason); err != nil {
		return err
	}
	if err := w.Store.Restore(ctx, w.History, earlier); err != nil {
		return err
	}
	w.replaceStuckPods(ctx, earlier)
	return w.reload(ctx)
}

func (w *Writer) reject(ctx context.Context, reason string) error {
	if w.History.Head().Outcome == revisions.Rejected {
		return nil
	}
	return w.replaceHead(w.Store.MarkRejected(ctx, w.History.Head(), reason))
}
