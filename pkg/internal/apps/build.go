package apps

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

func (p *plan) inspector(login registry.Login) image.Inspector {
	return image.Inspector{
		Cluster: p.Cluster, App: p.Subject, Login: login, Settings: p.Settings, Policy: p.Policy, Report: p.Report, ReadOnly: p.manager.DryRun,
	}
}

// useImage plans to run an image as it is.
func (p *plan) useImage(ctx context.Context) error {
	given := p.next.Spec.Origin.Container
	login, err := registry.FindLogin(ctx, p.Cluster, registry.HostOfImage(given), p.next.Spec.Staging.RegistrySecret, p.Settings)
	if err != nil {
		return err
	}
	p.next.Image, err = p.inspector(login).Given(ctx, given)
	if errors.Is(err, image.ErrNeedsProbe) {
		p.next.Image, err = appspec.Image{Reference: given}, nil
	} else if err == nil && p.next.Image.Identity(p.Policy).UID != 0 {
		p.Report.Warnf("%s runs as %s, which this namespace does not allow; it is run as uid %d instead",
			given, cmp.Or(p.next.Image.User, "root"), kube.Nobody)
	}
	return err
}

// A recipe is a build that has been checked, apart from its source.
type recipe struct {
	staging.Build
	platform staging.Platform
	// bound is what the build's bindings hold.
	bound []appspec.Binding
}

// inputs is the one digest by which a push knows that it has nothing to build.
func (r recipe) inputs(source string) string {
	return appspec.Digest(source, r.Builder.Reference, r.Builder.RunImage, r.platform, r.bound, r.Target.Push, r.Target.Secret(), r.Settings.RegistryPull)
}

// recipe works out how to build. What is known of the builder saves asking again.
func (p *plan) recipe(ctx context.Context, known appspec.Builder) (r recipe, err error) {
	spec := p.next.Spec
	r.Build = staging.Build{
		App: p.Subject, Namespace: p.Cluster.Namespace, Previous: p.next.Image, Bindings: spec.Staging.Bindings, Settings: p.Settings, Policy: p.Policy,
	}
	if r.Target, err = registry.Choose(ctx, p.Cluster, spec.Staging, p.Settings); err != nil {
		return r, err
	}
	if !p.manager.DryRun {
		if err := p.Access.Require(ctx, buildPermissions(r.Build)); err != nil {
			return r, err
		}
	}
	for _, name := range spec.Staging.Bindings {
		found, err := configuration.Get(ctx, p.Cluster, name)
		if err != nil {
			return r, err
		}
		if len(found.Data["type"]) == 0 {
			return r, fault.Invalid.Errorf("the configuration %s has no key named type, by which buildpacks tell what a binding is for", name).
				Advise("Add one, such as maven, npmrc or ca-certificates: kubectl epinio configuration update %s --set type=TYPE", name)
		}
		r.bound = append(r.bound, found.Binding())
	}
	inspector := p.inspector(r.Target.Login)
	builder, err := catalog.Builder(ctx, p.Cluster, cmp.Or(spec.Staging.Builder, spec.Project.Builder), p.Settings)
	if err != nil {
		return r, err
	}
	if r.Builder, err = inspector.Builder(ctx, builder, known); errors.Is(err, image.ErrNeedsProbe) {
		return r, nil // a dry run, which only needs to know that it would build
	} else if err != nil {
		return r, err
	}
	r.platform = staging.Platform{Environment: spec.BuildEnvironment()}
	r.platform.Group, err = withVersions(spec.Project.Group, r.Builder)
	return r, err
}

func buildPermissions(b staging.Build) []kube.Permission {
	needed := kube.Permissions("pods/exec", "create")
	if b.Settings.Storage {
		needed = append(needed, kube.Permissions("persistentvolumeclaims", "get", "create")...)
	}
	return needed
}

// withVersions completes a group, as the lifecycle wants a version for each buildpack.
func withVersions(group []appspec.Buildpack, builder appspec.Builder) ([]appspec.Buildpack, error) {
	group = slices.Clone(group)
	for i, buildpack := range group {
		version, ok := builder.Buildpacks[buildpack.ID]
		if !ok && buildpack.Folder == "" {
			return nil, fault.Invalid.Errorf("project.toml names the buildpack %q, which %s does not have", buildpack.ID, builder.Name).
				Advise("It has: %s.", strings.Join(slices.Sorted(maps.Keys(builder.Buildpacks)), ", "))
		}
		if buildpack.Version == "" || buildpack.Version == "latest" {
			group[i].Version = version
		}
	}
	return group, nil
}

// buildSource plans a build of the pushed source, unless the image that there is was made from the same inputs.
// An app that is not healthy is built again all the same: its image may have been lost.
func (p *plan) buildSource(ctx context.Context, clearCache bool) error {
	r, err := p.recipe(ctx, p.next.Image.Builder)
	if err != nil {
		return err
	}
	if !clearCache && r.inputs(p.source.Digest()) == p.next.Image.Inputs && p.isHealthy(ctx) {
		p.standby.remember(r.Build)
		return nil
	}
	p.willBuild(func(ctx context.Context) error {
		return p.build(ctx, r, staging.Input{Tree: p.source, Platform: r.platform}, clearCache)
	})
	return nil
}

func (p *plan) willBuild(step func(context.Context) error) {
	p.building, p.steps = true, append(p.steps, step)
}

func (p *plan) build(ctx context.Context, r recipe, input staging.Input, clearCache bool) error {
	built, err := p.withRegistry(ctx, r.Build, func(ctx context.Context, b staging.Build) (appspec.Image, error) {
		p.standby.remember(b)
		standby := p.standby.take(ctx, b, !clearCache)
		if err := staging.Clear(ctx, p.Cluster, p.Subject, b.Previous.StageID, standby); err != nil {
			return appspec.Image{}, err
		}
		if standby != nil {
			return standby.Finish(ctx, input)
		}
		if clearCache {
			if err := staging.RemoveVolume(ctx, p.Cluster, p.Subject); err != nil {
				return appspec.Image{}, err
			}
		}
		run, err := b.Start(ctx, p.Cluster, p.Report)
		if err != nil {
			return appspec.Image{}, err
		}
		return run.Finish(ctx, input)
	})
	if err != nil {
		return err
	}
	built.Inputs = r.inputs(built.Source)
	p.next.Image = built
	p.standby.built(built)
	return nil
}

// withRegistry runs work that pushes an image. A new built-in registry starts, and is tested, alongside it.
func (p *plan) withRegistry(ctx context.Context, b staging.Build, work func(context.Context, staging.Build) (appspec.Image, error)) (made appspec.Image, err error) {
	if !b.Target.Builtin {
		return work(ctx, b)
	}
	builtin := registry.Builtin{Cluster: p.Cluster, Settings: p.Settings, Policy: p.Policy, Report: p.Report}
	if b.Target.Pull, err = builtin.Start(ctx); err != nil {
		return appspec.Image{}, err
	}
	if builtin.Proven() {
		return work(ctx, b)
	}
	b.RegistryStarting = true
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return builtin.Prove(ctx, p.Subject) })
	group.Go(func() (err error) {
		made, err = work(ctx, b)
		return err
	})
	err = group.Wait()
	return made, err
}

// Restage describes building an app's stored source again.
type Restage struct {
	NoRestart bool
	// Latest accepts stored source that is newer than the app's image, as it is after a rollback or a failed push.
	Latest bool
}

// Restage builds the stored source with today's builder and variables.
func (m Manager) Restage(ctx context.Context, name string, options Restage) (Result, error) {
	return m.apply(ctx, name, request{action: "restage", saveOnly: options.NoRestart, image: func(ctx context.Context, p *plan) error {
		switch origin := p.next.Spec.Origin; {
		case origin.Container != "":
			return fault.Invalid.Errorf("%s was pushed as an image, so it has no source and cannot be restaged", name).Advise("Push a new image instead.")
		case origin == appspec.Origin{}:
			return fault.Invalid.Errorf("%s has never been pushed, so it cannot be restaged", name).Advise("Push it: kubectl epinio push --name %s", name)
		}
		r, err := p.recipe(ctx, appspec.Builder{})
		input := staging.Input{Platform: r.platform}
		if !options.Latest {
			input.Stored = p.next.Image.Source
		}
		p.willBuild(func(ctx context.Context) error { return p.buildStored(ctx, r, input) })
		return err
	}})
}

func (p *plan) buildStored(ctx context.Context, r recipe, input staging.Input) error {
	err := p.build(ctx, r, input, false)
	missing, other := errors.Is(err, staging.ErrNoSource), errors.Is(err, staging.ErrOtherSource)
	switch spec := p.next.Spec; {
	case (missing || other) && spec.Origin.Git.URL != "":
		code, err := p.manager.fetch(ctx, spec.Origin, source.Rules{Ignore: spec.Ignore})
		defer code.remove()
		if err != nil {
			return err
		}
		input.Tree = code.tree
		return p.build(ctx, r, input, false)
	case missing:
		return fault.NotFound.Errorf("the source of %s is not stored in the cluster", p.Subject).Advise("Push it again.")
	case other:
		return fault.InUse.Errorf("the stored source of %s is newer than the version that runs, as after a rollback or a failed push", p.Subject).
			Advise("Push the source that you want, or build the newer one with --latest-source.")
	default:
		return err
	}
}
