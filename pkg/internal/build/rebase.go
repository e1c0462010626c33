package build

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// Rebase puts the app's image on the newest run image, with no source and no rebuild.
type Rebase struct{}

// Prepare implements Strategy.
func (Rebase) Prepare(ctx context.Context, app App) (Work, error) {
	previous := app.Record.Image
	// The rebaser would give even an image that is up to date a new digest. Where this machine cannot tell, it runs.
	base, err := image.BaseOf(ctx, app.Cluster, previous)
	if err == nil && base.Outdated != nil && !*base.Outdated {
		return Work{Image: appplan.Image{Skip: true}}, nil
	}
	b, err := app.newBuild(ctx)
	if err != nil {
		return Work{}, err
	}
	b.Builder = previous.Builder
	b.Builder.RunImage = app.inspector(b.Target.Login).RunImage(b.Builder.OwnRunImage)
	b.Builder.Architecture = cmp.Or(b.Builder.Architecture, previous.Architecture)
	return Work{
		Image: appplan.Image{Step: step.RebaseImage},
		Make: func(ctx context.Context, cluster *kube.Cluster) (appspec.Image, error) {
			rebased, err := app.withRegistry(ctx, cluster, b, func(ctx context.Context, b staging.Build) (appspec.Image, error) {
				return b.Rebase(ctx, cluster, app.Report)
			})
			if rebased.Reference == previous.Reference {
				return previous, err
			}
			return rebased, err
		},
	}, nil
}
