package backupcmd

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s commands) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore " + s.usage + " (BACKUP | --file FILE)",
		Short: "Replace the data of " + s.noun + " by a backup",
		Long: "Replace the data of " + s.noun + " by a backup, or by a file that was made elsewhere.\n" +
			"It takes a backup first, and leaves either the old data or the new.",
		Example: s.examples("restore", "latest", "--file "+s.file),
		Args:    cmdutil.Arguments(s.naming(), s.naming()+1),
	}
	file := cmd.Flags().StringP("file", "f", "", "restore this `file`, or - for standard input")
	noBackup := cmd.Flags().Bool("no-backup", false, "take no backup of the data that is replaced")
	from := s.addFrom(cmd)
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		backups, what := s.open(s.Client, args)
		options := epinio.RestoreOptions{ID: cmdutil.Arg(args, s.naming(), ""), NoBackup: *noBackup}
		if (options.ID == "") == (*file == "") || *file != "" && *from != "" {
			return cmdutil.UsageError(cmd, errors.New("give either a backup or --file"))
		}
		options.Confirm = func(backup epinio.Backup) error {
			return s.Confirm(ctx, s.consequence(what, *file, backup, *noBackup))
		}
		restore := func(file io.Reader, size int64) error {
			options.File, options.Size = file, size
			result, err := backups.From(*from).Restore(ctx, options)
			if err == nil {
				s.PrintResult(result, "restored")
			}
			return err
		}
		if *file == "" {
			return restore(nil, 0)
		}
		return s.ReadFile(*file, restore)
	})
	return s.WithDryRun(s.WithYes(cmd))
}

func (s commands) consequence(what, file string, backup epinio.Backup, noBackup bool) string {
	source := file
	switch {
	case file == "-":
		source = "standard input"
	case backup.Size > 0:
		source = "the backup " + backup.ID + " (" + ui.Age(backup.Time) + " old, " + progress.Bytes(backup.Size) + ")"
	case file == "":
		source = "the backup " + backup.ID
	}
	safety := "after taking a backup"
	if noBackup {
		safety = "and keeps no backup of it"
	}
	return "replaces the data of " + what + ", in namespace " + s.Client.Namespace() + ", by " + source + ", " + safety
}
