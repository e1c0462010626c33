package opscmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
)

func (s *commands) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a short, commented epinio.yml",
		Args:    cmdutil.Arguments(0, 0),
		Example: "  kubectl epinio init --name shop\n  kubectl epinio init --schema > epinio.schema.json",
	}
	name := cmd.Flags().String("name", "", "the app's `name` (default: the folder's)")
	schema := cmd.Flags().Bool("schema", false, "print the manifest's JSON Schema instead, for editors")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *schema {
			text, err := manifest.Schema()
			fmt.Fprint(s.Out, text)
			return err
		}
		if err := manifest.Init(".", *name); err != nil {
			return err
		}
		s.PrintLine("Wrote epinio.yml. Next: kubectl epinio push")
		return nil
	}
	return cmd
}
