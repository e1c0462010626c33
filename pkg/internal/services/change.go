package services

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// An Order asks for a new instance.
type Order = serviceplan.Order

// A Result is what a change came to.
type Result struct {
	// Steps are those that were taken, or in a dry run would be.
	Steps []step.Step
	// Diff is set in a dry run.
	Diff string
}

// Changed reports whether the service got, or would get, a new revision.
func (r Result) Changed() bool {
	return step.Contains(r.Steps, step.Apply) || step.Contains(r.Steps, step.Deploy)
}

// A request is an order, an edit or a rotation.
type request struct {
	// Exactly one of these is set.
	order  *Order
	edit   *serviceplan.Edit
	rotate bool

	action string
	wait   bool
}

// Create installs an instance. Without wait it returns once everything is applied, and nothing is left for a client
// to do. Ordering the same again succeeds, so that a command that was cut short can be repeated.
func (m Manager) Create(ctx context.Context, order Order, wait bool) (Result, error) {
	return m.change(ctx, order.Name, request{order: &order, action: "service create", wait: wait})
}

// Update changes an instance's settings, and moves it to its catalog entry as that is now, if it is still offered.
func (m Manager) Update(ctx context.Context, name string, edit serviceplan.Edit, wait bool) (Result, error) {
	return m.change(ctx, name, request{edit: &edit, action: "service update", wait: wait})
}

// Rotate gives an instance new passwords, and changes nothing else. Bound apps are the caller's to restart.
func (m Manager) Rotate(ctx context.Context, name string) (Result, error) {
	return m.change(ctx, name, request{rotate: true, action: "service rotate", wait: true})
}

// Check reports what would keep an order from being created, and writes nothing.
func (m Manager) Check(ctx context.Context, order Order) error {
	r, survey, err := m.survey(ctx, order.Name)
	if err != nil {
		return err
	}
	_, err = m.plan(ctx, r, survey, request{order: &order}, nil)
	return err
}

func (m Manager) change(ctx context.Context, name string, request request) (Result, error) {
	r, survey, err := m.survey(ctx, name)
	if err != nil {
		return Result{}, err
	}
	r.Report = r.Report.Once() // it is planned twice
	outcome, err := release.Run(ctx, r, survey.History, release.Change[plan]{
		User: survey.User, Action: request.action, DryRun: m.DryRun,
		AlwaysReplan: true, // the passwords are stored outside the release
		Plan: func(ctx context.Context, state release.State) (plan, error) {
			survey.History = state.History
			return m.plan(ctx, r, survey, request, state.Repair)
		},
	})
	result := Result{Steps: outcome.Steps}
	if m.DryRun {
		result.Diff = outcome.Plan.diff
	}
	return result, err
}
