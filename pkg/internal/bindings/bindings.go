// Package bindings has the commands on configurations and services that also concern the apps that are bound to them.
package bindings

import (
	"context"
	"fmt"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// A Manager acts on one namespace.
type Manager apps.Manager

func (m Manager) apps() apps.Manager { return apps.Manager(m) }
func (m Manager) services() services.Manager {
	return services.Manager{Cluster: m.Cluster, Report: m.Report, DryRun: m.DryRun}
}

// run carries out steps, or in a dry run only returns them.
func (m Manager) run(
	ctx context.Context, steps []step.Step, do func(context.Context, step.Step) error,
) ([]step.Step, error) {
	if m.DryRun {
		return steps, nil
	}
	return step.Run(ctx, steps, do)
}

// forBoundApps returns one step for each app that uses a binding.
func (m Manager) forBoundApps(ctx context.Context, kind step.Kind, binding appspec.BindingNames) ([]step.Step, error) {
	bound, err := appstore.BoundTo(ctx, m.Cluster, binding)
	var steps []step.Step
	for _, name := range bound {
		steps = append(steps, kind.On(name))
	}
	return steps, err
}

// planUnbinding returns the steps that free something for deletion. Unless they are allowed, needing any is an error.
func (m Manager) planUnbinding(ctx context.Context, binding appspec.BindingNames, allowed bool) ([]step.Step, error) {
	steps, err := m.forBoundApps(ctx, step.UnbindApp, binding)
	if err != nil || allowed || len(steps) == 0 {
		return steps, err
	}
	return nil, fault.InUse.Errorf("%s is bound to %s", binding, namesIn(steps)).
		Advise("Unbind it first, or pass --unbind.")
}

func namesIn(steps []step.Step) string {
	var all []string
	for _, s := range steps {
		all = append(all, s.Name)
	}
	return strings.Join(all, ", ")
}

func (m Manager) unbind(ctx context.Context, app string, binding appspec.BindingNames) error {
	m.Report.ForApp(m.Cluster.Namespace, app).Notef("Unbinding %s from %s", binding, app)
	if _, err := m.apps().Apply(ctx, app, appplan.UnbindIfBound(binding)); err != nil {
		return fmt.Errorf("unbinding %s: %w", app, err)
	}
	return nil
}

func (m Manager) refresh(
	ctx context.Context, app string, binding appspec.BindingNames, beforeUndo func(context.Context),
) error {
	m.Report.ForApp(m.Cluster.Namespace, app).Notef("Updating %s, which is bound to %s", app, binding)
	change := apps.Change{Request: appplan.Refresh(binding), BeforeUndo: beforeUndo}
	if _, err := m.apps().Change(ctx, app, change); err != nil {
		return fmt.Errorf("updating %s: %w", app, err)
	}
	return nil
}
