package systems

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Status describes each app and service of the manifest, and the apps that have left it.
func (m Manager) Status(ctx context.Context, options checkout.SystemOptions) ([]view.Part, error) {
	p, err := m.place(options)
	if err != nil {
		return nil, err
	}
	here := p.File.EnvironmentAt(p.apps.Cluster.Namespace, p.apps.Cluster.Context)
	if p.EnvironmentName == "" && here != "" {
		options.Environment = here
		return m.Status(ctx, options)
	}
	var existing []view.Part
	var index appstore.Index
	var group errgroup.Group
	group.Go(func() (err error) { existing, err = readParts(ctx, p.apps); return })
	group.Go(func() (err error) { index, err = appstore.ReadIndex(ctx, p.apps.Cluster, nil); return })
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var parts []view.Part
	add := func(kind, name string, left bool) {
		part := missingPart(kind, p.apps.Cluster.Namespace, name)
		if i := slices.IndexFunc(existing, func(e view.Part) bool { return e.Kind == kind && e.Meta.Name == name }); i >= 0 {
			part = existing[i]
		}
		part.Environment, part.Left = p.EnvironmentName, left
		parts = append(parts, part)
	}
	for _, app := range p.Apps {
		add("app", app.Name, false)
	}
	for _, name := range p.left(index) {
		add("app", name, true)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Services())) {
		add("service", name, false)
	}
	return parts, nil
}

func missingPart(kind, namespace, name string) view.Part {
	return view.Part{
		Meta: view.Meta{Name: name, Namespace: namespace}, Kind: kind, State: view.NotCreated, URLs: []string{},
	}
}

// readParts describes every app of the namespace, and then every service.
func readParts(ctx context.Context, m apps.Manager) ([]view.Part, error) {
	var allApps []view.App
	var allServices []view.Service
	var group errgroup.Group
	group.Go(func() (err error) {
		allApps, err = appstatus.Reader{Cluster: m.Cluster, Report: m.Report}.List(ctx)
		return err
	})
	group.Go(func() (err error) {
		allServices, err = services.Manager{Cluster: m.Cluster, Report: m.Report}.List(ctx)
		return err
	})
	err := group.Wait()
	var parts []view.Part
	for _, app := range allApps {
		parts = append(parts, view.AppPart(app))
	}
	for _, service := range allServices {
		parts = append(parts, view.ServicePart(service))
	}
	return parts, err
}
