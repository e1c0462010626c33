package opscmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/doctor"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s *commands) doctorCommand() *cobra.Command {
	var wish appspec.Staging
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check that pushing will work here, by trying each part",
		Example: "  kubectl epinio doctor",
		Args:    cmdutil.Arguments(0, 0),
		RunE: s.run(func(ctx context.Context, _ []string) error {
			findings := doctor.Examine(ctx, s.cluster, wish, s.Report())
			if ctx.Err() != nil && !s.Output.ForPeople() { // a script gets one document: the error
				return ctx.Err()
			}
			err := s.PrintOne(findings, s.cluster.Namespace, func() { s.describeFindings(findings) })
			if err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Problem }) {
				return fault.Exit(fault.Failed) // the findings say it all
			}
			return nil
		}),
	}
	cmdutil.AddStagingFlags(cmd, &wish.Builder, &wish.Registry, &wish.RegistrySecret)
	return s.WithOutput(cmd)
}

func (s *commands) describeFindings(findings []doctor.Finding) {
	for _, f := range findings {
		ui.Paragraph(s.Out, fmt.Sprintf("%-8s %-12s ", f.Status, f.Check), f.Message)
		for _, line := range f.Evidence {
			ui.Paragraph(s.Out, "           | ", line)
		}
		for line := range strings.Lines(f.Remedy) {
			ui.Paragraph(s.Out, "           ", strings.TrimSuffix(line, "\n"))
		}
	}
}
