package bindings

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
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
