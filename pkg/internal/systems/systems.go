// Package systems acts on a whole manifest: all of its apps, in one environment or one preview. Package systemplan
// turns it into one request for each app, and package apps carries out each. Nothing is atomic across apps.
package systems

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
)

// A Manager acts in its own namespace, unless an environment names another.
type Manager apps.Manager

// A placed system is a manifest that has been read, with a connection to where it runs.
type placed struct {
	checkout.System
	apps apps.Manager
}

func (m Manager) place(options checkout.SystemOptions) (placed, error) {
	system, err := options.Resolve(m.Report)
	if err != nil {
		return placed{}, err
	}
	p := placed{system, apps.Manager(m)}
	p.apps.Cluster = m.Cluster.In(cmp.Or(system.Environment.Namespace, m.Cluster.Namespace))
	if wanted := system.Environment.Context; wanted != "" && wanted != m.Cluster.Context {
		return p, fault.Invalid.Errorf("the environment %s is in the context %s, and this client in %s",
			system.EnvironmentName, wanted, m.Cluster.Context)
	}
	return p, nil
}

func (p placed) checkOverlay() error {
	return checkOverlay(p.System, p.apps.Cluster.Namespace, p.apps.Cluster.Context)
}

// checkOverlay refuses to give an environment's apps the manifest without that environment's part of it.
func checkOverlay(s checkout.System, namespace, context string) error {
	if s.EnvironmentName == manifest.PreviewEnvironment && s.Preview == "" {
		return fault.Invalid.Errorf("the environment preview is for previews").Advise("Name one with --preview.")
	}
	if name := s.File.EnvironmentAt(namespace, context); name != "" && s.EnvironmentName == "" {
		return fault.Invalid.Errorf("the namespace %s is that of the environment %s", namespace, name).
			Advise("Pass --environment %s, so that what the manifest says about it applies.", name)
	}
	return nil
}

// where is for messages.
func (p placed) where() string {
	place := fmt.Sprintf("namespace %s (context %s)", p.apps.Cluster.Namespace, p.apps.Cluster.Context)
	switch {
	case p.Preview != "":
		return "the preview " + p.Preview + ", in " + place
	case p.EnvironmentName != "":
		return p.EnvironmentName + ", in " + place
	default:
		return place
	}
}

// expand returns the selected apps as each would be pushed alone, by key, and the names of those that have left.
func (p placed) expand(ctx context.Context) (targets map[string]checkout.Target, left []string, err error) {
	cluster := p.apps.Cluster
	around := appspec.Surroundings{Namespace: cluster.Namespace}
	var index appstore.Index
	var group errgroup.Group
	group.Go(func() (err error) { index, err = appstore.ReadIndex(ctx, cluster, nil); return })
	if p.RefersToURLs() {
		group.Go(func() (err error) { around.Settings, err = settingstore.Load(ctx, cluster, nil); return })
		group.Go(func() (err error) { around.Certificates, err = routes.Certificates(ctx, cluster, nil); return })
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	stored := map[string]appspec.Spec{}
	for _, entry := range index {
		stored[entry.Name] = entry.Values.Record.Spec
	}
	targets, err = expandWith(p.System, stored, around)
	return targets, p.left(index), err
}

func expandWith(
	system checkout.System, stored map[string]appspec.Spec, around appspec.Surroundings,
) (map[string]checkout.Target, error) {
	expanded, err := system.Expand(stored, around)
	targets := map[string]checkout.Target{}
	for _, app := range expanded.Apps {
		if slices.Contains(system.Selected, app.Key) {
			target := system.Target(app)
			target.Stored = stored[app.Name].Staging
			targets[app.Key] = target
		}
	}
	return targets, err
}

// left names the apps that were pushed from the manifest, and are no longer in it.
func (p placed) left(index appstore.Index) []string {
	var left []string
	for _, entry := range index {
		record := entry.Values.Record
		isInFile := slices.ContainsFunc(p.Apps, func(app systemplan.App) bool { return app.Name == entry.Name })
		if record.System == p.Name && record.Spec.Preview == p.Preview && !isInFile {
			left = append(left, entry.Name)
		}
	}
	return left
}

// readsAtOnce bounds the apps that are read, planned or rendered at the same time.
const readsAtOnce = 8

// forEach works on all keys side by side, and returns the error of the first, in their order, that has one.
func forEach(keys []string, work func(i int, key string) error) error {
	errs := make([]error, len(keys))
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, key := range keys {
		group.Go(func() error {
			errs[i] = work(i, key)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return cmp.Or(errs...)
}

// about adds an app's key to its error, if there is more than one app that it could be about.
func (p placed) about(key string, err error) error {
	if err == nil || len(p.File.Apps) == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", key, err)
}
