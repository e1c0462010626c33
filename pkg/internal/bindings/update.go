package bindings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// UpdateConfiguration edits a configuration, and with restart rolls its apps.
// If one of them fails with the new values, all go back to the old.
func (m Manager) UpdateConfiguration(
	ctx context.Context, name string, edit configuration.Edit, restart bool,
) ([]step.Step, error) {
	apply := func(current configuration.Data, _ configuration.Previous) (configuration.Data, error) {
		return edit.Apply(current)
	}
	return m.update(ctx, name, restart, apply)
}

// RollBackConfiguration is UpdateConfiguration with the values from before the last update.
func (m Manager) RollBackConfiguration(ctx context.Context, name string, restart bool) ([]step.Step, error) {
	m.Report = m.Report.Once()
	goBack := func(current configuration.Data, previous configuration.Previous) (configuration.Data, error) {
		if !previous.Exists {
			return nil, fault.NotFound.Errorf("%s has no earlier values to go back to", name).
				Advise("Set them: kubectl epinio configuration update %s --set KEY=VALUE", name)
		}
		if changed := configuration.ChangedKeys(current, previous.Data); len(changed) > 0 {
			m.Report.Notef("Changes: %s", strings.Join(changed, ", "))
		}
		return previous.Data, nil
	}
	return m.update(ctx, name, restart, goBack)
}

// An editor returns a configuration's new values.
type editor func(configuration.Data, configuration.Previous) (configuration.Data, error)

// An update is a decided change to a configuration.
type update struct {
	Manager
	found    configuration.Configuration
	previous configuration.Previous
	wanted   configuration.Data
	steps    []step.Step

	// locked is the connection that holds the configuration's lock.
	locked *kube.Cluster
	// old are the values to go back to, and older what was kept from before those.
	old   configuration.Data
	older configuration.Previous
	// bound is true if any app has to get the new values, now or at its next restart.
	bound bool
}

func (m Manager) update(ctx context.Context, name string, restart bool, edit editor) ([]step.Step, error) {
	u, err := m.planUpdate(ctx, name, restart, edit)
	if err != nil || m.DryRun {
		if len(u.steps) > 1 {
			m.Report.Notef("These apps would be restarted: %s", namesIn(u.steps[1:]))
		}
		return u.steps, err
	}
	user, err := m.Cluster.User(ctx)
	if err != nil {
		return nil, err
	}
	ctx, lock, err := m.Cluster.Lock(ctx, configuration.LockRequest(name, user), m.Report)
	if err != nil {
		return nil, err
	}
	defer lock.Release(ctx)
	u, err = m.planUpdate(ctx, name, restart, edit)
	if err != nil {
		return nil, err
	}
	u.locked = lock.Cluster
	return u.carryOut(ctx)
}

func (m Manager) planUpdate(ctx context.Context, name string, restart bool, edit editor) (u update, err error) {
	u.Manager = m
	u.found, err = configuration.Get(ctx, m.Cluster, name)
	if err == nil {
		u.previous, err = configuration.ReadPrevious(ctx, m.Cluster, name)
	}
	if err == nil {
		u.wanted, err = edit(u.found.Data, u.previous)
	}
	var refreshes []step.Step
	if err == nil {
		refreshes, err = m.forBoundApps(ctx, step.RefreshApp, u.binding())
	}
	u.bound = len(refreshes) > 0
	if !restart {
		refreshes = nil
	}
	if err == nil {
		u.steps = slices.Concat([]step.Step{step.WriteConfiguration.On(name)}, refreshes)
	}
	return u, err
}

func (u *update) binding() appspec.BindingNames {
	return appspec.BindingNames{Configurations: []string{u.found.Name}}
}

func (u *update) carryOut(ctx context.Context) ([]step.Step, error) {
	begun, err := step.Run(ctx, u.steps, func(ctx context.Context, s step.Step) error {
		if s.Kind == step.WriteConfiguration {
			return u.write(ctx)
		}
		// Pods that the app's undoing starts must find the old values. If that fails, undo tries again.
		return u.refresh(ctx, s.Name, u.binding(), func(ctx context.Context) { _ = u.restore(ctx) })
	})
	allRun := err == nil || release.Stays(err) && len(begun) == len(u.steps)
	switch {
	case allRun && len(begun) > 1 && u.previous.Unfinished:
		finishing, cancel := kube.CleanupContext(ctx)
		defer cancel()
		u.previous.Unfinished = false
		_ = u.found.SavePrevious(finishing, u.locked, u.previous) // the next update can tell from the apps
	case !allRun && len(begun) > 1:
		if release.Stays(err) { // that would hold for one app, and not for the update
			err = cmp.Or(context.Cause(ctx), err)
		}
		err = u.undo(ctx, begun[1:], err)
	case err == nil && u.bound && len(begun) == 1:
		u.Report.Notef("Its apps get the new values when they are next deployed or restarted.")
	}
	return begun, err
}

func (u *update) write(ctx context.Context) error {
	u.old = u.found.Data
	cutShort := u.previous.Unfinished && !u.appsHaveTheValues(ctx)
	if cutShort { // the present values have never been seen to work
		u.old = u.previous.Data
	}
	changed := len(configuration.ChangedKeys(u.found.Data, u.wanted)) > 0
	if changed && !cutShort {
		u.older = configuration.Previous{Data: u.previous.Data, Exists: u.previous.Exists}
		u.previous = configuration.Previous{Data: u.old, Exists: true, Unfinished: u.bound}
		if err := u.found.SavePrevious(ctx, u.locked, u.previous); err != nil {
			return fault.Explain(fmt.Errorf("keeping the old values of %s: %w", u.found.Name, err)).
				Advise("Nothing was changed.")
		}
	}
	if !changed {
		return nil
	}
	return configuration.Replace(ctx, u.locked, u.found.Name, u.wanted)
}

// appsHaveTheValues reports whether every app that is bound has served with the values as they are.
func (u *update) appsHaveTheValues(ctx context.Context) bool {
	bound, err := appstore.BoundTo(ctx, u.Cluster, u.binding())
	onlyLook := apps.Manager{Cluster: u.Cluster, DryRun: true}
	return err == nil && !slices.ContainsFunc(bound, func(app string) bool {
		result, err := onlyLook.Apply(ctx, app, appplan.Refresh(u.binding()))
		return err != nil || step.Contains(result.Steps, step.Deploy)
	})
}

func (u *update) restore(ctx context.Context) error {
	return kube.Retry(ctx, func(ctx context.Context) error {
		return configuration.Replace(ctx, u.locked, u.found.Name, u.old)
	})
}

// undo puts the old values back, rolls the apps that had got the new ones, and adds to the cause how things stand now.
func (u *update) undo(ctx context.Context, refreshes []step.Step, cause error) error {
	ctx, cancel := release.UndoContext(ctx)
	defer cancel()
	failure := fault.Explain(cause)
	u.Report.Notef("Not every app runs with the new values, so all go back to the old.")
	const wayOut = "To try that again: kubectl epinio configuration rollback %s"
	if err := u.restore(ctx); err != nil {
		return failure.Advise("Putting the configuration's old values back failed too: %v", err).Advise(wayOut, u.found.Name)
	}
	manager := u.apps()
	manager.Probation = new(time.Duration(0)) // those values have served
	var errs []error
	for _, s := range refreshes {
		if _, err := manager.Apply(ctx, s.Name, appplan.Refresh(u.binding())); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.Name, err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return failure.Advise("The configuration has its old values again, but not every app runs with them: %v", err).
			Advise(wayOut, u.found.Name)
	}
	if u.previous.Unfinished {
		_ = u.found.SavePrevious(ctx, u.locked, u.older) // they are the present ones
	}
	if dropped := configuration.ChangedKeys(u.found.Data, u.old); len(dropped) > 0 {
		failure = failure.Advise("An earlier update of %s, which its apps never ran with, is undone too.",
			strings.Join(dropped, ", "))
	}
	return failure.Advise("The configuration has its old values again.")
}
