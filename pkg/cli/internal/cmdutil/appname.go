package cmdutil

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// An Omission tells from a command line alone that it leaves out the app's name, though the number of its arguments
// would do with the name. It never holds for a line that could have worked with the name in place.
type Omission func(cmd *cobra.Command, args []string) bool

// OptionalApp lets a command leave out the app's name, which is its argument at a position, beside a manifest.
// The name is taken to be left out if the arguments are too few without it, or if one of the omissions holds.
func OptionalApp(cmd *cobra.Command, position int, omissions ...Omission) *cobra.Command {
	check, run := cmd.Args, cmd.RunE
	withName := func(args []string, name string) []string {
		return slices.Insert(slices.Clone(args), min(position, len(args)), name)
	}
	isOmitted := func(args []string) bool {
		return check(cmd, withName(args, "app")) == nil &&
			(check(cmd, args) != nil || slices.ContainsFunc(omissions, func(o Omission) bool { return o(cmd, args) }))
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if isOmitted(args) {
			return nil
		}
		return check(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !isOmitted(args) {
			return run(cmd, args)
		}
		name, err := AppNameFor(cmd)
		tooFew := check(cmd, args)
		nameFollowsDashes := name == "" || cmd.Parent() != cmd.Root() && Arg(args, 0, "") == name
		switch {
		case err != nil:
			return err
		case cmd.ArgsLenAtDash() == 0 && tooFew == nil && nameFollowsDashes: // as in "app exec -- NAME COMMAND"
			return run(cmd, args)
		case name == "":
			return MissingAppName(cmd)
		case tooFew != nil && cmd.ArgsLenAtDash() != 0 && slices.Contains(args, name): // so something else is missing
			return tooFew
		default:
			return run(cmd, withName(args, name))
		}
	}
	return cmd
}

// MissingAppName is the error for a name that is left out in a folder with no manifest.
func MissingAppName(cmd *cobra.Command) error {
	return UsageError(cmd, errors.New("an argument is missing; the app's name is optional only beside an epinio.yml"))
}

// AppNameFor returns the name of the one app in the folder's manifest, or "" if there is no manifest.
func AppNameFor(cmd *cobra.Command) (string, error) {
	environment, _ := cmd.Flags().GetString("environment") // every command has it
	return epinio.AppNameInEnvironment(".", environment)
}
