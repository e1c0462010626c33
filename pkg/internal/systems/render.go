package systems

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/export"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// Diff compares the live objects of each app with the manifest. What only one side has gets a line.
func (m Manager) Diff(ctx context.Context, options checkout.SystemOptions) (string, error) {
	p, err := m.place(options)
	if err == nil {
		err = p.checkOverlay()
	}
	if err != nil {
		return "", err
	}
	targets, left, err := p.expand(ctx)
	if err != nil {
		return "", err
	}
	existingApps, appsErr := helm.Subjects(ctx, p.apps.Cluster, helm.App)
	existingServices, servicesErr := helm.Subjects(ctx, p.apps.Cluster, helm.Service)
	if err := cmp.Or(appsErr, servicesErr); err != nil {
		return "", err
	}
	diffs := make([]string, len(p.Selected))
	err = forEach(p.Selected, func(i int, key string) (err error) {
		target := targets[key]
		if !slices.Contains(existingApps, target.Name) {
			diffs[i] = fmt.Sprintf("Only in the manifest: the app %s\n", target.Name)
			return nil
		}
		diffs[i], err = p.apps.Compare(ctx, target.Name, &target.Change)
		return p.about(key, err)
	})
	var missing []string
	for _, target := range targets {
		missing = appspec.Set(missing, appspec.Without(slices.Collect(maps.Keys(target.Services)), existingServices...))
	}
	for _, service := range missing {
		diffs = append(diffs, fmt.Sprintf("Only in the manifest: the service %s\n", service))
	}
	if len(options.Only) == 0 {
		for _, app := range left {
			diffs = append(diffs, fmt.Sprintf("No longer in the manifest: the app %s\n", app))
		}
	}
	return strings.Join(diffs, ""), err
}

// Blueprints returns the selected apps as they run.
func (m Manager) Blueprints(ctx context.Context, options checkout.SystemOptions) ([]export.Blueprint, error) {
	p, err := m.place(options)
	if err != nil {
		return nil, err
	}
	blueprints := make([]export.Blueprint, len(p.Selected))
	err = forEach(p.Selected, func(i int, key string) (err error) {
		app, _ := p.Find(key)
		blueprints[i], err = export.FromCluster(ctx, p.apps.Cluster, app.Name, m.Report)
		return p.about(key, err)
	})
	return blueprints, err
}

// Images returns the one to render for each selected app, by key: the given one, or else its origin's. The result is
// empty if no app has one, and then only a cluster can tell what runs. The empty word stands for the only app.
func Images(system checkout.System, given map[string]string) (map[string]string, error) {
	images := map[string]string{}
	for _, key := range system.Selected {
		if app, _ := system.Find(key); app.Change.Origin.Container != "" {
			images[key] = app.Change.Origin.Container
		}
	}
	for word, image := range given {
		if word == "" && len(system.Selected) > 1 {
			return nil, fault.Invalid.Errorf("the manifest has several apps, so an image must say whose it is").
				Advise("Write --image %s=IMAGE, for each app.", system.Selected[0])
		}
		keys, err := system.Select([]string{cmp.Or(word, system.Selected[0])})
		if err != nil {
			return nil, err
		}
		images[keys[0]] = image
	}
	missing := appspec.Without(system.Selected, slices.Collect(maps.Keys(images))...)
	switch {
	case len(missing) == 0:
		return images, nil
	case len(given) == 0:
		return map[string]string{}, nil
	default:
		return nil, fault.Invalid.Errorf("there is no image for %s", strings.Join(missing, ", ")).
			Advise("Add --image %s=IMAGE, or name the one app to render.", missing[0])
	}
}

// OfflineBlueprints renders from the manifest alone. The template has the namespace and the settings.
func OfflineBlueprints(
	ctx context.Context, system checkout.System, images map[string]string, template export.Offline,
	report progress.Reporter,
) ([]export.Blueprint, error) {
	template.Namespace = cmp.Or(system.Environment.Namespace, template.Namespace)
	platform, err := template.Platform()
	if err := cmp.Or(err, checkOverlay(system, template.Namespace, "")); err != nil {
		return nil, err
	}
	targets, err := expandWith(system, nil, appspec.Surroundings{Namespace: template.Namespace, Settings: platform})
	if err != nil {
		return nil, err
	}
	var blueprints []export.Blueprint
	for _, key := range system.Selected {
		template.Target, template.Image = targets[key], images[key]
		blueprint, err := template.Blueprint(ctx, report.ForApp(template.Namespace, template.Target.Name))
		if err != nil {
			return nil, placed{System: system}.about(key, err)
		}
		blueprints = append(blueprints, blueprint)
	}
	return blueprints, nil
}
