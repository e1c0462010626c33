package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) appCommand() *cobra.Command {
	return alias(group("app", "Look at apps, and change them",
		s.pushCommand(), s.appListCommand(), s.appShowCommand(), s.appLogsCommand(), s.appOpenCommand(), s.appManifestCommand(),
		s.appCreateCommand(), s.appUpdateCommand(), s.appDeleteCommand(), s.appEnvCommand(),
		s.appStartCommand(), s.appStopCommand(), s.appScaleCommand(), s.appRestartCommand(), s.appRestageCommand(),
		s.appHistoryCommand(), s.appRollbackCommand(), s.appExecCommand(), s.appRunCommand(), s.appPortForwardCommand(),
		s.appDiffCommand(), s.appSyncCommand(), s.appRenderCommand(), s.appExportCommand(), s.appImportCommand(), s.appPromoteCommand(),
		s.appChartCommand(), s.appUpgradeCommand(), s.appRebaseCommand(), s.appSBOMCommand(), s.appWatchCommand(),
	), "apps")
}

// onApp makes a command's first argument the name of an app.
func (s *session) onApp(cmd *cobra.Command) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = arguments(1, 1)
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = s.complete(s.appNames)
	}
	return cmd
}

func (s *session) appListCommand() *cobra.Command {
	return s.asList(&cobra.Command{
		Use: "list", Short: "List apps", Example: "  kubectl epinio app list",
		RunE: s.run(func(ctx context.Context, _ []string) error {
			client, err := s.client()
			if err != nil {
				return err
			}
			list := client.List
			if s.allNamespaces {
				list = client.ListAll
			}
			apps, err := list(ctx)
			if err != nil {
				return err
			}
			return printList(s, "apps", apps, func(a view.App) view.Meta { return a.Meta },
				column("STATUS", func(a view.App) string { return string(a.State) }),
				column("READY", readyCount),
				column("ROUTES", func(a view.App) string { return commas(a.Configuration.Routes) }),
				column("AGE", func(a view.App) string { return ui.Age(a.Meta.CreatedAt) }),
				wide("BOUND", func(a view.App) string {
					return commas(slices.Concat(a.Configuration.Configurations, a.Configuration.Services))
				}),
				wide("IMAGE", func(a view.App) string { return a.ImageURL }),
				column("DETAILS", func(a view.App) string { return a.StatusMessage }),
			)
		}),
	})
}

func readyCount(a view.App) string {
	if a.Deployment == nil {
		return "-"
	}
	return a.Deployment.Status
}

func (s *session) appShowCommand() *cobra.Command {
	return s.onApp(s.withOutput(&cobra.Command{
		Use: "show NAME", Short: "Describe an app and its instances", Example: "  kubectl epinio app show shop",
		RunE: s.run(func(ctx context.Context, args []string) error {
			client, err := s.client()
			if err != nil {
				return err
			}
			a, err := client.Get(ctx, args[0])
			if err != nil {
				return err
			}
			return s.printOne(a, a.Meta.Name, func() { s.describeApp(a) })
		}),
	}))
}

func (s *session) describeApp(a view.App) {
	c := a.Configuration
	var tasks []string
	for _, name := range slices.Sorted(maps.Keys(c.Tasks)) {
		tasks = append(tasks, name+" ("+c.Tasks[name].Schedule+")")
	}
	ui.Fields(s.Out,
		"Name", a.Meta.Name, "Namespace", a.Meta.Namespace, "Age", ui.Age(a.Meta.CreatedAt),
		"Status", strings.TrimSuffix(string(a.State)+": "+a.StatusMessage, ": "), "Ready", readyCount(a),
		"Instances", strconv.Itoa(int(c.Instances)),
		"URL", lines(a.URLs), "Routes", lines(c.Routes), "Internal URL", a.InternalURL,
		"Origin", a.Origin.String(), "Builder", a.Staging.Builder, "Last build", a.StagingStatus, "Image", a.ImageURL,
		"Chart", c.AppChart, "Chart values", lines(assignments(c.Settings)),
		"Variables", strings.Join(slices.Sorted(maps.Keys(c.Environment)), ", "),
		"Configurations", strings.Join(c.Configurations, ", "), "Services", strings.Join(c.Services, ", "), "Tasks", lines(tasks),
		"Helm release", strings.TrimSuffix(fmt.Sprintf("%s, revision %d", a.Release, a.Revision), ", revision 0"),
	)
	if a.Deployment != nil && len(a.Deployment.Replicas) > 0 {
		fmt.Fprintln(s.Out)
		s.describeInstances(slices.SortedFunc(maps.Values(a.Deployment.Replicas), func(a, b view.Replica) int { return strings.Compare(a.Name, b.Name) }))
	}
	if len(a.Warnings) > 0 {
		fmt.Fprintln(s.Out, "\nRecent warnings:")
		for _, warning := range a.Warnings {
			s.printLine("  %s ago, %s: %s", ui.Age(warning.Time), warning.Object, warning.Message)
		}
	}
}

func (s *session) describeInstances(replicas []view.Replica) {
	measured := slices.ContainsFunc(replicas, func(r view.Replica) bool { return r.MetricsOK })
	ui.Table(s.Out, replicas, measured,
		column("INSTANCE", func(r view.Replica) string { return r.Name }),
		column("PROCESS", func(r view.Replica) string { return r.Process }),
		column("READY", func(r view.Replica) string { return cmp.Or(r.Reason, strconv.FormatBool(r.Ready)) }),
		column("RESTARTS", func(r view.Replica) string { return strconv.Itoa(int(r.Restarts)) }),
		wide("MEMORY", func(r view.Replica) string { return progress.Bytes(r.MemoryBytes) }),
		wide("CPU", func(r view.Replica) string { return fmt.Sprint(r.MilliCPUs, "m") }),
		column("AGE", func(r view.Replica) string { return ui.Age(r.CreatedAt) }),
	)
}

func (s *session) appHistoryCommand() *cobra.Command {
	return s.onApp(s.withOutput(&cobra.Command{
		Use: "history NAME", Short: "List an app's revisions: who changed what, and when", Example: "  kubectl epinio app history shop",
		RunE: s.run(func(ctx context.Context, args []string) error {
			history, err := s.apps().History(ctx, args[0])
			if err != nil {
				return err
			}
			number := func(r view.Revision) string { return strconv.Itoa(r.Revision) }
			if !s.output.ForPeople() {
				return s.output.Print(s.Out, history, namesOf(history, number)...)
			}
			ui.Table(s.Out, history, s.output.Wide(), column("REVISION", number),
				column("WHEN", func(r view.Revision) string { return r.Time.Local().Format("2006-01-02 15:04") }),
				column("USER", func(r view.Revision) string { return r.User }),
				column("ACTION", func(r view.Revision) string { return r.Action }),
				column("OUTCOME", func(r view.Revision) string { return r.Outcome }),
				column("CHANGES", func(r view.Revision) string { return strings.Join(r.Changes, ", ") }),
				wide("IMAGE", func(r view.Revision) string { return r.ImageURL }),
				wide("MESSAGE", func(r view.Revision) string { return r.Message }),
			)
			return nil
		}),
	}))
}

func (s *session) appManifestCommand() *cobra.Command {
	return s.onApp(&cobra.Command{
		Use: "manifest NAME [FILE]", Short: "Write an app's definition as a manifest",
		Long:    "Write an app's definition as a manifest, to FILE or to standard output.\nIt holds the values of the app's variables.",
		Example: "  kubectl epinio app manifest shop epinio.yml", Args: arguments(1, 2),
		RunE: s.run(func(ctx context.Context, args []string) error {
			file := append(args, "-")[1]
			folder, err := filepath.Abs(filepath.Dir(file))
			if err != nil {
				return err
			}
			manifest, err := s.apps().Manifest(ctx, args[0], folder)
			if err != nil {
				return err
			}
			text, err := manifest.Text()
			if err != nil || file == "-" {
				s.printVerbatim(text)
				return err
			}
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				return err
			}
			s.printLine("Wrote %s", file)
			if len(manifest.Configuration.Environment) > 0 {
				s.report().Notef("It holds the values of the app's variables: look for secrets before you commit it.")
			}
			return nil
		}),
	})
}
