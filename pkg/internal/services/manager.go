package services

import (
	"context"
	"maps"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// A Manager acts on the services of one namespace.
type Manager struct {
	Cluster *kube.Cluster
	Report  progress.Reporter
	// DryRun makes every change stop after its plan.
	DryRun bool
}

// An instance is one service as it is stored.
type instance struct {
	release.Release
	release.Survey
	stored helm.Content[stored]
}

func (m Manager) instance(name string) (*instance, error) {
	store := helm.Store{Cluster: m.Cluster, Kind: helm.Service, Name: names.ServiceRelease(name), Subject: name}
	// A server may well die once or twice while its peers start.
	return &instance{Release: release.Release{Store: store, Report: m.Report, Restarts: 2}}, names.Check("service", name)
}

// survey reads an instance, which need not exist, and all that decides a change to it.
func (m Manager) survey(ctx context.Context, name string) (*instance, error) {
	i, err := m.instance(name)
	if err != nil {
		return nil, err
	}
	needed := release.Permissions()
	if m.DryRun {
		needed = nil
	}
	if i.Survey, err = i.Release.Survey(ctx, needed); err != nil {
		return nil, err
	}
	return i, i.decode()
}

// load reads an instance that must exist.
func (m Manager) load(ctx context.Context, name string) (*instance, error) {
	i, err := m.instance(name)
	if err == nil {
		err = i.Load(ctx)
	}
	if err != nil {
		return nil, err
	}
	return i, i.decode()
}

func (i *instance) decode() (err error) {
	if i.stored = (helm.Content[stored]{}); i.Exists() {
		i.stored, err = read(i.Head())
	}
	return err
}

func (i *instance) record() Record { return i.stored.Values.Record }

// An Order asks for a new instance.
type Order struct {
	Name, Catalog string
	Settings      map[string]string
}

// An Edit changes an instance's settings. One that is unset goes back to its default.
type Edit struct {
	Set   map[string]string
	Unset []string
}

// A Result is what a change came to.
type Result struct {
	Changed bool
	// Diff is set in a dry run.
	Diff string
}

// Create installs an instance. Without wait it returns once everything is applied, and nothing is left for a client to do.
// Ordering the same again succeeds, so that a command that was cut short can be repeated.
func (m Manager) Create(ctx context.Context, order Order, wait bool) (Result, error) {
	return m.apply(ctx, order.Name, "service create", wait, func(i *instance) (*plan, error) { return m.planOrder(ctx, i, order) })
}

// Check reports what would keep an order from being created, and writes nothing.
func (m Manager) Check(ctx context.Context, order Order) error {
	i, err := m.survey(ctx, order.Name)
	if err == nil {
		_, err = m.planOrder(ctx, i, order)
	}
	return err
}

func (m Manager) planOrder(ctx context.Context, i *instance, order Order) (*plan, error) {
	offered, err := catalog.Offered(ctx, i.Cluster, i.Settings, i.Policy)
	if err != nil {
		return nil, err
	}
	entry, err := catalog.Services.Find(offered, order.Catalog)
	if err != nil {
		return nil, err
	}
	p, err := m.newPlan(ctx, i, &entry, order.Settings)
	if err != nil {
		return nil, err
	}
	if now := i.record(); i.Exists() && (now.Catalog != order.Catalog || i.Head().Outcome != helm.Failed && !maps.Equal(now.Settings, p.next.Settings)) {
		return nil, fault.InUse.Errorf("the service %s already exists", order.Name).Advise("Change it: kubectl epinio service update %s --set KEY=VALUE", order.Name)
	}
	return p, nil
}

// Update changes an instance's settings, and moves it to its catalog entry as that is now, if it is still offered.
func (m Manager) Update(ctx context.Context, name string, edit Edit, wait bool) (Result, error) {
	return m.apply(ctx, name, "service update", wait, func(i *instance) (*plan, error) {
		if !i.Exists() {
			return nil, i.NotFound()
		}
		offered, err := catalog.Offered(ctx, i.Cluster, i.Settings, i.Policy)
		if err != nil {
			return nil, err
		}
		var current *catalog.Entry[catalog.Service]
		declared := i.record().Entry.Settings
		if entry, err := catalog.Services.Find(offered, i.record().Catalog); err == nil {
			current, declared = &entry, entry.Spec.Settings
		}
		settings := map[string]string{}
		maps.Copy(settings, i.record().Settings)
		for _, key := range edit.Unset {
			if setting, _ := declared.Find(key); setting.Immutable {
				return nil, fault.Invalid.Errorf("setting %s cannot change after creation; it is %s", key, mask.Quote(key, settings[key]))
			}
			delete(settings, key)
		}
		maps.Copy(settings, edit.Set)
		return m.newPlan(ctx, i, current, settings)
	})
}
