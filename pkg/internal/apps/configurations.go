package apps

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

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
	roster, err := m.readableRoster(ctx)
	if err != nil {
		return nil, err
	}
	described := []view.ConfigurationSet{}
	for _, c := range all {
		set := view.ConfigurationSet{Meta: view.Meta{Name: c.Name, Namespace: c.Namespace, CreatedAt: c.CreationTimestamp.UTC()}}
		details := c.Binding().Values()
		if !reveal {
			details = mask.All(details)
		}
		set.Configuration.User, set.Configuration.Type, set.Configuration.Details = c.Creator(), "custom", details
		set.Configuration.BoundApps = roster.boundTo(c.Namespace, Bindings{Configurations: []string{c.Name}})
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
	bound, err := m.boundTo(ctx, Bindings{Configurations: []string{name}})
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
