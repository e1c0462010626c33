package apps

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (m Manager) services() services.Manager {
	return services.Manager{Cluster: m.Cluster, Report: m.Report, DryRun: m.DryRun}
}

// needServices binds the services that a manifest names, and plans to create those that it declares and that are missing.
// A push never changes, unbinds or deletes one.
func (p *plan) needServices(ctx context.Context, file manifest.Manifest) error {
	for _, name := range appspec.Set(file.Configuration.Services, slices.Collect(maps.Keys(file.Services))) {
		declared, isDeclared := file.Services[name]
		existing, err := p.manager.services().Record(ctx, name)
		switch missing := fault.Is(err, fault.NotFound); {
		case missing && isDeclared:
			err = p.order(ctx, services.Order{Name: name, Catalog: declared.Catalog, Settings: declared.Settings})
		case missing:
			p.Report.Warnf("the manifest lists the service %s, which does not exist, so it is not bound; to have it created, declare it under the top-level key services", name)
			continue
		case err == nil && isDeclared:
			err = p.compareService(existing, declared)
		}
		if err != nil {
			return fmt.Errorf("service %s: %w", name, err)
		}
		p.next.Spec.Services = appspec.Set(p.next.Spec.Services, []string{name})
	}
	return nil
}

func (p *plan) order(ctx context.Context, order services.Order) error {
	p.ordered = append(p.ordered, order.Name)
	p.steps = append(p.steps, func(ctx context.Context) error {
		p.Report.Notef("Creating the service %s (%s)", order.Name, order.Catalog)
		_, err := p.manager.services().Create(ctx, order, false)
		return err
	})
	return p.manager.services().Check(ctx, order)
}

func (p *plan) compareService(existing services.Record, declared manifest.Service) error {
	if existing.Catalog != declared.Catalog {
		return fault.InUse.Errorf("it is a %s, and the manifest asks for a %s", existing.Catalog, declared.Catalog).Advise("Give the new one another name.")
	}
	for _, key := range slices.Sorted(maps.Keys(declared.Settings)) {
		if declared.Settings[key] != existing.Settings[key] {
			p.Report.Warnf("the setting %s of the service %s is not as the manifest says, and a push does not change it; use 'service update'", key, existing.Name)
		}
	}
	return nil
}

func (p *plan) awaitServices(ctx context.Context) error {
	for _, name := range p.awaited {
		if err := p.manager.services().Await(ctx, name); err != nil {
			return err
		}
	}
	p.ordered = nil
	return p.findBindings(ctx)
}

// DescribeServices adds the apps that are bound, and masks what is secret unless told to reveal it.
func (m Manager) DescribeServices(ctx context.Context, reveal bool, all ...view.Service) ([]view.Service, error) {
	roster, err := m.readableRoster(ctx)
	for i, service := range all {
		if !reveal {
			all[i].Details, all[i].Settings = mask.Details(service.Details), mask.Likely(service.Settings)
		}
		all[i].BoundApps = roster.boundTo(service.Meta.Namespace, Bindings{Services: []string{service.Meta.Name}})
	}
	return all, err
}
