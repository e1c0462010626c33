package build

import (
	"context"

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

// Buildpacks builds source that is on this machine.
type Buildpacks struct {
	Source *source.Tree
	// Contents is what the source has been found to be.
	Contents preflight.Source
	// ClearCache builds on a new volume, even if nothing has changed.
	ClearCache bool
	// Standby is nil except while watching.
	Standby *Standby
}

// Prepare implements Strategy.
func (s Buildpacks) Prepare(ctx context.Context, app App) (Work, error) {
	r, err := newRecipe(ctx, app, app.Record.Image.Builder)
	if err != nil {
		return Work{}, err
	}
	inputs := r.inputs(s.Source.Digest()).Digest()
	upToDate := !s.ClearCache && inputs == app.Record.Image.Inputs
	if upToDate {
		s.Standby.expect(r.build)
	}
	for _, problem := range preflight.Check(s.Contents, app.Record.Spec, r.build.Builder) {
		if problem.Certain && !app.MayWork {
			return Work{}, fault.Invalid.Errorf("%s", problem.Cause).Advise("%s", problem.Cure)
		}
		app.Report.Warnf("%s. %s", problem.Cause, problem.Cure)
	}
	return Work{
		Image: appplan.Image{Step: step.BuildImage, UpToDate: upToDate}, Inputs: inputs,
		Reuse: func(ctx context.Context, cluster *kube.Cluster, other appspec.Record) (appspec.Image, error) {
			return app.reuse(ctx, cluster, r.build, other)
		},
		Make: func(ctx context.Context, cluster *kube.Cluster) (appspec.Image, error) {
			commit := make(chan appspec.Commit, 1)
			go func() { commit <- s.commit(ctx, app.Record.Spec.Origin) }()
			built, err := s.run(ctx, cluster, r, staging.Input{Tree: s.Source, Platform: r.platform})
			built.Commit = <-commit
			return built, err
		},
	}, nil
}

func (s Buildpacks) commit(ctx context.Context, origin appspec.Origin) appspec.Commit {
	if origin.Path == "" || origin.Archive {
		return appspec.Commit{Hash: origin.Git.Commit}
	}
	hash, dirty := source.Head(ctx, s.Source.Root)
	return appspec.Commit{Hash: hash, Dirty: dirty}
}

func (s Buildpacks) run(
	ctx context.Context, cluster *kube.Cluster, r recipe, input staging.Input,
) (appspec.Image, error) {
	built, err := r.app.withRegistry(ctx, cluster,
		r.build, func(ctx context.Context, b staging.Build) (appspec.Image, error) {
			job, err := s.startJob(ctx, cluster, b, r.app.Report)
			if err != nil {
				return appspec.Image{}, err
			}
			return job.Finish(ctx, input)
		})
	if err != nil {
		return appspec.Image{}, err
	}
	built.Inputs = r.inputs(built.Source).Digest()
	s.Standby.built(built)
	return built, nil
}

// startJob clears earlier builds away, and returns a Job that waits for its source.
func (s Buildpacks) startJob(
	ctx context.Context, cluster *kube.Cluster, b staging.Build, report progress.Reporter,
) (*staging.Run, error) {
	s.Standby.expect(b)
	waiting := s.Standby.take(ctx, cluster, b, !s.ClearCache)
	if err := staging.Clear(ctx, cluster, b.App, b.Previous.StageID, waiting); err != nil {
		return nil, err
	}
	if waiting != nil {
		return waiting, nil
	}
	if s.ClearCache {
		if err := staging.RemoveVolume(ctx, cluster, b.App); err != nil {
			return nil, err
		}
	}
	return b.Start(ctx, cluster, report)
}
