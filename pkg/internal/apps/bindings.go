package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/app"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// bindings reads all that a spec is bound to, and names the services that have no details yet.
// On an error it still returns those that it could read.
func (m Manager) bindings(ctx context.Context, spec app.Spec) (_ []app.Binding, late []string, err error) {
	configurations, instances := make([]app.Binding, len(spec.Configurations)), make([]app.Binding, len(spec.Services))
	var group errgroup.Group
	for i, name := range spec.Configurations {
		group.Go(func() error {
			found, err := configuration.Get(ctx, m.Cluster, name)
			if err == nil {
				configurations[i] = found.Binding()
			}
			return err
		})
	}
	for i, name := range spec.Services {
		group.Go(func() (err error) {
			if instances[i], err = m.services().Binding(ctx, name); errors.Is(err, services.ErrNotYet) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	for i, name := range spec.Services {
		if instances[i].Name == "" {
			late = append(late, name)
		}
	}
	return slices.DeleteFunc(slices.Concat(configurations, instances), func(b app.Binding) bool { return b.Name == "" }), late, err
}

func (p *plan) findBindings(ctx context.Context) (err error) {
	spec := p.next.Spec
	spec.Services = app.Without(spec.Services, p.ordered...)
	var late []string
	if p.around.Bindings, late, err = p.manager.bindings(ctx, spec); err != nil {
		return err
	}
	// A service that the pods do not have yet has to be ready first, or they would crash on it.
	fresh := slices.DeleteFunc(slices.Clone(p.next.Spec.Services), func(name string) bool { return slices.Contains(p.running().Workload.Services, name) })
	p.awaited = app.Set(p.ordered, late, fresh)
	if clashes := app.Clashes(p.around.Bindings, p.next.Spec.Environment); len(clashes) > 0 {
		p.Report.Warnf("several bindings could give %s, so none does; use the variables that start with a binding's name (app env list)",
			strings.Join(clashes, " and "))
	}
	return nil
}

// BoundTo names the apps that use any of the bindings.
func (m Manager) BoundTo(ctx context.Context, b Bindings) ([]string, error) {
	roster, err := m.Roster(ctx)
	return roster.BoundTo(m.Cluster.Namespace, b), err
}

// Release makes sure that no app uses something that is about to be deleted: by refusing, or if asked by unbinding.
func (m Manager) Release(ctx context.Context, b Bindings, unbind bool) error {
	bound, err := m.BoundTo(ctx, b)
	if err != nil {
		return err
	}
	if len(bound) > 0 && !unbind {
		return fault.InUse.Errorf("%s is bound to %s", b, strings.Join(bound, ", ")).Advise("Unbind it first, or pass --unbind.")
	}
	for _, name := range bound {
		m.Report.Notef("Unbinding %s from %s", b, name)
		if _, err := m.Unbind(ctx, name, b); err != nil {
			return fmt.Errorf("unbinding %s: %w", name, err)
		}
	}
	return nil
}

// RefreshBound rolls the apps that use something that has changed. It returns those that it has rolled.
func (m Manager) RefreshBound(ctx context.Context, b Bindings) (rolled []string, err error) {
	bound, err := m.BoundTo(ctx, b)
	if err != nil {
		return nil, err
	}
	for _, name := range bound {
		m.Report.Notef("Updating %s, which is bound to %s", name, b)
		if _, err := m.Refresh(ctx, name, "update of "+b.String()); err != nil {
			return rolled, fmt.Errorf("updating %s: %w", name, err)
		}
		rolled = append(rolled, name)
	}
	return rolled, nil
}

// UpdateConfiguration edits a configuration and rolls its apps. If one of them fails with the new values, all go back to the old.
func (m Manager) UpdateConfiguration(ctx context.Context, name string, edit configuration.Edit, restart bool) error {
	if m.DryRun {
		return m.previewConfiguration(ctx, name, edit, restart)
	}
	undo, err := configuration.Update(ctx, m.Cluster, name, edit)
	if err != nil || !restart {
		return err
	}
	rolled, err := m.RefreshBound(ctx, Bindings{Configurations: []string{name}})
	if err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute) // the failure may be a timeout or an interrupt
	defer cancel()
	_, undoErr := configuration.Update(ctx, m.Cluster, name, undo)
	for _, app := range rolled {
		_, err := m.Refresh(ctx, app, "update of "+name)
		undoErr = errors.Join(undoErr, err)
	}
	if undoErr != nil {
		return fault.Explain(err).Advise("Putting the configuration's old values back failed too: %v", undoErr)
	}
	return fault.Explain(err).Advise("The configuration has its old values again.")
}

// DescribeConfigurations adds the apps that are bound, and masks the values unless told to reveal them.
func (m Manager) DescribeConfigurations(ctx context.Context, reveal bool, all ...configuration.Configuration) ([]view.ConfigurationSet, error) {
	roster, err := m.Roster(ctx)
	if err != nil {
		return nil, err
	}
	described := []view.ConfigurationSet{}
	for _, c := range all {
		set := view.ConfigurationSet{Meta: view.Meta{Name: c.Name, Namespace: c.Namespace, CreatedAt: c.CreationTimestamp.UTC()}}
		details := c.Binding().Values()
		if !reveal {
			details = view.Mask(details)
		}
		set.Configuration.User, set.Configuration.Type, set.Configuration.Details = c.Creator(), "custom", details
		set.Configuration.BoundApps = roster.BoundTo(c.Namespace, Bindings{Configurations: []string{c.Name}})
		described = append(described, set)
	}
	return described, nil
}

func (m Manager) previewConfiguration(ctx context.Context, name string, edit configuration.Edit, restart bool) error {
	found, err := configuration.Get(ctx, m.Cluster, name)
	if err != nil {
		return err
	}
	if _, err := edit.Apply(found.Data); err != nil {
		return err
	}
	bound, err := m.BoundTo(ctx, Bindings{Configurations: []string{name}})
	if restart && len(bound) > 0 {
		m.Report.Notef("These apps would be restarted: %s", strings.Join(bound, ", "))
	}
	return err
}

// DeleteConfiguration refuses while an app is bound, unless told to unbind.
func (m Manager) DeleteConfiguration(ctx context.Context, name string, unbind bool) error {
	found, err := configuration.Get(ctx, m.Cluster, name)
	if err != nil {
		return err
	}
	if err := m.Release(ctx, Bindings{Configurations: []string{name}}, unbind); err != nil || m.DryRun {
		return err
	}
	return found.Delete(ctx, m.Cluster)
}
