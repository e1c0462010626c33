package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

func (s *session) printPreview(preview *apps.Preview) error {
	return s.printOne(preview, "", func() {
		if source := preview.Source; source != nil {
			s.printLine("The source has %s, %s. The largest:", progress.Count(source.Files, "file"), progress.Bytes(source.Bytes))
			for _, share := range source.Largest {
				s.printLine("  %9s  %s", progress.Bytes(share.Bytes), share.Path)
			}
		}
		if preview.Build {
			s.printLine("It would be built, after uploading what the app's volume lacks.")
		}
		for _, service := range preview.Services {
			s.printLine("The service %s would be created and bound.", service)
		}
		if len(preview.Changes) > 0 {
			s.printLine("Changes: %s", strings.Join(preview.Changes, ", "))
		} else if preview.Diff == "" && !preview.Build {
			s.printLine("Nothing would change.")
		}
		s.printDiff(preview.Diff)
	})
}

func (s *session) printDiff(diff string) {
	for line := range strings.Lines(diff) {
		s.printLine("%s", strings.TrimSuffix(line, "\n"))
	}
}

func addManifestFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "manifest", "f", "", "the manifest `file` (default: ./epinio.yml)")
}

func (s *session) appDiffCommand() *cobra.Command {
	var push apps.Push
	cmd := &cobra.Command{
		Use: "diff [NAME]", Short: "Show how the live objects differ from the manifest", Args: arguments(0, 1),
		Long: `Show how the live objects differ from the manifest, or where there is none from the
stored definition. Changes made by hand show too. Secret values are masked.

It exits with 0 for no difference, 1 for a difference, and above 1 for a failure.`,
		Example: "  kubectl epinio app diff\n  kubectl epinio app diff shop",
	}
	addManifestFlag(cmd, &push.Manifest)
	var diff string
	compare := s.run(func(ctx context.Context, args []string) (err error) {
		push.Name = append(args, "")[0]
		diff, err = s.apps().Diff(ctx, push)
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := compare(cmd, args); err != nil {
			failure := fault.Explain(err)
			failure.Kind = max(failure.Kind, fault.Invalid)
			return failure
		}
		if s.printDiff(diff); diff != "" {
			return fault.Exit(1)
		}
		return nil
	}
	return s.onApp(cmd)
}

func (s *session) appSyncCommand() *cobra.Command {
	return s.changing(&cobra.Command{
		Use: "sync NAME", Short: "Undo changes made by hand: put the stored definition back", Example: "  kubectl epinio app sync shop",
		RunE: s.run(func(ctx context.Context, args []string) error { return s.changed(s.apps().Sync(ctx, args[0])) }),
	})
}
