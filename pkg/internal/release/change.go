package release

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// A Plan is a change that has been decided.
type Plan interface {
	// Steps is empty if there is nothing to do.
	Steps() []step.Step
	// Do carries out one of the steps.
	Do(context.Context, *Writer, step.Step) error
	// CleanUp removes what nothing refers to any more, whether or not the steps succeeded. It cannot fail:
	// what it misses goes the next time.
	CleanUp(context.Context, *Writer)
}

// State is what a Plan is made from.
type State struct {
	// Cluster is the connection to gather with. Under the lock it is the Writer's.
	Cluster *kube.Cluster
	History helm.History
	// Repair has the steps that have just settled the history, or in a dry run would have.
	Repair []step.Step
}

// A Change is one command's wish for a release.
type Change[P Plan] struct {
	// User and Action tell others who holds the lock, and why.
	User, Action string
	// Plan gathers facts and decides. It is called again if the release changes before the lock is taken.
	Plan func(context.Context, State) (P, error)
	// Skips, if set, tells a plan whose request does not concern this release. Such a change does not wait for the
	// lock, and repairs nothing, unless it would be refused without the repair.
	Skips func(P) bool

	DryRun bool
	// AlwaysReplan is for a plan that rests on more than the release, so that only one made under the lock will do.
	AlwaysReplan bool
	// NoRepair is for a deletion or a comparison, which have no use for a settled release.
	NoRepair bool
	// NoWait is for a comparison, which looks at the release as it is even while someone changes it.
	NoWait bool
	// Doing and Done, if set, are reported before and after the steps as a whole.
	Doing, Done string
}

// An Outcome is what a change came to.
type Outcome[P Plan] struct {
	Plan P
	// Steps are those that were begun, or in a dry run would be, starting with any repair.
	Steps []step.Step
	// History is the release's at the end. In a dry run it is the one that the plan was made from.
	History helm.History
}

// Run is the one path by which a release changes: plan, lock, repair, plan again if need be, and carry out.
// Planning comes first so that bad input is refused, and a change that changes nothing ends, without any write.
func Run[P Plan](ctx context.Context, r Release, history helm.History, c Change[P]) (Outcome[P], error) {
	planned, err := Prepare(ctx, r, history, c)
	if err != nil {
		return planned.First, err
	}
	return planned.Run(ctx)
}

// Planned is a change that has passed the first half of Run, and has written nothing.
type Planned[P Plan] struct {
	Release Release
	// First has the plan, which is made again if the release changes before the lock is taken.
	First Outcome[P]

	history helm.History
	change  Change[P]
	// waited means that the plan was made after waiting for whoever was at work.
	waited bool
}

// Prepare is the first half of Run, for changes to several releases that must all be sound before one begins.
func Prepare[P Plan](ctx context.Context, r Release, history helm.History, c Change[P]) (Planned[P], error) {
	p := Planned[P]{Release: r, history: history, change: c}
	r, err := r.Owned(history) // gathering may start a probe
	if err := cmp.Or(err, r.CheckChangeable(history)); err != nil {
		return p, err
	}
	p.First, err = c.plan(ctx, State{Cluster: r.Store.Cluster, History: history})
	if err != nil && ctx.Err() == nil && c.repairs(history) {
		// The refusal may rest on a revision that is going to be undone, such as a killed attempt at the same change.
		p.First, err = c.planAfterRepair(ctx, r)
		p.waited = true
	}
	if err != nil && !c.DryRun {
		p.First = Outcome[P]{}
	}
	return p, err
}

// Run is the second half of the package's Run.
func (p Planned[P]) Run(ctx context.Context) (Outcome[P], error) {
	c, first := p.change, p.First
	r, err := p.Release.Owned(p.history)
	switch {
	case err != nil:
		return Outcome[P]{}, err
	case c.DryRun && p.waited, c.Skips != nil && c.Skips(first.Plan) && len(first.Steps) == 0:
		return first, nil
	case c.DryRun || len(first.Steps) == 0 && !c.AlwaysReplan:
		// What was read counts only if nobody is at work. A deletion, for one, shows in the history only at its end.
		if c.NoWait || !c.repairs(p.history) && !r.HasLease(ctx) {
			return first, nil
		}
		if c.DryRun {
			return c.planAfterRepair(ctx, r)
		}
	}
	var outcome Outcome[P]
	err = r.withLock(ctx, c.User, c.Action, func(ctx context.Context, w *Writer) (err error) {
		if err := r.checkOwner(p.history, w.History); err != nil {
			return err
		}
		outcome, err = c.carryOut(ctx, w, first)
		return err
	})
	return outcome, err
}

func (c Change[P]) repairs(history helm.History) bool {
	return !c.NoRepair && history.Infos().NeedsRepair()
}

func (c Change[P]) plan(ctx context.Context, state State) (Outcome[P], error) {
	plan, err := c.Plan(ctx, state)
	if err != nil {
		return Outcome[P]{Steps: state.Repair}, err
	}
	return Outcome[P]{Plan: plan, Steps: slices.Concat(state.Repair, plan.Steps()), History: state.History}, nil
}

// planAfterRepair is a dry run's stand-in for the lock and the repair. The unfinished revision's client may still be
// at work, so it waits as a real run would. Then it decides the same repair, and imagines the result.
func (c Change[P]) planAfterRepair(ctx context.Context, r Release) (Outcome[P], error) {
	cluster := r.Store.Cluster
	err := cluster.AwaitTurn(ctx, r.LockRequest(c.User, c.Action), r.Report)
	if err != nil && !apierrors.IsForbidden(err) { // a dry run needs no rights to Leases
		return Outcome[P]{}, err
	}
	history, err := r.Store.History(ctx)
	if err != nil {
		return Outcome[P]{}, err
	}
	if err := r.CheckChangeable(history); err != nil {
		return Outcome[P]{}, err
	}
	var repair []step.Step
	if c.repairs(history) {
		repair, err = r.planRepair(ctx, history)
		if err != nil {
			return Outcome[P]{}, err
		}
	}
	return c.plan(ctx, State{Cluster: cluster, History: historyAfter(history, repair), Repair: repair})
}

func (c Change[P]) carryOut(ctx context.Context, w *Writer, first Outcome[P]) (Outcome[P], error) {
	if err := w.CheckChangeable(w.History); err != nil { // a newer plugin may have had the lock before us
		return Outcome[P]{}, err
	}
	var repair []step.Step
	var err error
	if c.repairs(w.History) {
		repair, err = w.repair(ctx)
		if err != nil {
			return Outcome[P]{Steps: repair}, err
		}
	}
	outcome := first
	if c.AlwaysReplan || w.waited || len(repair) > 0 || !w.History.Head().Same(first.History.Head()) {
		outcome, err = c.plan(ctx, State{Cluster: w.Cluster(), History: w.History, Repair: repair})
		if err != nil {
			return outcome, err
		}
	}

	begun, err := c.takeSteps(ctx, w, outcome.Plan)
	outcome.Plan.CleanUp(ctx, w)
	return Outcome[P]{Plan: outcome.Plan, Steps: slices.Concat(repair, begun), History: w.History}, err
}

func (c Change[P]) takeSteps(ctx context.Context, w *Writer, plan P) ([]step.Step, error) {
	var whole progress.Step // the zero value reports nothing
	if c.Doing != "" {
		whole = w.Report.Beginf("%s", c.Doing)
	}
	begun, err := step.Run(ctx, plan.Steps(), func(ctx context.Context, s step.Step) error { return plan.Do(ctx, w, s) })
	if err == nil {
		whole.Endf("%s", c.Done)
	}
	return begun, err
}
