package apps

import (
	"context"
	"errors"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Prune frees an app's space in the built-in registry. With keep above zero, it first deletes the revisions of all but
// that many of the images that served.
func (m Manager) Prune(ctx context.Context, name string, keep int) (Result, error) {
	s, err := m.survey(ctx, name, false)
	if err != nil {
		return Result{}, err
	}
	outcome, err := release.Run(ctx, s.release, s.survey.History, release.Change[pruning]{
		User: s.survey.User, Action: "prune", DryRun: m.DryRun,
		Plan: func(_ context.Context, state release.State) (pruning, error) {
			if !state.History.Exists() {
				return nil, s.release.NotFound()
			}
			if _, err := appstore.Values(state.History.Head()); err != nil {
				return nil, err
			}
			versions, err := appstore.Versions(state.History)
			if err != nil {
				return nil, err
			}
			return appplan.Pruning(name, versions, keep), nil
		},
	})
	result := Result{Effect: view.Pruned, Steps: outcome.Steps, Values: appspec.Values{Record: appspec.Record{Name: name}}}
	if m.DryRun {
		result.Effect, result.Preview = view.Planned, &view.Preview{Changes: []string{}}
	}
	return result, err
}

type pruning []step.Step

// Steps implements release.Plan.
func (p pruning) Steps() []step.Step { return p }

// CleanUp implements release.Plan. The steps have done that.
func (p pruning) CleanUp(context.Context, *release.Writer) {}

// Do implements release.Plan.
func (p pruning) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	switch s.Kind {
	case step.DeleteRevision:
		w.Report.Notef("Deleting revision %d of %s.", s.Revision, s.Name)
		return w.DeleteRevisions(ctx, []int{s.Revision})
	case step.PruneImages:
		return sweepWhenIdle(ctx, w)
	default:
		return s.Unsupported()
	}
}

// sweepWhenIdle waits a little for other builds. The pod of one that has just failed for lack of space takes a moment
// to end.
func sweepWhenIdle(ctx context.Context, w *release.Writer) error {
	for giveUp := time.Now().Add(20 * time.Second); ; kube.Pause(ctx, 2*time.Second) {
		err := sweep(ctx, w)
		if !errors.Is(err, registry.ErrBusy) {
			return err
		}
		if time.Now().After(giveUp) {
			return fault.InUse.Errorf("no space can be freed now: %w", err).Advise("Run the command again when that is done.")
		}
	}
}
