package build

import (
	"context"
	"errors"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/preflight"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// FromSource builds source that is on this machine, with buildpacks or by its Dockerfile.
type FromSource struct {
	Source *source.Tree
	// Contents is what the source has been found to be.
	Contents preflight.Source
	// ClearCache builds on a new volume, even if nothing has changed.
	ClearCache bool
	// Standby is nil except while watching.
	Standby *Standby
	// Engine, if set, overrides the setting.
	Engine appspec.Engine
	// KeepWarm, if set, overrides the setting.
	KeepWarm *time.Duration
}

// Prepare implements Strategy.
func (s FromSource) Prepare(ctx context.Context, app App) (Work, error) {
	r, err := newRecipe(ctx, app, app.Record.Image.Builder, s.Engine)
	if err != nil {
		return Work{}, err
	}
	inputs := r.inputs(s.Source.Digest()).Digest()
	upToDate := !s.ClearCache && inputs == app.Record.Image.Inputs
	if upToDate && (r.docker == nil || app.Record.Image.Engine == appspec.Kaniko) {
		s.Standby.expect(r.build)
	}
	if err := s.check(ctx, r, upToDate); err != nil {
		return Work{}, err
	}
	return Work{
		Image: appplan.Image{Step: step.BuildImage, UpToDate: upToDate}, Inputs: inputs,
		Reuse: func(ctx context.Context, cluster *kube.Cluster, other appspec.Record) (appspec.Image, error) {
			return app.reuse(ctx, cluster, r.build, other)
		},
		KeepWarm: func(ctx context.Context, cluster *kube.Cluster, newest appspec.Image) {
			s.keepWarm(ctx, cluster, r, newest)
		},
		Make: func(ctx context.Context, cluster *kube.Cluster) (appspec.Image, error) {
			commit := make(chan appspec.Commit, 1)
			go func() { commit <- s.commit(ctx, app.Record.Spec.Origin) }()
			built, err := s.run(ctx, cluster, r, staging.Input{Tree: s.Source})
			built.Commit = <-commit
			if errors.Is(err, staging.ErrNoBuildpack) {
				err = s.offerDockerfile(err)
			}
			return built, err
		},
	}, nil
}

// check finds what would keep the source from being built, or from running.
func (s FromSource) check(ctx context.Context, r recipe, upToDate bool) error {
	app := r.app
	if r.docker != nil && upToDate { // so it needs no engine
		return nil
	} else if r.docker != nil {
		_, err := r.chooseEngine(ctx)
		return err
	}
	for _, problem := range preflight.Check(s.Contents, app.Record.Spec, r.build.Builder) {
		if problem.Certain && !app.MayWork {
			return s.offerDockerfile(fault.Invalid.Errorf("%s", problem.Cause).Advise("%s", problem.Cure))
		}
		app.Report.Warnf("%s. %s", problem.Cause, problem.Cure)
	}
	return nil
}

func (s FromSource) offerDockerfile(err error) error {
	if !s.Source.HasFile("Dockerfile") {
		return err
	}
	return fault.Explain(err).Advise("The source has a Dockerfile. To build that, pass --build-mode dockerfile.")
}

func (s FromSource) commit(ctx context.Context, origin appspec.Origin) appspec.Commit {
	if origin.Path == "" || origin.Archive {
		return appspec.Commit{Hash: origin.Git.Commit}
	}
	hash, dirty := source.Head(ctx, s.Source.Root)
	return appspec.Commit{Hash: hash, Dirty: dirty}
}

func (s FromSource) run(
	ctx context.Context, cluster *kube.Cluster, r recipe, input staging.Input,
) (built appspec.Image, err error) {
	input.Platform = r.platform
	if r.docker != nil {
		built, err = s.runDockerfile(ctx, cluster, r, input)
	} else {
		built, _, err = s.runJob(ctx, cluster, r, input)
	}
	if err != nil {
		return appspec.Image{}, err
	}
	built.Inputs = r.inputs(built.Source).Digest()
	s.Standby.built(built)
	return built, nil
}

func (s FromSource) runJob(
	ctx context.Context, cluster *kube.Cluster, r recipe, input staging.Input,
) (built appspec.Image, job *staging.Run, err error) {
	built, err = r.app.withRegistry(ctx, cluster, r.build,
		func(ctx context.Context, b staging.Build) (_ appspec.Image, err error) {
			job, err = s.startJob(ctx, cluster, b, r.app.Report)
			if err != nil {
				return appspec.Image{}, err
			}
			return job.Finish(ctx, input)
		})
	return built, job, err
}

// startJob clears earlier builds away, and returns a Job that waits for its source.
func (s FromSource) startJob(
	ctx context.Context, cluster *kube.Cluster, b staging.Build, report progress.Reporter,
) (*staging.Run, error) {
	s.Standby.expect(b)
	waiting := s.Standby.take(ctx, cluster, b, !s.ClearCache)
	if waiting == nil && !s.ClearCache {
		return b.Begin(ctx, cluster, report)
	}
	if err := staging.Clear(ctx, cluster, b.App, b.Previous.StageID, waiting); err != nil {
		return nil, err
	}
	if waiting != nil {
		return waiting, nil
	}
	if err := staging.RemoveVolume(ctx, cluster, b.App); err != nil {
		return nil, err
	}
	return b.Start(ctx, cluster, report)
}
