package systems

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/backups"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/previews"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
)

// seeds are what a preview has yet to be given. Only a new one gets any, so no later push replaces its data.
type seeds struct {
	due []string
	// restores has one for each backup that is due, by the name of the preview's own service.
	restores map[string]restore
}

type restore struct {
	*once
	// service is the one that has the backup.
	service, backup string
}

// backupsOf returns those of one of the real services.
func (r *previewRun) backupsOf(service string, report progress.Reporter) backups.Manager {
	cluster := r.apps.Cluster
	from := cluster.In(cmp.Or(r.File.Environments[r.Environment.Seed.From].Namespace, cluster.Namespace))
	manager := services.Manager{Cluster: from, Report: report}.Backups(service)
	manager.ReadOnly = true
	return manager
}

// findSeeds also finds the backups, so that one which is missing shows before anything is created.
func (r *previewRun) findSeeds(ctx context.Context) error {
	seed := r.Environment.Seed
	due, err := r.Seeds(r.Preview, seed.Backups, len(seed.Command) > 0)
	if err != nil {
		return err
	}
	if r.preview.Exists() {
		due = appspec.Without(due, appspec.Without(due, r.preview.SeedsDue()...)...)
	}
	r.seeds = seeds{due: due, restores: map[string]restore{}}
	for _, service := range appspec.Without(due, systemplan.SeedCommand) {
		id := cmp.Or(seed.Backups[service], backupplan.Latest)
		if !r.apps.DryRun { // which starts no pod to look
			id, err = r.findBackup(ctx, service, id)
		}
		if err != nil {
			return fmt.Errorf("the seed of %s: %w", service, err)
		}
		r.seeds.restores[names.InPreview(service, r.Preview)] = restore{newOnce(), service, id}
	}
	return nil
}

func (r *previewRun) findBackup(ctx context.Context, service, name string) (string, error) {
	all, err := r.backupsOf(service, r.apps.Report).List(ctx)
	if err != nil {
		return "", err
	}
	backup, err := backupplan.Find(all, name)
	if err != nil {
		return "", fault.Explain(err).Advise("Take one with 'service backup', or change environments.preview.seed.")
	}
	return backup.ID, nil
}

func (r *previewRun) describeSeeds() {
	for _, name := range slices.Sorted(maps.Keys(r.seeds.restores)) {
		restore := r.seeds.restores[name]
		r.apps.Report.Notef("%s would be seeded with the backup %s of %s.", name, restore.backup, restore.service)
	}
	if slices.Contains(r.seeds.due, systemplan.SeedCommand) {
		r.apps.Report.Notef("The seed command would be run.")
	}
}

// seedServices fills those of one app, before its release command migrates them.
func (r *previewRun) seedServices(ctx context.Context, target checkout.Target, report progress.Reporter) error {
	if r == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(target.Services)) {
		restore, due := r.seeds.restores[name]
		if !due {
			continue
		}
		if err := restore.do(ctx, func() error { return r.seedService(ctx, name, restore, report) }); err != nil {
			return fmt.Errorf("seeding %s: %w", name, err)
		}
	}
	return nil
}

func (r *previewRun) seedService(ctx context.Context, name string, from restore, report progress.Reporter) error {
	report.Notef("Seeding %s with the backup %s of %s", name, from.backup, from.service)
	own := services.Manager{Cluster: r.apps.Cluster, Report: report}
	err := backups.Pipe(func(to io.Writer) error {
		_, err := r.backupsOf(from.service, nil).Download(ctx, from.backup, to)
		return err
	}, func(file io.Reader) error {
		_, _, err := own.Backups(name).Restore(ctx, backups.Restore{File: file, NoBackup: true})
		return err
	})
	if err != nil {
		return err
	}
	return r.markSeeded(ctx, from.service)
}

func (r *previewRun) markSeeded(ctx context.Context, seed string) error {
	return r.update(func(p previews.Preview) (previews.Preview, error) { return r.store.MarkSeeded(ctx, p, seed) })
}

// seedByCommand runs it once the apps are deployed.
func (r *previewRun) seedByCommand(ctx context.Context) error {
	seed := r.Environment.Seed
	app, _ := r.Find(cmp.Or(seed.App, r.Apps[0].Key))
	if r.onlyBuilds || !slices.Contains(r.seeds.due, systemplan.SeedCommand) || !slices.Contains(r.Selected, app.Key) {
		return nil
	}
	report := r.apps.Report.ForApp(r.apps.Cluster.Namespace, app.Name)
	seeding := report.Beginf("Running the seed command")
	runner := console.Console{Cluster: r.apps.Cluster, Report: report}
	if err := runner.RunSeed(ctx, app.Name, seed.Command); err != nil {
		return err
	}
	seeding.Endf("Ran the seed command")
	return r.markSeeded(ctx, systemplan.SeedCommand)
}
