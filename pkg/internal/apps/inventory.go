package apps

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Inventory says what runs at which version. What a registry does not tell is left out, with a warning.
func (m Manager) Inventory(ctx context.Context) ([]view.Item, error) {
	roster, err := m.readableRoster(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(roster, func(_ id, values appspec.Values) bool { return !values.Deployed() })
	items := make([]view.Item, len(roster))
	var group errgroup.Group
	group.SetLimit(8)
	for n, key := range slices.SortedFunc(maps.Keys(roster), id.compare) {
		values := roster[key]
		record := values.Record
		items[n] = view.Item{
			Meta: view.Meta{Name: key.name, Namespace: key.namespace}, Kind: "app", Chart: record.Chart.Name, ChartVersion: record.Chart.Version,
			Images: []string{values.Epinio.ImageURL}, Builder: record.Image.Builder.Name,
		}
		group.Go(func() error {
			there := Manager{Cluster: m.Cluster.In(key.namespace)}
			if err := there.addProvenance(ctx, &items[n], values.RunningImage()); err != nil && !errors.Is(err, image.ErrNotBuilt) {
				m.Report.Warnf("the base image of %s in %s is not known: %v", key.name, key.namespace, err)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	instances, err := m.services().List(ctx)
	for _, service := range instances {
		if service.Release != "" {
			items = append(items, view.Item{
				Meta: service.Meta, Kind: "service", Chart: service.CatalogService, ChartVersion: service.ChartVersion, Images: view.List(service.Images),
			})
		}
	}
	return items, err
}

func (m Manager) addProvenance(ctx context.Context, item *view.Item, running appspec.Image) error {
	if !running.Launcher {
		return image.ErrNotBuilt
	}
	ctx, closeTunnel := context.WithTimeout(ctx, 30*time.Second)
	defer closeTunnel()
	content, err := m.OpenImage(ctx, running)
	if err != nil {
		return err
	}
	provenance, err := image.ProvenanceOf(content)
	if err != nil {
		return err
	}
	for _, buildpack := range provenance.Buildpacks {
		item.Buildpacks = append(item.Buildpacks, buildpack.Key+"@"+buildpack.Version)
	}
	if item.Base = provenance.RunImage.Reference; running.Builder.OwnRunImage == "" {
		return nil
	}
	platform, err := settings.Load(ctx, m.Cluster, nil)
	if err != nil {
		return err
	}
	newest := appspec.Image{Reference: image.Inspector{Settings: platform}.RunImage(running.Builder.OwnRunImage), Architecture: running.Architecture, PullSecret: running.PullSecret}
	base, err := m.OpenImage(ctx, newest)
	if err != nil {
		return err
	}
	current, err := provenance.IsOn(base)
	if err == nil {
		item.NewerBase = new(!current)
	}
	return err
}

// SBOMs returns the bills of materials of the image that an app runs.
func (m Manager) SBOMs(ctx context.Context, name string) ([]image.SBOM, error) {
	s, err := m.load(ctx, name)
	if err != nil {
		return nil, err
	}
	if !s.running().Deployed() {
		return nil, notDeployed(name)
	}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	content, err := m.OpenImage(ctx, s.stored.Values.RunningImage())
	if err != nil {
		return nil, err
	}
	sboms, err := image.SBOMs(content)
	if errors.Is(err, image.ErrNotBuilt) {
		return nil, fault.NotFound.Errorf("%s has no bill of materials: %w", name, err)
	}
	return sboms, err
}
