package apps

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Rebase puts an app on the newest run image, with no source and no rebuild. Lenient skips an app that cannot be rebased.
func (m Manager) Rebase(ctx context.Context, name string, lenient bool) (Result, error) {
	return m.apply(ctx, name, request{action: "rebase", image: func(ctx context.Context, p *plan) error {
		previous := p.next.Image
		switch built := previous.Pushed != "" && previous.Builder.Reference != "" && p.running().Deployed(); {
		case !built && lenient:
			p.moot = true
			return nil
		case !built:
			return fault.Invalid.Errorf("%s does not run an image that was built for it, so it cannot be rebased", name).Advise("Push a new image instead.")
		case p.record().Waiting:
			return fault.InUse.Errorf("%s has saved changes, which a rebase would deploy too", name).Advise("Deploy them first: kubectl epinio app restart %s", name)
		}
		// The rebaser would give even an image that is up to date a new digest. Where this machine cannot tell, it runs.
		var found view.Item
		if m.addProvenance(ctx, &found, previous) == nil && found.NewerBase != nil && !*found.NewerBase {
			p.moot = true
			return nil
		}
		target, err := registry.Choose(ctx, p.Cluster, p.next.Spec.Staging, p.Settings)
		b := staging.Build{
			App: name, Namespace: p.Cluster.Namespace, Builder: previous.Builder, Target: target, Previous: previous, Settings: p.Settings, Policy: p.Policy,
		}
		b.Builder.RunImage = p.inspector(target.Login).RunImage(b.Builder.OwnRunImage)
		b.Builder.Architecture = cmp.Or(b.Builder.Architecture, previous.Architecture)
		p.wasReleased = true
		p.willBuild(func(ctx context.Context) error {
			rebased, err := p.withRegistry(ctx, b, func(ctx context.Context, b staging.Build) (appspec.Image, error) {
				return b.Rebase(ctx, p.Cluster, p.Report)
			})
			if err == nil && rebased.Reference != previous.Reference {
				p.next.Image = rebased
			}
			return err
		})
		return err
	}})
}
