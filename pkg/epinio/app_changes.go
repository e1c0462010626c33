package epinio

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
)

// AppOptions are the parts of an app's definition that need no manifest. They mean what they do in [PushOptions],
// and what is not set stays as it is stored.
type AppOptions struct {
	Instances          *int32
	Environment        map[string]string
	ReplaceEnvironment bool
	Routes             []string
	Configurations     []string
	Chart              string
	ChartValues        map[string]string

	Builder, Registry, RegistrySecret string
	ResetStaging                      bool

	// Memory, CPU and Autoscale are as in a manifest, and last until one is pushed. An empty Autoscale turns it off.
	Memory, CPU string
	Autoscale   *Autoscale
}

func (o AppOptions) change() appspec.Change {
	change := appspec.Change{
		Instances: o.Instances, Start: o.Instances != nil,
		Environment: o.Environment, ReplaceEnvironment: o.ReplaceEnvironment,
		Chart: o.Chart, Settings: o.ChartValues,
		Builder: o.Builder, Registry: o.Registry, RegistrySecret: o.RegistrySecret, ResetStaging: o.ResetStaging,
		Memory: o.Memory, CPU: o.CPU, Autoscale: (*appspec.Autoscale)(o.Autoscale),
	}
	// A nil list leaves the stored one alone, and an empty one clears it.
	if o.Routes != nil {
		change.Routes = &o.Routes
	}
	if o.Configurations != nil {
		change.Configurations = &o.Configurations
	}
	return change
}

// UpdateOptions say when a change reaches the running app.
type UpdateOptions struct {
	// NoRestart only saves the change, and leaves the instances as they are.
	NoRestart bool
}

func (o UpdateOptions) mode() appplan.Mode {
	if o.NoRestart {
		return appplan.SaveOnly
	}
	return appplan.Deploy
}

func (a Apps) apply(ctx context.Context, name string, request appplan.Request) (Result, error) {
	return a.change(ctx, name, apps.Change{Request: request})
}

func (a Apps) change(ctx context.Context, name string, change apps.Change) (Result, error) {
	result, err := a.client.apps().Change(ctx, name, change)
	return appResult(name, result, err)
}

// Create records an app that has no code yet.
func (a Apps) Create(ctx context.Context, name string, app AppOptions) (Result, error) {
	return a.apply(ctx, name, appplan.Create(app.change()))
}

// Update changes an app without building it.
func (a Apps) Update(ctx context.Context, name string, app AppOptions, options UpdateOptions) (Result, error) {
	return a.apply(ctx, name, appplan.Update("update", options.mode(), app.change()))
}

// Scale sets how many instances of a process run. For one other than [Web], that lasts until the manifest is pushed.
func (a Apps) Scale(ctx context.Context, name, process string, instances int32) (Result, error) {
	return a.apply(ctx, name, appplan.Scale(process, instances))
}

// Stop ends all of an app's processes, and remembers how many there were.
func (a Apps) Stop(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.Stop())
}

// Start undoes Stop, or a scale to zero.
func (a Apps) Start(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.Start())
}

// Restart replaces every instance, and so also deploys whatever was only saved.
func (a Apps) Restart(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.RestartAll())
}

// RestartProcess replaces the instances of one process. It needs the standard chart.
func (a Apps) RestartProcess(ctx context.Context, name, process string) (Result, error) {
	return a.apply(ctx, name, appplan.RestartProcess(process))
}

// RollbackOptions say what to go back to.
type RollbackOptions struct {
	// Revision 0 means the previous version that served.
	Revision int
	// ImageOnly keeps the present variables, scale, routes and chart.
	ImageOnly bool
}

// Rollback brings back an earlier revision's image, environment, scale, routes and chart together.
// It never stops, starts or unbinds an app.
func (a Apps) Rollback(ctx context.Context, name string, options RollbackOptions) (Result, error) {
	return a.apply(ctx, name, appplan.Rollback(options.Revision, options.ImageOnly))
}

// PruneOptions say how much to give up.
type PruneOptions struct {
	// Keep, if above zero, deletes the revisions of all but that many of the images that served last.
	Keep int
}

// Prune frees the space in the built-in registry that no revision of an app needs.
func (a Apps) Prune(ctx context.Context, name string, options PruneOptions) (Result, error) {
	result, err := a.client.apps().Prune(ctx, name, options.Keep)
	return appResult(name, result, err)
}

// Sync puts the stored definition back over whatever was changed by hand.
func (a Apps) Sync(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.Sync())
}

// Upgrade moves an app to the chart that the catalog has now, and to the present settings.
func (a Apps) Upgrade(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.Upgrade())
}

// RestageOptions say how to build an app's stored source again.
type RestageOptions struct {
	UpdateOptions
	// LatestSource accepts source that is newer than the app's image, as it is after a rollback or a failed push.
	LatestSource bool
}

// Restage builds the stored source with today's builder and variables.
func (a Apps) Restage(ctx context.Context, name string, options RestageOptions) (Result, error) {
	source := build.StoredSource{Latest: options.LatestSource}
	return a.change(ctx, name, apps.Change{Request: appplan.Restage(options.mode()), Image: source})
}

// RebaseOptions say what to do with an app that cannot be rebased.
type RebaseOptions struct {
	// SkipUnbuilt leaves an app unchanged, with no error, if its image was not built for it.
	SkipUnbuilt bool
}

// Rebase puts an app on the newest run image, with no source and no rebuild.
func (a Apps) Rebase(ctx context.Context, name string, options RebaseOptions) (Result, error) {
	return a.change(ctx, name, apps.Change{Request: appplan.Rebase(options.SkipUnbuilt), Image: build.Rebase{}})
}

// Bindings name configurations and services.
type Bindings struct{ Configurations, Services []string }

// Bind gives an app configurations and services, in one rollout. It waits for services that are still starting.
func (a Apps) Bind(ctx context.Context, name string, bindings Bindings) (Result, error) {
	return a.apply(ctx, name, appplan.Bind(appspec.BindingNames(bindings)))
}

// Unbind takes bindings from an app. What they name need not exist any more.
func (a Apps) Unbind(ctx context.Context, name string, bindings Bindings) (Result, error) {
	return a.apply(ctx, name, appplan.Unbind(appspec.BindingNames(bindings)))
}

// DeleteAppOptions say what else goes with an app.
type DeleteAppOptions struct {
	// Images also deletes those that were built for it from your own registry, even one that runs elsewhere.
	Images bool
	// ConfirmData is called if the app's chart has made volumes, with their names. They are deleted only if it is set and
	// returns true. If it returns an error, nothing is changed. A dry run calls it too.
	ConfirmData func(volumes []string) (bool, error)
	// NoHooks leaves out the delete hooks of the app's chart, and whatever they would clean up.
	NoHooks bool
}

// Delete removes an app with its source, cache and history. Configurations and services stay.
func (a Apps) Delete(ctx context.Context, name string, options DeleteAppOptions) (Result, error) {
	result, err := a.client.apps().Delete(ctx, name, apps.Deletion(options))
	return appResult(name, result, err)
}
