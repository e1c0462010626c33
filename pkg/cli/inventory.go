package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) inventoryCommand() *cobra.Command {
	cmd := s.asList(&cobra.Command{
		Use: "inventory", Short: "List what runs at which version, base images included", Example: "  kubectl epinio inventory -A -o wide",
		RunE: s.run(func(ctx context.Context, _ []string) error {
			items, err := s.apps().Inventory(ctx)
			if err != nil {
				return err
			}
			return printList(s, "apps or services", items, func(i view.Item) view.Meta { return i.Meta },
				column("KIND", func(i view.Item) string { return i.Kind }),
				column("CHART", func(i view.Item) string { return i.Chart + " " + i.ChartVersion }),
				column("IMAGE", func(i view.Item) string { return commas(namesOf(i.Images, s.shortImage)) }),
				column("BUILDPACKS", func(i view.Item) string { return commas(i.Buildpacks) }),
				column("NEWER BASE", newerBase),
				wide("BUILDER", func(i view.Item) string { return i.Builder }),
				wide("BASE", func(i view.Item) string { return i.Base }))
		}),
	})
	cmd.Aliases = nil
	return cmd
}

func (s *session) shortImage(image string) string {
	if s.output.Wide() {
		return image
	}
	return fmt.Sprintf("%.19s", image[strings.LastIndexAny(image, "@/")+1:])
}

func newerBase(item view.Item) string {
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
