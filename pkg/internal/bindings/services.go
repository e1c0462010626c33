package bindings

import (
	"context"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A ServiceUpdate is an edit, and what is to follow it.
type ServiceUpdate struct {
	serviceplan.Edit
	Wait bool
	// Restart rolls the bound apps whose connection details have changed.
	Restart bool
}

// UpdateService changes a service's settings, and then sees to its apps.
func (m Manager) UpdateService(ctx context.Context, name string, update ServiceUpdate) (services.Result, error) {
	result, err := m.services().Update(ctx, name, update.Edit, update.Wait)
	if err != nil || !update.Restart {
		return result, err
	}
	binding := appspec.BindingNames{Services: []string{name}}
	refreshes, err := m.forBoundApps(ctx, step.RefreshApp, binding)
	if err != nil {
		return result, err
	}
	begun, err := m.run(ctx, refreshes, func(ctx context.Context, s step.Step) error {
		return m.refresh(ctx, s.Name, binding, nil)
	})
	result.Steps = slices.Concat(result.Steps, begun)
	return result, err
}

// A ServiceDeletion says how to delete a service.
type ServiceDeletion struct {
	services.Removal
	Unbind bool
	// Confirm, if set, is asked before data is destroyed, and given the volumes and resources that hold it.
	Confirm func(holdings []string) error
}

// DeleteService refuses first, then asks, and only then changes anything.
func (m Manager) DeleteService(ctx context.Context, name string, deletion ServiceDeletion) ([]step.Step, error) {
	planned, err := m.services().PlanDeletion(ctx, name, deletion.Removal)
	if err != nil {
		return nil, err
	}
	binding := appspec.BindingNames{Services: []string{name}}
	if _, err := m.planUnbinding(ctx, binding, deletion.Unbind); err != nil {
		return nil, err
	}
	if deletion.Confirm != nil && !deletion.KeepData {
		if err := deletion.Confirm(planned.Holdings); err != nil {
			return nil, err
		}
	}

	steps, err := m.planUnbinding(ctx, binding, deletion.Unbind) // again, as the answer may have taken long
	if err != nil {
		return nil, err
	}
	steps, err = m.run(ctx, steps, func(ctx context.Context, s step.Step) error { return m.unbind(ctx, s.Name, binding) })
	if err != nil {
		return steps, err
	}
	deleted, err := m.services().Delete(ctx, name, deletion.Removal, planned.Holdings)
	return slices.Concat(steps, deleted.Steps), err
}

// DescribeServices adds the apps that are bound, and masks what is secret unless told to reveal it.
func (m Manager) DescribeServices(ctx context.Context, reveal bool, all ...view.Service) ([]view.Service, error) {
	index, err := appstore.ReadIndex(ctx, m.Cluster, m.Report)
	described := slices.Clone(all)
	for i := range described {
		service := &described[i]
		service.BoundApps = index.BoundTo(service.Meta.Namespace, appspec.BindingNames{Services: []string{service.Meta.Name}})
		if !reveal {
			service.Details = mask.Details(service.Details)
			service.Settings = mask.Likely(service.Settings)
		}
	}
	return described, err
}
