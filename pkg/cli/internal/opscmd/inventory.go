package opscmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

func (s *commands) inventoryCommand() *cobra.Command {
	cmd := s.AsList(&cobra.Command{
		Use:     "inventory",
		Short:   "List what runs at which version, base images included",
		Example: "  kubectl epinio inventory -A -o wide",
		RunE: s.Run(func(ctx context.Context, _ []string) error {
			items, err := s.Client.Inventory(ctx)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(s.Session, "apps or services", items, func(i epinio.InventoryItem) epinio.Meta {
				return i.Meta
			},
				cmdutil.Column("KIND", func(i epinio.InventoryItem) string { return i.Kind }),
				cmdutil.Column("CHART", func(i epinio.InventoryItem) string { return i.Chart + " " + i.ChartVersion }),
				cmdutil.Column("IMAGE", func(i epinio.InventoryItem) string {
					return cmdutil.Commas(cmdutil.NamesOf(i.Images, s.shortImage))
				}),
				cmdutil.Column("BUILDPACKS", func(i epinio.InventoryItem) string { return cmdutil.Commas(i.Buildpacks) }),
				cmdutil.Column("NEWER BASE", newerBase),
				cmdutil.Wide("BUILDER", func(i epinio.InventoryItem) string { return i.Builder }),
				cmdutil.Wide("BASE", func(i epinio.InventoryItem) string { return i.Base }))
		}),
	})
	cmd.Aliases = nil
	return cmd
}

func (s *commands) shortImage(image string) string {
	if s.Output.Wide() {
		return image
	}
	return fmt.Sprintf("%.19s", image[strings.LastIndexAny(image, "@/")+1:])
}

func newerBase(item epinio.InventoryItem) string {
	switch {
	case item.NewerBase == nil && item.Builder != "":
		return "unknown"
	case item.NewerBase == nil:
		return "-"
	case *item.NewerBase:
		return "yes"
	default:
		return "no"
	}
}
