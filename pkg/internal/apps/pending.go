package apps

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Team has a say in the steps that concern other apps, which are being changed at the same time.
type Team interface {
	CreateService(context.Context, services.Order) error
	// MakeImage is given the connection that holds the app's lock.
	MakeImage(context.Context, *kube.Cluster, build.Work) (appspec.Image, error)
	// AwaitTurn returns when the app's new code may run.
	AwaitTurn(context.Context) error
}

// alone is the Team of one app.
type alone struct{ app surveyed }

func (a alone) CreateService(ctx context.Context, order services.Order) error {
	a.app.report.Notef("Creating the service %s (%s)", order.Name, order.Catalog)
	_, err := a.app.services().Create(ctx, order, false)
	return err
}

func (alone) MakeImage(ctx context.Context, cluster *kube.Cluster, work build.Work) (appspec.Image, error) {
	return work.Make(ctx, cluster)
}

func (alone) AwaitTurn(context.Context) error { return nil }

// A Pending change has been checked and planned, and has written nothing.
type Pending struct {
	dryRun  bool
	planned release.Planned[*execution]
}

// Prepare is the first half of Change.
func (m Manager) Prepare(ctx context.Context, name string, change Change) (Pending, error) {
	s, err := m.survey(ctx, name, change.Image != nil)
	if err != nil {
		return Pending{}, err
	}
	return s.prepare(ctx, change)
}

func (s surveyed) prepare(ctx context.Context, change Change) (Pending, error) {
	change.Request.Message = s.message
	change.Request.NewConfigurations = slices.Sorted(maps.Keys(change.Configurations))
	s.report = s.report.Once() // a change may have to be planned twice
	if change.Team == nil {
		change.Team = alone{s}
	}
	planned, err := release.Prepare(ctx, s.release, s.survey.History, release.Change[*execution]{
		User: s.survey.User, Action: change.Request.Action, DryRun: s.dryRun,
		NoRepair: change.onlyCompares, NoWait: change.onlyCompares,
		Skips: func(e *execution) bool { return e.plan.Skipped },
		Plan:  func(ctx context.Context, state release.State) (*execution, error) { return s.plan(ctx, state, change) },
	})
	return Pending{s.dryRun, planned}, err
}

// Plan is the one that the change will follow, unless someone else changes the app first.
func (p Pending) Plan() appplan.Plan { return p.planned.First.Plan.plan }

// Probation is how long a new version will be watched.
func (p Pending) Probation() time.Duration { return p.planned.First.Plan.probation() }

// BuildInputs is the digest of all that decides the app's build. It is empty for an app that is not built.
func (p Pending) BuildInputs() string { return p.planned.First.Plan.image.Inputs }

// Run is the second half of Change. The owner, if there is one, is the Job of the preview that a new app belongs to.
func (p Pending) Run(ctx context.Context, ownerIfNew *metav1.OwnerReference) (Result, error) {
	p.planned.Release.OwnerIfNew = ownerIfNew
	outcome, err := p.planned.Run(ctx)
	if err == nil || fault.Is(err, fault.BuildFailed) || fault.Is(err, fault.RolloutFailed) { // a fix is to come
		defer p.keepWarm(ctx, outcome)
	}
	if err != nil {
		return Result{Steps: outcome.Steps}, err
	}

	e := outcome.Plan
	result := Result{Effect: e.effect, Steps: outcome.Steps, Values: appspec.Values{Record: e.plan.Record()}}
	switch {
	case p.dryRun:
		result.Effect = view.Planned
		result.Preview, err = e.describeDryRun(ctx, outcome.History)
		return result, err
	case e.change.Request.Mode == appplan.BuildOnly: // whose image may not be stored
		return result, nil
	}
	result.Values, err = appstore.Values(outcome.History.Own())
	if err != nil {
		return result, err
	}
	if e.effect != view.Deployed {
		e.announce(ctx, outcome.History.Head(), result.Values)
	}
	result.URLs = appspec.Without(e.urls(result.Values), e.deadURLs...)
	result.Moved = e.moved(result.Values)
	return result, e.urlFailure
}

// keepWarm is no step, as it changes nothing about the app and never fails a command.
func (p Pending) keepWarm(ctx context.Context, outcome release.Outcome[*execution]) {
	if p.dryRun || !outcome.History.Exists() || outcome.Plan.image.KeepWarm == nil {
		return
	}
	values, valuesErr := appstore.Values(outcome.History.Own())
	owned, err := p.planned.Release.Owned(outcome.History)
	if err == nil && valuesErr == nil {
		outcome.Plan.image.KeepWarm(ctx, owned.Store.Cluster, values.Record.Image)
	}
}
