package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// bindings reads all that a spec is bound to, and names the services that have no details yet.
// On an error it still returns those that it could read.
func (m Manager) bindings(ctx context.Context, spec appspec.Spec) (_ []appspec.Binding, late []string, err error) {
	configurations, instances := make([]appspec.Binding, len(spec.Configurations)), make([]appspec.Binding, len(spec.Services))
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
	return slices.DeleteFunc(slices.Concat(configurations, instances), func(b appspec.Binding) bool { return b.Name == "" }), late, err
}

func (p *plan) findBindings(ctx context.Context) (err error) {
	spec := p.next.Spec
	spec.Services = appspec.Without(spec.Services, p.ordered...)
	var late []string
	if p.around.Bindings, late, err = p.manager.bindings(ctx, spec); fault.Is(err, fault.NotFound) && p.unchangedBindings() {
		return fault.Explain(fmt.Errorf("%s is bound to something that is gone: %w", p.Subject, err)).
			Advise("Create it again, or drop it: kubectl epinio service unbind (or configuration unbind) NAME %s", p.Subject)
	} else if err != nil {
		return err
	}
	// A service that the pods do not have yet has to be ready first, or they would crash on it.
	fresh := slices.DeleteFunc(slices.Clone(p.next.Spec.Services), func(name string) bool { return slices.Contains(p.running().Workload.Services, name) })
	p.awaited = appspec.Set(p.ordered, late, fresh)
	if clashes := appspec.Clashes(p.around.Bindings, p.next.Spec.Environment); len(clashes) > 0 {
		p.Report.Warnf("several bindings could give %s, so none does; use the variables that start with a binding's name (app env list)",
			strings.Join(clashes, " and "))
	}
	return nil
}

func (p *plan) unchangedBindings() bool {
	now, then := p.next.Spec, p.record().Spec
	return slices.Equal(now.Configurations, then.Configurations) && slices.Equal(now.Services, then.Services)
}

// Release makes sure that no app uses something that is about to be deleted: by refusing, or if asked by unbinding.
func (m Manager) Release(ctx context.Context, b Bindings, unbind bool) error {
	bound, err := m.boundTo(ctx, b)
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
	bound, err := m.boundTo(ctx, b)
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
