package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// changing is onApp for a command that changes it.
func (s *session) changing(cmd *cobra.Command) *cobra.Command { return s.withDryRun(s.onApp(cmd)) }

// changed says what a change came to.
func (s *session) changed(result apps.Result, err error) error {
	if err != nil {
		return err
	}
	switch name := result.Values.Record.Name; {
	case result.Effect == apps.Planned:
		return s.printPreview(result.Preview)
	case result.Effect == apps.Unchanged:
		s.printLine("%s is unchanged", name)
	case result.Effect == apps.Deployed:
		s.printLine("%s is updated", name)
	case result.Effect == apps.Deleted:
		s.printLine("%s is deleted", name)
	case !result.Values.Deployed() && !result.Values.Record.Waiting:
		s.printLine("%s is saved, and will run when it is pushed", name)
	case result.Values.Record.Waiting:
		s.printLine("%s is saved; that takes effect at its next restart or change", name)
	default:
		s.printLine("%s is saved", name)
	}
	return nil
}

func addNoRestart(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "no-restart", false, "only save the change, and leave the instances as they are")
}

func (s *session) appCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Record an app ahead of its first push",
		Example: "  kubectl epinio app create shop -i 2 -e GREETING=hello", ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addAppFlags(cmd)
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		options, err := flags.resolve()
		if err != nil {
			return err
		}
		return s.changed(s.apps().Create(ctx, args[0], apps.Push(options).Change()))
	})
	return s.changing(cmd)
}

func (s *session) appUpdateCommand() *cobra.Command {
	update := apps.Update{Action: "update"}
	cmd := &cobra.Command{Use: "update NAME", Short: "Change an app without building it", Example: "  kubectl epinio app update shop -i 3 -r shop.example.com"}
	flags := addAppFlags(cmd)
	addNoRestart(cmd, &update.NoRestart)
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		options, err := flags.resolve()
		if err != nil {
			return err
		}
		update.Change = apps.Push(options).Change()
		return s.changed(s.apps().Update(ctx, args[0], update))
	})
	return s.changing(cmd)
}

func (s *session) appStartCommand() *cobra.Command {
	return s.changing(&cobra.Command{
		Use: "start NAME", Short: "Start an app that was stopped", Example: "  kubectl epinio app start shop",
		RunE: s.run(func(ctx context.Context, args []string) error { return s.changed(s.apps().Start(ctx, args[0])) }),
	})
}

func (s *session) appStopCommand() *cobra.Command {
	return s.changing(&cobra.Command{
		Use: "stop NAME", Short: "Stop all of an app's processes and tasks", Example: "  kubectl epinio app stop shop",
		RunE: s.run(func(ctx context.Context, args []string) error { return s.changed(s.apps().Stop(ctx, args[0])) }),
	})
}

func (s *session) appRestartCommand() *cobra.Command {
	return s.changing(&cobra.Command{
		Use: "restart NAME", Short: "Replace an app's instances, one by one", Example: "  kubectl epinio app restart shop",
		RunE: s.run(func(ctx context.Context, args []string) error { return s.changed(s.apps().Restart(ctx, args[0])) }),
	})
}

func (s *session) appScaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "scale NAME COUNT", Short: "Set how many instances run", Args: arguments(1, 2),
		Example: "  kubectl epinio app scale shop 3\n  kubectl epinio app scale shop 2 --process worker",
	}
	process := cmd.Flags().String("process", appspec.Web, "the `process` to scale")
	flagged := cmd.Flags().StringP("instances", "i", "", "the `count`, in place of the argument")
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		count, err := strconv.ParseUint(append(args, *flagged)[1], 10, 31)
		if err != nil {
			return usageError(cmd, errors.New("the count must be a whole number, 0 or more"))
		}
		if *process != appspec.Web {
			return s.changed(s.apps().ScaleProcess(ctx, args[0], *process, int32(count)))
		}
		return s.changed(s.apps().Update(ctx, args[0], apps.Update{Action: "scale", Change: appspec.Change{Instances: new(int32(count)), Start: true}}))
	})
	return s.changing(cmd)
}

func (s *session) appRestageCommand() *cobra.Command {
	var options apps.Restage
	cmd := &cobra.Command{
		Use: "restage NAME", Short: "Build an app's stored source again", Example: "  kubectl epinio app restage shop",
		RunE: s.run(func(ctx context.Context, args []string) error {
			return s.changed(s.apps().Restage(ctx, args[0], options))
		}),
	}
	addNoRestart(cmd, &options.NoRestart)
	cmd.Flags().BoolVar(&options.Latest, "latest-source", false, "build what was last uploaded, even if it is newer than what runs")
	return s.changing(cmd)
}

func (s *session) appRollbackCommand() *cobra.Command {
	return s.changing(&cobra.Command{
		Use: "rollback NAME [REVISION]", Short: "Bring back an earlier image, environment and settings",
		Long: `Bring back an earlier revision's image, environment and settings together.

Without a revision, that is the last one that ran before the present one. The
release command is not run, and data is not rolled back.`,
		Example: "  kubectl epinio app rollback shop\n  kubectl epinio app rollback shop 4",
		Args:    arguments(1, 2), ValidArgsFunction: s.complete(s.appNames, s.revisions),
		RunE: s.run(func(ctx context.Context, args []string) error {
			revision, err := strconv.ParseUint(append(args, "0")[1], 10, 31)
			if err != nil {
				return fault.Invalid.Errorf("%q is not a revision's number", args[1]).Advise("See them: kubectl epinio app history %s", args[0])
			}
			return s.changed(s.apps().Rollback(ctx, args[0], int(revision)))
		}),
	})
}

func (s *session) appDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete NAME...", Short: "Delete apps, with their source, cache and history",
		Long:    "Delete apps, with their source, cache and history. Configurations and services stay.",
		Example: "  kubectl epinio app delete shop", ValidArgsFunction: s.completeEach(s.appNames),
	}
	images := cmd.Flags().Bool("delete-image", false, "also delete the app's images from your own registry")
	cmd.RunE = s.run(func(ctx context.Context, names []string) error {
		if *images {
			if err := s.confirm(ctx, "deletes every image that was built for the app, even one that runs elsewhere"); err != nil {
				return err
			}
		}
		return s.eachApp(ctx, names, func(name string) (apps.Result, error) { return s.apps().Delete(ctx, name, *images) })
	})
	return s.withDryRun(s.withYes(namesOrAll(cmd, "delete every app of the namespace")))
}

// eachApp changes the named apps, or with no names all. One that fails does not stop the others.
func (s *session) eachApp(ctx context.Context, names []string, change func(name string) (apps.Result, error)) (err error) {
	if len(names) == 0 {
		if names, err = s.apps().Names(ctx); err != nil {
			return err
		}
	}
	return s.each(ctx, names, func(name string) error { return s.changed(change(name)) })
}

// each returns the last failure, and shows the others as they happen.
func (s *session) each(ctx context.Context, names []string, do func(name string) error) (failure error) {
	for _, name := range names {
		if err := do(name); err != nil {
			if failure != nil {
				s.progress.Error(failure)
			}
			if failure = err; len(names) > 1 {
				failure = fmt.Errorf("%s: %w", name, err)
			}
		}
		if ctx.Err() != nil {
			return cmp.Or(failure, ctx.Err())
		}
	}
	return failure
}
