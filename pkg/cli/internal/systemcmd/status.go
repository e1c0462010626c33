// Package systemcmd has the commands on a whole manifest, and on its previews.
package systemcmd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

type commands struct{ *cmdutil.Session }

// Status returns the command "status".
func Status(session *cmdutil.Session) *cobra.Command {
	s := commands{session}
	cmd := &cobra.Command{
		Use:   "status [MANIFEST]",
		Short: "Show each app and service of the manifest",
		Long: `Show each app and service of the manifest: its state, its commit and its URL.

If the manifest has environments and no place is named, it shows all of them.`,
		Example: "  kubectl epinio status\n  kubectl epinio status --environment production -o json",
		Args:    cmdutil.Arguments(0, 1),
	}
	manifest := cmd.Flags().StringP("manifest", "f", "", "the manifest `file` (default: ./epinio.yml)")
	cmd.RunE = s.Run(func(ctx context.Context, args []string) error {
		parts, err := s.status(ctx, epinio.SystemOptions{
			Push:        epinio.PushOptions{Dir: ".", Manifest: cmdutil.Arg(args, 0, *manifest)},
			Environment: s.Environment, Preview: s.Preview,
		})
		if err != nil {
			return err
		}
		if !s.Output.ForPeople() {
			return s.Output.Print(s.Out, parts, cmdutil.NamesOf(parts, func(p epinio.Part) string { return p.Meta.Name })...)
		}
		s.printParts(parts)
		return nil
	})
	return cmdutil.TakesManifest(s.WithOutput(s.WithPreview(cmd, "show the preview of this `name`")))
}

func (s commands) status(ctx context.Context, options epinio.SystemOptions) ([]epinio.Part, error) {
	layout, err := epinio.ReadLayout(".", options.Push.Manifest)
	if err != nil {
		return nil, err
	}
	environments := slices.DeleteFunc(layout.Environments, func(e epinio.Environment) bool {
		return e.Name == epinio.PreviewEnvironment
	})
	parts, err := s.Client.Systems().Status(ctx, options)
	if len(environments) == 0 || s.Environment+s.Preview+*s.Kubeconfig.Namespace+*s.Kubeconfig.Context != "" {
		return parts, err
	}

	// The kubeconfig's own namespace is shown only if it is no environment's, and someone has pushed there.
	isPushedHere := func(p epinio.Part) bool { return p.Environment == "" && p.State != epinio.NotCreated }
	if !slices.ContainsFunc(parts, isPushedHere) {
		parts = nil
	}
	var failure error
	for _, environment := range environments {
		options.Environment = environment.Name
		client, err := s.InEnvironment(environment)
		var found []epinio.Part
		if err == nil {
			found, err = client.Systems().Status(ctx, options)
		}
		if err != nil { // not everyone may see production
			s.Report().Warnf("the environment %s cannot be read: %v", environment.Name, err)
		}
		parts, failure = append(parts, found...), cmp.Or(failure, err)
	}
	if len(parts) == 0 {
		return nil, failure
	}
	return parts, nil
}

func (s commands) printParts(parts []epinio.Part) {
	s.Progress.Finish()
	ui.Table(s.Out, parts, s.Output.Wide(),
		cmdutil.IfAny("ENVIRONMENT", func(p epinio.Part) string { return p.Environment }),
		cmdutil.Column("NAME", func(p epinio.Part) string { return p.Meta.Name }),
		cmdutil.Column("KIND", func(p epinio.Part) string { return cmp.Or(p.Catalog, p.Kind) }),
		cmdutil.Column("STATE", func(p epinio.Part) string {
			if p.Left {
				return p.State + ", not in the manifest"
			}
			return p.State
		}),
		cmdutil.Column("COMMIT", func(p epinio.Part) string { return p.Commit }),
		cmdutil.Column("URL", func(p epinio.Part) string { return strings.Join(p.URLs, " ") }),
		cmdutil.Wide("NAMESPACE", func(p epinio.Part) string { return p.Meta.Namespace }),
		cmdutil.Wide("IMAGE", func(p epinio.Part) string { return p.Image }),
		cmdutil.Wide("MESSAGE", func(p epinio.Part) string { return p.Message }),
	)
}
