package appcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s commands) upgradeCommand() *cobra.Command {
	return s.WithDryRun(cmdutil.NamesOrAll(&cobra.Command{
		Use:               "upgrade NAME...",
		Short:             "Move apps to the present chart and settings, with no build",
		Example:           "  kubectl epinio app upgrade --all",
		ValidArgsFunction: s.CompleteEach(s.AppNames),
		RunE: s.Run(func(ctx context.Context, names []string) error {
			return s.eachApp(ctx, names, func(name string) (epinio.Result, error) { return s.Client.Apps().Upgrade(ctx, name) })
		}),
	}, "upgrade every app of the namespace"))
}

func (s commands) rebaseCommand() *cobra.Command {
	return s.WithDryRun(cmdutil.NamesOrAll(&cobra.Command{
		Use:               "rebase NAME...",
		Short:             "Put apps on the patched base image, with no rebuild",
		Example:           "  kubectl epinio app rebase --all",
		ValidArgsFunction: s.CompleteEach(s.AppNames),
		RunE: s.Run(func(ctx context.Context, names []string) error {
			return s.eachApp(ctx, names, func(name string) (epinio.Result, error) {
				return s.Client.Apps().Rebase(ctx, name, epinio.RebaseOptions{SkipUnbuilt: len(names) == 0})
			})
		}),
	}, "rebase every app of the namespace that was built from source"))
}

func (s commands) sbomCommand() *cobra.Command {
	return s.onApp(s.WithOutput(&cobra.Command{
		Use:   "sbom NAME",
		Short: "Print the bill of materials of an app's image",
		Long: "Print the bill of materials of an app's image. With -o json it prints the\n" +
			"buildpacks' own documents: CycloneDX, SPDX and Syft.",
		Example: "  kubectl epinio app sbom shop -o json",
		RunE: s.Run(func(ctx context.Context, args []string) error {
			sboms, err := s.Client.Apps().SBOMs(ctx, args[0])
			if err != nil {
				return err
			}
			return s.PrintOne(cmdutil.NonNil(sboms), args[0], func() {
				components := epinio.Components(sboms)
				if len(components) == 0 {
					s.Report().Notef("The buildpacks of %s have listed no component.", args[0])
					return
				}
				ui.Table(s.Out, components, false,
					cmdutil.Column("COMPONENT", func(c epinio.Component) string { return c.Name }),
					cmdutil.Column("VERSION", func(c epinio.Component) string { return c.Version }),
					cmdutil.Column("FROM", func(c epinio.Component) string { return c.Source }))
			})
		}),
	}))
}
