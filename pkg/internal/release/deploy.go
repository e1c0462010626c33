package release

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A Rollout is a change that is watched.
type Rollout struct {
	helm.Change
	// Secrets must come to exist.
	Secrets []string
	// Probation is how long new pods are watched after they have taken the traffic.
	Probation time.Duration
	// PreviousRuns is true if the revision that is replaced was ready a moment ago.
	PreviousRuns bool
	// Repeats is true if it only asks again for what that revision did, as a job that is retried does.
	Repeats bool
	// TakesAway is true if it removes a part, which must work however unwell the rest is.
	TakesAway bool
	// Drifted names the objects of that revision that were changed by hand.
	Drifted []string

	// The functions may be nil.

	// Confirm is called once the revision is ready and has its routes. An error takes it back, whatever came before it.
	Confirm func(context.Context) error
	// Serving is called when the revision has taken the traffic, at the start of its probation.
	Serving func(context.Context)
	// BeforeUndo is called when the revision has failed, while its pods are still there.
	BeforeUndo func(context.Context, []*corev1.Pod)

	// The rest is what the rollout has found out, for its undoing.
	pods             []*corev1.Pod
	applied, harmful bool
}

// Deploy writes a revision, watches until it runs, and then through its probation. If it fails, the previous one is
// put back. If only the probation is cut short, it stays: see Stays.
func (w *Writer) Deploy(ctx context.Context, r Rollout) error {
	previous, err := w.History.Head().Objects()
	if err != nil {
		return err
	}
	r.HoldRoutes = w.History.Head().Outcome == revisions.Verified || r.PreviousRuns
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var watcher *readiness.Watcher
	var watchErr error
	r.Written = func(objects []*unstructured.Unstructured, err error) {
		wait := w.waitFor(objects, r.Secrets)
		wait.JustApplied = true
		watcher, watchErr = readiness.Watch(watching, w.Cluster(), wait)
		watchErr = cmp.Or(err, watchErr)
	}
	if err := w.apply(ctx, r.Change); err != nil {
		return w.undo(ctx, err, r)
	}
	r.applied = true
	if watchErr != nil {
		return w.undo(ctx, watchErr, r)
	}

	var renewed []*unstructured.Unstructured
	if !r.TakesAway || len(r.Drifted)+len(kubeobj.Renewed(previous, watcher.Objects)) > 0 {
		renewed = kubeobj.Renewed(w.proven(r, previous), watcher.Objects)
		err = watcher.Await(ctx, w.Report)
	}
	if err == nil {
		err = w.takeOver(ctx, &r, previous, watcher.Objects)
	}
	if err == nil {
		err = w.watchProbation(ctx, r, watcher, renewed)
	}
	if err == nil || Stays(err) {
		return err
	}
	r.pods = watcher.Pods()
	return w.undo(ctx, err, r)
}

// proven returns the previous revision's objects whose pods need no probation if they stay as they are.
func (w *Writer) proven(r Rollout, previous []*unstructured.Unstructured) []*unstructured.Unstructured {
	if !r.PreviousRuns || r.Repeats && w.kept != 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(previous), func(object *unstructured.Unstructured) bool {
		return slices.Contains(r.Drifted, kubeobj.Title(object))
	})
}

// takeOver gives a revision that is ready its routes, and records that it serves.
func (w *Writer) takeOver(ctx context.Context, r *Rollout, previous, next []*unstructured.Unstructured) error {
	if err := w.Store.SwitchRoutes(ctx, previous, next); err != nil {
		return explainRefusal(err)
	}
	if r.Confirm != nil {
		if err := r.Confirm(ctx); err != nil {
			r.harmful = fault.Is(err, fault.InUse)
			return err
		}
	}
	if err := w.replaceHead(w.Store.MarkVerified(ctx, w.History.Head())); err != nil {
		return Staying(fault.Explain(err).Advise("The new version runs. The next command on %s records that.", w.Release))
	}
	return nil
}

func (w *Writer) watchProbation(
	ctx context.Context, r Rollout, watcher *readiness.Watcher, renewed []*unstructured.Unstructured,
) error {
	if r.Serving == nil {
		r.Serving = func(context.Context) {}
	}
	if r.Probation <= 0 || len(renewed) == 0 {
		r.Serving(ctx)
		return nil
	}
	// The watch begins at once, so that a crash also ends a wait for the URL.
	probation, end := context.WithCancel(ctx)
	var watching progress.Step
	var timer sync.WaitGroup
	timer.Go(func() {
		defer end()
		r.Serving(probation)
		if probation.Err() == nil {
			watching = w.Report.Beginf("Watching it for %v", r.Probation)
			kube.Pause(probation, r.Probation)
		}
	})
	err := watcher.Hold(ctx, probation, renewed)
	end()
	timer.Wait()

	const stays = "The new version stays, though its probation was cut short."
	err = cmp.Or(err, context.Cause(ctx))
	switch {
	case err == nil:
		watching.Endf("It has run without a crash")
		return nil
	case fault.Is(err, fault.RolloutFailed):
		return err
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded): // what was asked for is running
		w.Report.Notef(stays)
		return nil
	default:
		return Staying(fault.Explain(err).Advise(stays))
	}
}

type staying struct{ error }

func (s staying) Unwrap() error { return s.error }

// Staying marks an error after which the new revision runs, and has not been undone.
func Staying(err error) error { return staying{err} }

// Stays reports whether an error is such a one.
func Stays(err error) bool {
	_, ok := errors.AsType[staying](err)
	return ok
}
