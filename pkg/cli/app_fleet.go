package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) appUpgradeCommand() *cobra.Command {
	return s.withDryRun(namesOrAll(&cobra.Command{
		Use: "upgrade NAME...", Short: "Move apps to the present chart and settings, with no build", Example: "  kubectl epinio app upgrade --all",
		ValidArgsFunction: s.completeEach(s.appNames),
		RunE: s.run(func(ctx context.Context, names []string) error {
			return s.eachApp(ctx, names, func(name string) (apps.Result, error) { return s.apps().Upgrade(ctx, name) })
		}),
	}, "upgrade every app of the namespace"))
}

func (s *session) appRebaseCommand() *cobra.Command {
	return s.withDryRun(namesOrAll(&cobra.Command{
		Use: "rebase NAME...", Short: "Put apps on the patched base image, with no rebuild", Example: "  kubectl epinio app rebase --all",
		ValidArgsFunction: s.completeEach(s.appNames),
		RunE: s.run(func(ctx context.Context, names []string) error {
			return s.eachApp(ctx, names, func(name string) (apps.Result, error) { return s.apps().Rebase(ctx, name, len(names) == 0) })
		}),
	}, "rebase every app of the namespace that was built from source"))
}

func (s *session) appSBOMCommand() *cobra.Command {
	return s.onApp(s.withOutput(&cobra.Command{
		Use: "sbom NAME", Short: "Print the bill of materials of an app's image",
		Long:    "Print the bill of materials of an app's image. With -o json it prints the\nbuildpacks' own documents: CycloneDX, SPDX and Syft.",
		Example: "  kubectl epinio app sbom shop -o json",
		RunE: s.run(func(ctx context.Context, args []string) error {
			sboms, err := s.apps().SBOMs(ctx, args[0])
			if err != nil {
				return err
			}
			return s.printOne(view.List(sboms), args[0], func() {
				components := image.Components(sboms)
				if len(components) == 0 {
					s.report().Notef("The buildpacks of %s have listed no component.", args[0])
					return
				}
				ui.Table(s.Out, components, false,
					column("COMPONENT", func(c image.Component) string { return c.Name }),
					column("VERSION", func(c image.Component) string { return c.Version }),
					column("FROM", func(c image.Component) string { return c.Source }))
			})
		}),
	}))
}
