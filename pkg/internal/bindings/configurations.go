package bindings

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// CreateConfiguration makes a configuration that no app is bound to yet.
func (m Manager) CreateConfiguration(ctx context.Context, name string, data configuration.Data) ([]step.Step, error) {
	if err := configuration.CheckNew(ctx, m.Cluster, name, data); err != nil {
		return nil, err
	}
	return m.run(ctx, []step.Step{step.WriteConfiguration.On(name)}, func(ctx context.Context, _ step.Step) error {
		return configuration.Create(ctx, m.Cluster, name, data)
	})
}

// UpdateConfiguration edits a configuration, and with restart rolls its apps.
// If one of them fails with the new values, all go back to the old.
func (m Manager) UpdateConfiguration(
	ctx context.Context, name string, edit configuration.Edit, restart bool,
) ([]step.Step, error) {
	found, err := configuration.Get(ctx, m.Cluster, name)
	if err != nil {
		return nil, err
	}
	if _, err := edit.Apply(found.Data); err != nil {
		return nil, err
	}
	binding := appspec.BindingNames{Configurations: []string{name}}
	var refreshes []step.Step
	if restart {
		refreshes, err = m.forBoundApps(ctx, step.RefreshApp, binding)
		if err != nil {
			return nil, err
		}
	}
	if m.DryRun && len(refreshes) > 0 {
		m.Report.Notef("These apps would be restarted: %s", namesIn(refreshes))
	}

	var undo configuration.Edit
	steps := slices.Concat([]step.Step{step.WriteConfiguration.On(name)}, refreshes)
	begun, err := m.run(ctx, steps, func(ctx context.Context, s step.Step) (err error) {
		if s.Kind == step.RefreshApp {
			return m.refresh(ctx, s.Name, binding)
		}
		undo, err = configuration.Update(ctx, m.Cluster, name, edit)
		return err
	})
	if err != nil && step.Contains(begun, step.RefreshApp) {
		rolled := begun[1 : len(begun)-1] // the app that failed has undone its own change
		err = m.restoreConfiguration(ctx, name, undo, rolled, err)
	}
	return begun, err
}

// restoreConfiguration puts the old values back, and adds to the cause how things stand now.
func (m Manager) restoreConfiguration(
	ctx context.Context, name string, undo configuration.Edit, rolled []step.Step, cause error,
) error {
	// The cause may be a timeout or an interrupt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_, err := configuration.Update(ctx, m.Cluster, name, undo)
	for _, app := range rolled {
		_, refreshErr := m.apps().Apply(ctx, app.Name, appplan.Refresh("update of "+name))
		err = errors.Join(err, refreshErr)
	}
	if err != nil {
		return fault.Explain(cause).Advise("Putting the configuration's old values back failed too: %v", err)
	}
	return fault.Explain(cause).Advise("The configuration has its old values again.")
}

// DeleteConfiguration refuses while an app is bound, unless told to unbind.
func (m Manager) DeleteConfiguration(ctx context.Context, name string, unbind bool) ([]step.Step, error) {
	found, err := configuration.Get(ctx, m.Cluster, name)
	if err != nil {
		return nil, err
	}
	binding := appspec.BindingNames{Configurations: []string{name}}
	steps, err := m.planUnbinding(ctx, binding, unbind)
	if err != nil {
		return nil, err
	}
	return m.run(ctx, append(steps, step.DeleteConfiguration.On(name)), func(ctx context.Context, s step.Step) error {
		if s.Kind == step.UnbindApp {
			return m.unbind(ctx, s.Name, binding)
		}
		return found.Delete(ctx, m.Cluster)
	})
}

// DescribeConfigurations adds the apps that are bound, and masks the values unless told to reveal them.
func (m Manager) DescribeConfigurations(
	ctx context.Context, reveal bool, all ...configuration.Configuration,
) ([]view.ConfigurationSet, error) {
	index, err := appstore.ReadIndex(ctx, m.Cluster, m.Report)
	if err != nil {
		return nil, err
	}
	described := []view.ConfigurationSet{}
	for _, c := range all {
		set := view.ConfigurationSet{
			Meta: view.Meta{Name: c.Name, Namespace: c.Namespace, CreatedAt: c.CreationTimestamp.UTC()},
		}
		content := &set.Configuration
		content.User = c.Creator()
		content.Type = "custom"
		content.Details = c.Binding().Values()
		content.BoundApps = index.BoundTo(c.Namespace, appspec.BindingNames{Configurations: []string{c.Name}})
		if !reveal {
			content.Details = mask.All(content.Details)
		}
		described = append(described, set)
	}
	return described, nil
}
