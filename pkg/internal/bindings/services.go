package bindings

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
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
	return m.refreshApps(ctx, name, result)
}

// RotateService gives a service a new password, and then its apps.
func (m Manager) RotateService(ctx context.Context, name string) (services.Result, error) {
	result, err := m.services().Rotate(ctx, name)
	if err != nil {
		return result, err
	}
	result, err = m.refreshApps(ctx, name, result)
	if err != nil {
		return result, fault.Explain(err).
			Advise("The password is changed. An instance that has the old one cannot connect until it restarts.")
	}
	return result, nil
}

// refreshApps goes on after an app has failed: the others need the new details all the same.
func (m Manager) refreshApps(ctx context.Context, name string, result services.Result) (services.Result, error) {
	binding := appspec.BindingNames{Services: []string{name}}
	refreshes, err := m.forBoundApps(ctx, step.RefreshApp, binding)
	if err != nil {
		return result, err
	}
	var failures []error
	begun, err := m.run(ctx, refreshes, func(ctx context.Context, s step.Step) error {
		failures = append(failures, m.refresh(ctx, s.Name, binding, nil))
		return ctx.Err()
	})
	result.Steps = slices.Concat(result.Steps, begun)
	return result, cmp.Or(errors.Join(failures...), err)
}

// A ServiceDeletion says how to delete a service.
type ServiceDeletion struct {
	services.Removal
	Unbind bool
	// Confirm, if set, is asked before data is destroyed, and given the volumes and resources that hold it.
	Confirm func(holdings []string) error
	// Backup takes a last one, when no app is bound any more. Otherwise OfferBackup, if set, is asked after Confirm,
	// provided that the service can take one.
	Backup      bool
	OfferBackup func() (bool, error)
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
	if err := m.askBeforeDeleting(ctx, name, &deletion, planned.Holdings); err != nil {
		return nil, err
	}

	steps, err := m.planUnbinding(ctx, binding, deletion.Unbind) // again, as the answer may have taken long
	if err != nil {
		return nil, err
	}
	steps, err = m.run(ctx, steps, func(ctx context.Context, s step.Step) error { return m.unbind(ctx, s.Name, binding) })
	if err != nil {
		return steps, err
	}
	if deletion.Backup {
		_, taken, err := m.services().Backups(name).Take(ctx, view.BeforeDelete)
		steps = slices.Concat(steps, taken)
		if err != nil {
			return steps, fault.Explain(err).Advise("The service was not deleted.")
		}
	}
	deleted, err := m.services().Delete(ctx, name, deletion.Removal, planned.Holdings)
	if err == nil && deleted.KeepsBackups {
		m.Report.ForService(m.Cluster.Namespace, name).Notef("Its backups stay: kubectl epinio service backups %s", name)
	}
	return slices.Concat(steps, deleted.Steps), err
}

func (m Manager) askBeforeDeleting(ctx context.Context, name string, d *ServiceDeletion, holdings []string) error {
	if d.DeleteBackups && (d.Backup || d.KeepData) {
		return fault.Invalid.Errorf("deleting the backups goes with neither a last backup nor keeping the data")
	}
	if d.Backup {
		if err := m.services().Backups(name).CheckBackup(ctx); err != nil {
			return err
		}
	}
	if d.KeepData {
		return nil
	}
	if d.Confirm != nil {
		if err := d.Confirm(holdings); err != nil {
			return err
		}
	}
	var err error
	if d.OfferBackup != nil && !d.Backup && !d.DeleteBackups && m.services().Backups(name).CheckBackup(ctx) == nil {
		d.Backup, err = d.OfferBackup()
	}
	return err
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
