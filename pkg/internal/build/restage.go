package build

import (
	"context"
	"errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// StoredSource builds the source on the app's volume again, with today's builder and variables.
type StoredSource struct {
	// Latest accepts source that is newer than the app's image, as it is after a rollback or a failed push.
	Latest bool
}

// Prepare implements Strategy.
func (s StoredSource) Prepare(ctx context.Context, app App) (Work, error) {
	if other := app.Record.Image.BuiltFor; other != "" && (s.Latest || app.Record.Spec.Origin.Git.URL == "") {
		return Work{}, fault.NotFound.Errorf("%s has the image that was built for %s, and no stored source of its own",
			app.Record.Name, other).
			Advise("To build it anew, push it with --clear-cache.")
	}
	r, err := newRecipe(ctx, app, appspec.Builder{}, "")
	if err == nil && r.docker != nil {
		_, err = r.chooseEngine(ctx)
	}
	return Work{
		Image: appplan.Image{Step: step.BuildImage},
		Make: func(ctx context.Context, cluster *kube.Cluster) (appspec.Image, error) {
			built, err := s.run(ctx, cluster, r)
			if built.Source == app.Record.Image.Source {
				built.Commit = app.Record.Image.Commit
			}
			return built, err
		},
	}, err
}

func (s StoredSource) run(ctx context.Context, cluster *kube.Cluster, r recipe) (appspec.Image, error) {
	record := r.app.Record
	input := staging.Input{}
	if !s.Latest || wasBuiltLocally(record.Image) { // in which case the volume can only have older source
		input.Stored = record.Image.Source
	}
	built, err := FromSource{}.run(ctx, cluster, r, input)
	missing, newer := errors.Is(err, staging.ErrNoSource), errors.Is(err, staging.ErrOtherSource)
	// A commit can be fetched again. An engine of this machine stores no source, but the folder may still be as it was.
	origin := record.Spec.Origin
	switch {
	case (missing || newer) && (origin.Git.URL != "" || wasBuiltLocally(record.Image)):
		code, err := checkout.Open(ctx, origin, record.Spec.Staging, source.Rules{Ignore: record.Spec.Ignore}, r.app.Report)
		defer code.Close()
		if origin.Git.URL == "" && (err != nil || code.Tree.Digest() != record.Image.Source) {
			return appspec.Image{}, fault.NotFound.Errorf("%s was built by %s, from %s, and the same files are not "+
				"found there", record.Name, record.Image.Engine, origin.Path).
				Advise("Push it again, with --clear-cache if nothing has changed.")
		} else if err != nil {
			return appspec.Image{}, err
		}
		input.Tree = code.Tree
		return FromSource{}.run(ctx, cluster, r, input)
	case missing:
		return built, fault.NotFound.Errorf("the source of %s is not stored in the cluster", record.Name).
			Advise("Push it again.")
	case newer:
		return built, fault.InUse.
			Errorf("the stored source of %s is newer than the version that runs, as after a rollback or a failed push",
				record.Name).
			Advise("Push the source that you want, or build the newer one with --latest-source.")
	default:
		return built, err
	}
}

func wasBuiltLocally(image appspec.Image) bool {
	return image.Engine != "" && image.Engine != appspec.Kaniko
}
