package cmdutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// The annotations of a command.
const (
	// manifestArgument marks one whose first argument may be a manifest. Its value is "always" if that is all it can be.
	manifestArgument = "manifest-argument"
	// aboutPreviews marks one that acts where the manifest keeps its previews.
	aboutPreviews = "about-previews"
	// changes marks one that may change what is in its namespace, though it has no dry run; or with "no", the reverse.
	changes = "changes"
)

func annotate(cmd *cobra.Command, key, value string) *cobra.Command {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[key] = value
	return cmd
}

// TakesManifest marks a command whose argument is a manifest.
func TakesManifest(cmd *cobra.Command) *cobra.Command {
	return annotate(cmd, manifestArgument, "always")
}

// TakesNameOrManifest marks a command whose argument is a manifest if it looks like a path.
func TakesNameOrManifest(cmd *cobra.Command) *cobra.Command {
	return annotate(cmd, manifestArgument, "maybe")
}

// LooksLikePath is true of what has a dot or a slash.
func LooksLikePath(word string) bool { return strings.ContainsAny(word, `./\`) }

// AboutPreviews marks a command that acts in the namespace of the manifest's previews, unless it is given another.
func AboutPreviews(cmd *cobra.Command) *cobra.Command { return annotate(cmd, aboutPreviews, "yes") }

// MayChange marks a command that has no dry run, and that a protected environment asks about all the same.
func MayChange(cmd *cobra.Command) *cobra.Command { return annotate(cmd, changes, "yes") }

// ChangesElsewhere marks a command that only reads its own namespace.
func ChangesElsewhere(cmd *cobra.Command) *cobra.Command { return annotate(cmd, changes, "no") }

func mayChange(cmd *cobra.Command) bool {
	return cmd.Annotations[changes] == "yes" || cmd.Annotations[changes] == "" && cmd.Flags().Lookup("dry-run") != nil
}

// AddYesForProtected gives --yes to each command that a protected environment asks about, if it has none of its own.
func (s *Session) AddYesForProtected(cmd *cobra.Command) {
	if mayChange(cmd) && cmd.Flags().Lookup("yes") == nil {
		s.WithYes(cmd).Flags().Lookup("yes").Hidden = true
	}
	for _, child := range cmd.Commands() {
		s.AddYesForProtected(child)
	}
}

// WithPreview adds --preview, which chooses the environment of previews.
func (s *Session) WithPreview(cmd *cobra.Command, usage string) *cobra.Command {
	cmd.Flags().StringVar(&s.Preview, "preview", "", usage)
	return cmd
}

// ChooseEnvironment has --environment or --preview set the namespace and the context. It runs before any command.
func (s *Session) ChooseEnvironment(cmd *cobra.Command, args []string) error {
	flags, kubeconfig := cmd.Flags(), s.Kubeconfig
	for _, flag := range []string{"environment", "preview"} {
		if flags.Changed(flag) && flags.Lookup(flag).Value.String() == "" { // as from a variable that is not set
			return UsageError(cmd, errors.New("--"+flag+" is empty"))
		}
	}
	s.givenContext = *kubeconfig.Context
	name, onlyDefaults := s.Environment, false
	if s.Preview != "" || cmd.Annotations[aboutPreviews] != "" {
		name, onlyDefaults = cmp.Or(name, epinio.PreviewEnvironment), s.Environment+s.Preview == ""
	}
	if name == "" && !mayChange(cmd) {
		return nil
	}
	var err error
	s.layout, err = epinio.ReadLayout(".", manifestOf(cmd, args))
	if name == "" { // a command that needs the manifest will say what is wrong with it
		return nil
	} else if err != nil {
		return err
	}
	s.chosen, err = s.layout.Environment(name)
	if err != nil {
		return err
	}
	if onlyDefaults {
		*kubeconfig.Namespace = cmp.Or(*kubeconfig.Namespace, s.chosen.Namespace)
		*kubeconfig.Context = cmp.Or(*kubeconfig.Context, s.chosen.Context)
		return nil
	}
	return cmp.Or(
		s.chooseFlag("namespace", kubeconfig.Namespace, s.chosen.Namespace),
		s.chooseFlag("context", kubeconfig.Context, s.chosen.Context))
}

func (s *Session) chooseFlag(name string, flag *string, value string) error {
	if *flag != "" && value != "" && *flag != value {
		return fault.Invalid.Errorf("the environment %s is in the %s %s, and not in %s", s.chosen.Name, name, value, *flag).
			Advise("Leave out --%s.", name)
	}
	*flag = cmp.Or(value, *flag)
	return nil
}

func manifestOf(cmd *cobra.Command, args []string) string {
	if flag := cmd.Flags().Lookup("manifest"); flag != nil && flag.Value.String() != "" {
		return flag.Value.String()
	}
	kind, first := cmd.Annotations[manifestArgument], Arg(args, 0, "")
	if kind == "always" || kind != "" && LooksLikePath(first) {
		return first
	}
	return ""
}

// ConfirmProtected asks before a client changes a protected environment, however the command has named its place.
func (s *Session) ConfirmProtected(ctx context.Context, layout epinio.Layout, client *epinio.Client) error {
	environment := layout.EnvironmentOf(client)
	if client == s.Client && s.chosen.Protected { // as that of previews can be
		environment = s.chosen
	}
	if !environment.Protected || s.DryRun {
		return nil
	}
	return s.Confirm(ctx, fmt.Sprintf("acts on %s, which is a protected environment", environment.Name))
}
