package build

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/preflight"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

// A recipe is a build that has been checked, apart from its source.
type recipe struct {
	app      App
	build    staging.Build
	platform appspec.BuildPlatform
	// bindings are what the build's own bindings hold.
	bindings []appspec.Binding
	// docker is nil for buildpacks.
	docker *dockerRecipe
}

func (r recipe) inputs(source string) appspec.BuildInputs {
	return appspec.BuildInputs{
		Source: source, Builder: r.build.Builder.Reference, RunImage: r.build.Builder.RunImage,
		Platform: r.platform, Bindings: r.bindings,
		Registry: r.build.Target.Push, RegistrySecret: r.build.Target.Secret(), RegistryPull: r.app.Settings.RegistryPull,
	}
}

// ReadAhead makes the reads of a recipe that wait for nothing else, for a kube.ReadAhead to keep.
func ReadAhead(ctx context.Context, cluster *kube.Cluster, spec appspec.Spec, platform settings.Settings) {
	if spec.Origin.Container != "" {
		return
	}
	var all sync.WaitGroup
	all.Go(func() { cluster.IsGKE(ctx) })
	all.Go(func() { _, _ = registry.Choose(ctx, cluster, spec.Staging, platform) })
	all.Go(func() { _, _ = readBindings(ctx, cluster, spec.Staging.Bindings) })
	if !spec.Staging.UsesDockerfile() {
		all.Go(func() { _, _ = catalog.Builder(ctx, cluster, spec.BuilderWish(), platform) })
	}
	all.Wait()
}

// newRecipe works out how to build. What is known of the builder saves asking again.
func newRecipe(ctx context.Context, app App, known appspec.Builder, engine appspec.Engine) (recipe, error) {
	spec := app.Record.Spec
	b, err := app.newBuild(ctx)
	if err != nil {
		return recipe{}, err
	}
	if spec.Staging.UsesDockerfile() {
		return recipe{app: app, build: b}.withDockerfile(ctx, engine)
	}
	b.Bindings = spec.Staging.Bindings
	if err := checkPermissions(ctx, app); err != nil {
		return recipe{}, err
	}
	r := recipe{app: app, build: b}
	r.bindings, err = readBindings(ctx, app.Cluster, b.Bindings)
	if err != nil {
		return recipe{}, err
	}
	if len(r.bindings) > 0 {
		r.build.BoundValues = appspec.Digest(app.Record.Salt, r.bindings)
	}

	builder, err := catalog.Builder(ctx, app.Cluster, spec.BuilderWish(), app.Settings)
	if err != nil {
		return recipe{}, err
	}
	r.build.Builder, err = app.inspector(b.Target.Login).Builder(ctx, builder, known)
	if errors.Is(err, image.ErrNeedsProbe) {
		return r, nil // a dry run, which only needs to know that it would build
	} else if err != nil {
		return recipe{}, err
	}
	r.platform, err = PlatformFor(spec, r.build.Builder)
	if err != nil && known.Name != "" { // an earlier plugin remembered only one version of each buildpack
		return newRecipe(ctx, app, appspec.Builder{}, engine)
	}
	return r, err
}

// PlatformFor returns what a builder's buildpacks are given besides the source.
func PlatformFor(spec appspec.Spec, builder appspec.Builder) (appspec.BuildPlatform, error) {
	group, err := withVersions(spec.Project.Group, builder)
	return appspec.BuildPlatform{Environment: preflight.BuildEnvironment(spec, builder), Group: group}, err
}

func checkPermissions(ctx context.Context, app App) error {
	if app.DryRun {
		return nil
	}
	needed := kube.Permissions("pods/exec", "create")
	if app.Settings.Storage {
		needed = append(needed, kube.Permissions("persistentvolumeclaims", "get", "create")...)
	}
	return app.Access.Require(ctx, needed)
}

func readBindings(ctx context.Context, cluster *kube.Cluster, configurations []string) ([]appspec.Binding, error) {
	var bindings []appspec.Binding
	for _, name := range configurations {
		found, err := configuration.Get(ctx, cluster, name)
		if err != nil {
			return nil, err
		}
		if len(found.Data["type"]) == 0 {
			return nil, fault.Invalid.
				Errorf("the configuration %s has no key named type, by which buildpacks tell what a binding is for", name).
				Advise("Add one, such as maven, npmrc or ca-certificates: "+
					"kubectl epinio configuration update %s --set type=TYPE", name)
		}
		bindings = append(bindings, found.Binding())
	}
	return bindings, nil
}

// withVersions completes a group, as the lifecycle wants a version for each buildpack.
func withVersions(group []appspec.Buildpack, builder appspec.Builder) ([]appspec.Buildpack, error) {
	group = slices.Clone(group)
	for i, buildpack := range group {
		if !buildpack.IsBuilders() {
			group[i].Version = cmp.Or(buildpack.Version, "1")
			continue
		}
		switch version, has := builder.Buildpacks[buildpack.ID]; {
		case !has:
			return nil, fault.Invalid.Errorf("project.toml names the buildpack %q, which %s does not have",
				buildpack.ID, builder.Name).
				Advise("Buildpacks are not downloaded. It has: %s.",
					strings.Join(slices.Sorted(maps.Keys(builder.Buildpacks)), ", "))
		case buildpack.Version == "" || buildpack.Version == "latest":
			group[i].Version = version
		case buildpack.Version != version && !slices.Contains(builder.OtherVersions, buildpack.ID+"@"+buildpack.Version):
			return nil, fault.Invalid.Errorf("project.toml asks for version = %q of the buildpack %s, and %s has %s",
				buildpack.Version, buildpack.ID, builder.Name, version).
				Advise("Buildpacks are not downloaded. Leave the version out, or choose a builder that has it.")
		}
	}
	return group, nil
}
