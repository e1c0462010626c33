package appcmd

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

func (s commands) copyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp SOURCE TARGET",
		Short: "Copy a file or a folder to or from an app",
		Long: `Copy a file or a folder to or from an app. One of the two is APP:PATH, or beside a manifest :PATH.
A target that is a folder, or ends with a slash, gets the source inside it.

A volume can be copied whatever the image has, and while the app is stopped. Any other path is one
of an instance, and needs tar in the image.`,
		Example: "  kubectl epinio app cp shop:/data ./backup\n  kubectl epinio app cp flows.json shop:/data/",
		Args:    cmdutil.Arguments(2, 2),
	}
	instance := addInstance(cmd, "")
	cmd.RunE = s.Stream(func(ctx context.Context, args []string) error {
		from, to := remotePath.FindStringSubmatch(args[0]), remotePath.FindStringSubmatch(args[1])
		if (from == nil) == (to == nil) || args[0] == "" || args[1] == "" {
			return cmdutil.UsageError(cmd, errors.New("give one path of this machine, and one as APP:PATH"))
		}
		remote := slices.Concat(from, to)
		name := remote[1]
		if name == "" {
			own, err := epinio.AppNameIn(".")
			if own == "" {
				return cmp.Or(err, cmdutil.UsageError(cmd, errors.New("the app's name is optional only beside an epinio.yml")))
			}
			name = own
		}
		if from != nil {
			return s.Client.Apps().CopyOut(ctx, name, *instance, remote[2], args[1])
		}
		return s.Client.Apps().CopyIn(ctx, name, *instance, args[0], remote[2])
	})
	return cmdutil.MayChange(cmd)
}

// remotePath does not match a drive of Windows, such as C:\data, nor a local name that starts with ./ or /.
var remotePath = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*|):([^\\].*)$`)
