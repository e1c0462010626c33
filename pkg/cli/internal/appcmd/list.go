package appcmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"

	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s commands) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List apps",
		Example: "  kubectl epinio app list\n  kubectl epinio app list --watch",
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "print the list again whenever it changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *watch {
			return s.Stream(s.watchList)(cmd, args)
		}
		return s.Run(func(ctx context.Context, _ []string) error {
			apps, err := s.Client.Apps().List(ctx)
			if err != nil {
				return err
			}
			return s.printApps(apps)
		})(cmd, args)
	}
	return s.AsList(cmd)
}

func (s commands) watchList(ctx context.Context, _ []string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := s.Client.Apps().WatchList(ctx, func(apps []epinio.App) {
		if err := s.printApps(apps); err != nil {
			stop(err)
		} else if s.Output.ForPeople() {
			s.PrintLine("")
		}
	})
	if errors.Is(err, context.DeadlineExceeded) { // watching for a while is what was asked for
		return nil
	}
	return err
}

func (s commands) printApps(apps []epinio.App) error {
	return cmdutil.PrintList(s.Session, "apps", apps, func(a epinio.App) epinio.Meta { return a.Meta },
		cmdutil.Column("STATUS", func(a epinio.App) string { return string(a.State) }),
		cmdutil.Column("READY", readyCount),
		cmdutil.Column("ROUTES", func(a epinio.App) string { return cmdutil.Commas(a.Configuration.Routes) }),
		cmdutil.Column("AGE", func(a epinio.App) string { return ui.Age(a.Meta.CreatedAt) }),
		cmdutil.Wide("BOUND", func(a epinio.App) string {
			return cmdutil.Commas(slices.Concat(a.Configuration.Configurations, a.Configuration.Services))
		}),
		cmdutil.Wide("IMAGE", func(a epinio.App) string { return a.ImageURL }),
		cmdutil.Column("DETAILS", func(a epinio.App) string { return a.StatusMessage }),
	)
}

func readyCount(a epinio.App) string {
	if a.Deployment == nil {
		return "-"
	}
	return a.Deployment.Status
}
