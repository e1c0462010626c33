package appcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// Dev returns the command that serves a folder while it is edited.
func Dev(session *cmdutil.Session) *cobra.Command {
	s := commands{Session: session}
	cmd := &cobra.Command{
		Use:   "dev [MANIFEST]",
		Short: "Serve each save at once, at a URL of its own",
		Long: `Serve each save at once, at a URL of its own, and show the log.

It runs a pod beside an app that has been pushed, with that app's variables and
bindings: so it works on the app's own databases. What the app serves does not
change. A saved file is copied into the pod, and the process is restarted; what
needs a build gets one. The pod goes when the command ends.`,
		Example: `  # In the folder of an app that has been pushed
  kubectl epinio dev

  # One app of a manifest with several, beside that of staging
  kubectl epinio dev --only api --environment staging`,
		Args: cmdutil.Arguments(0, 1),
	}
	options := epinio.DevOptions{Dir: ".", Log: s.showLogLine, Failed: s.ShowError}
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "the app's `name` (default: the manifest's, else the folder's)")
	flags.StringVarP(&options.Path, "path", "p", "", "the `folder` of the source")
	flags.StringVar(&options.Only, "only", "", "of the manifest's apps, the one of this `name`")
	addEngineFlag(cmd, &options.BuildEngine)
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		s.PrintsURLs = true
		options.Manifest, options.Environment = cmdutil.Arg(args, 0, ""), s.Environment
		return s.Client.Apps().Dev(ctx, options)
	})
	return cmdutil.TakesManifest(cmdutil.MayChange(cmd))
}
