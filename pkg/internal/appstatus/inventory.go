package appstatus

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Inventory says what runs at which version. What a registry does not tell is left out, with a warning.
func (r Reader) Inventory(ctx context.Context) ([]view.Item, error) {
	index, err := appstore.ReadIndex(ctx, r.Cluster, r.Report)
	if err != nil {
		return nil, err
	}
	index = slices.DeleteFunc(index, func(app appstore.Entry) bool { return !app.Values.Deployed() })
	items := make([]view.Item, len(index))
	var group errgroup.Group
	group.SetLimit(8)
	for i, app := range index {
		group.Go(func() error {
			items[i] = r.inventoryItem(ctx, app)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	instances, err := services.Manager{Cluster: r.Cluster, Report: r.Report}.List(ctx)
	for _, service := range instances {
		if service.Release != "" {
			items = append(items, view.Item{
				Meta: service.Meta, Kind: "service", Images: view.List(service.Images),
				Chart: service.CatalogService, ChartVersion: service.ChartVersion,
			})
		}
	}
	return items, err
}

func (r Reader) inventoryItem(ctx context.Context, app appstore.Entry) view.Item {
	base, err := image.BaseOf(ctx, r.Cluster.In(app.Namespace), app.Values.RunningImage())
	if err != nil && !errors.Is(err, image.ErrNotBuilt) {
		r.Report.ForApp(app.Namespace, app.Name).
			Warnf("the base image of %s in %s is not known: %v", app.Name, app.Namespace, err)
	}
	record := app.Values.Record.Stable()
	images := slices.Compact([]string{app.Values.Epinio.ImageURL, app.Values.NewestImage()})
	return view.Item{
		Meta: view.Meta{Name: app.Name, Namespace: app.Namespace}, Kind: "app",
		Chart: record.Chart.Name, ChartVersion: record.Chart.Version, Images: images,
		Builder:    cmp.Or(record.Image.Builder.Name, string(record.Image.Engine)),
		Buildpacks: base.Buildpacks, Base: base.RunImage, NewerBase: base.Outdated,
	}
}

// SBOMs returns the bills of materials of the image that an app runs.
func (r Reader) SBOMs(ctx context.Context, name string) ([]image.SBOM, error) {
	app, err := appstore.LoadDeployed(ctx, r.Cluster, name)
	if err != nil {
		return nil, err
	}
	if app.Values.RunningImage().Engine != "" {
		return nil, fault.NotFound.
			Errorf("%s has no bill of materials: buildpacks write one, and a Dockerfile does not", name).
			Advise("Scan the image instead, with syft or trivy. To get it: kubectl epinio app export %s FOLDER", name)
	}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	content, err := registry.Open(ctx, r.Cluster, app.Values.RunningImage())
	if err != nil {
		return nil, err
	}
	sboms, err := image.SBOMs(content)
	if errors.Is(err, image.ErrNotBuilt) {
		return nil, fault.NotFound.Errorf("%s has no bill of materials: %w", name, err)
	}
	return sboms, err
}
