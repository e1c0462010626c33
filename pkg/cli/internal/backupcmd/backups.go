package backupcmd

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s commands) backupsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backups " + s.usage + " [BACKUP...]",
		Short:   "List, download or delete the backups of " + s.noun,
		Example: s.examples("backups", "", "latest --file "+s.file, "20261229-020000-manual --delete"),
		Args:    cmdutil.Arguments(s.naming(), cmdutil.Unlimited),
	}
	file := cmd.Flags().StringP("file", "f", "", "download the backup to this `file`, or - for standard output")
	remove := cmd.Flags().Bool("delete", false, "delete the backups")
	all := cmd.Flags().Bool("all", false, "with --delete: every backup")
	from := s.addFrom(cmd)
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		backups, what := s.open(s.Client, args)
		backups, ids := backups.From(*from), args[s.naming():]
		switch download := cmd.Flags().Changed("file"); {
		case *remove && !download && *all == (len(ids) == 0):
			return s.delete(ctx, backups, what, ids)
		case *remove || *all || download && len(ids) != 1 || !download && len(ids) > 0:
			return cmdutil.UsageError(cmd, errors.New("give one backup with --file, or backups or --all with --delete"))
		case download:
			return s.WriteFile(*file, func(to io.Writer) error {
				_, err := backups.Download(ctx, ids[0], to)
				return err
			})
		default:
			return s.list(ctx, backups, what)
		}
	})
	return s.WithYes(s.WithOutput(cmd))
}

func (s commands) list(ctx context.Context, backups epinio.Backups, what string) error {
	all, err := backups.List(ctx)
	if err != nil {
		return err
	}
	id := func(b epinio.Backup) string { return b.ID }
	if !s.Output.ForPeople() {
		return s.Output.Print(s.Out, cmdutil.NonNil(all), cmdutil.NamesOf(all, id)...)
	}
	if len(all) == 0 {
		s.Report().Notef("There are no backups of %s.", what)
		return nil
	}
	ui.Table(s.Out, all, s.Output.Wide(), cmdutil.Column("BACKUP", id),
		cmdutil.Column("AGE", func(b epinio.Backup) string { return ui.Age(b.Time) }),
		cmdutil.Column("SIZE", func(b epinio.Backup) string { return progress.Bytes(b.Size) }),
		cmdutil.Column("KEPT IN", places),
		cmdutil.Wide("FILE", func(b epinio.Backup) string { return b.File }),
		cmdutil.Wide("SHA-256", func(b epinio.Backup) string { return b.SHA256 }))
	return nil
}

func places(b epinio.Backup) string {
	var all []string
	if b.InCluster {
		all = append(all, "cluster")
	}
	if b.InBucket {
		all = append(all, "bucket")
	}
	return cmdutil.Commas(all)
}

func (s commands) delete(ctx context.Context, backups epinio.Backups, what string, ids []string) error {
	var deleted []string
	options := epinio.DeleteBackupsOptions{IDs: ids, All: len(ids) == 0, Confirm: func(all []epinio.Backup) error {
		deleted = cmdutil.NamesOf(all, func(b epinio.Backup) string { return b.ID })
		return s.Confirm(ctx, "destroys "+progress.Count(len(all), "backup")+" of "+what+": "+strings.Join(deleted, ", "))
	}}
	if _, err := backups.Delete(ctx, options); err != nil {
		return err
	}
	for _, id := range deleted {
		s.Done(id, "deleted")
	}
	return nil
}
