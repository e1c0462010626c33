// Package cli is the command line. Each command reads its flags, makes one call, and prints.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

// Run runs a command line, which begins with the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	s := newSession(streams)
	root := s.rootCommand()
	if strings.HasPrefix(filepath.Base(args[0]), completer) {
		args = append([]string{args[0], cobra.ShellCompRequestCmd}, args[1:]...)
	}
	root.SetArgs(append([]string{}, args[1:]...))
	log.SetOutput(io.Discard) // Helm's remarks are meant for the authors of charts

	err := root.ExecuteContext(ctx)
	s.progress.Finish()
	if _, passedOn := errors.AsType[fault.Exit](err); err != nil && !passedOn {
		if ctx.Err() != nil && !fault.Is(err, fault.Interrupted) { // whatever else went wrong, it followed from that
			err = fault.Interrupted.Errorf("interrupted")
		}
		s.fail(err)
	}
	return epinio.ExitCode(err)
}

func newSession(streams genericiooptions.IOStreams) *session {
	return &session{IOStreams: streams, kubeconfig: genericclioptions.NewConfigFlags(true), progress: ui.NewProgress(streams.ErrOut)}
}

func (s *session) rootCommand() *cobra.Command {
	root := group("epinio", "From source code to a running URL, on any Kubernetes cluster")
	root.Long = root.Short + ".\n\nNothing has to be installed in the cluster: the role edit in one namespace is enough."
	root.Example = `  # In a folder of source code
  kubectl epinio push`
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl epinio"}
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.ErrOut)
	root.SetFlagErrorFunc(usageError)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return s.checkClashingFlags(cmd) }

	flags := root.PersistentFlags()
	s.kubeconfig.AddFlags(flags)
	flags.VarP(&s.verbosity, "v", "v", "how much to log of the requests, from 0 to 9")
	// kubectl's flags would drown each command's own, so they have a page to themselves.
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "namespace" && flag.Name != "context" })
	flags.Lookup("namespace").Usage, flags.Lookup("context").Usage = "the namespace to act on", "the kubeconfig context to use"
	flags.DurationVar(&s.timeout, "timeout", 15*time.Minute, "how long to wait in all; 0 is for ever")
	fit := strings.NewReplacer(".FlagUsages ", ".FlagUsagesWrapped 80 ", "for more information about a command", "for more on a command")
	root.SetUsageTemplate(fit.Replace(root.UsageTemplate()) + "Use \"kubectl epinio options\" for all of kubectl's connection flags.\n")

	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"For developers:", []*cobra.Command{
			s.pushCommand(), s.initCommand(), s.buildCommand(), s.appCommand(), s.serviceCommand(), s.configurationCommand(), s.targetCommand(),
		}},
		{"For Ops:", []*cobra.Command{s.platformCommand(), s.namespaceCommand(), s.buildImageCommand(), s.doctorCommand(), s.inventoryCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, command := range section.commands {
			command.GroupID = section.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(s.versionCommand(), s.infoCommand(), s.completionCommand(), optionsCommand())
	root.AddCommand(replacedCommands()...)
	s.completeFlags(root)
	root.SetHelpFunc(printHelp)
	return root
}

func printHelp(cmd *cobra.Command, _ []string) {
	fmt.Fprintf(cmd.OutOrStdout(), "%s\n\n%s", description(cmd), cmd.UsageString())
}

// description is what a command's help begins with, with each paragraph wrapped anew.
func description(cmd *cobra.Command) string {
	paragraphs := strings.Split(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = wordwrap.WrapString(strings.Join(strings.Fields(paragraph), " "), 79)
	}
	return strings.Join(paragraphs, "\n\n")
}

// group returns a command that only holds others.
func group(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2, Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			err := fault.Invalid.Errorf("%q is not a command of %q", args[0], cmd.CommandPath())
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				return err.Advise("Did you mean %q?", similar[0])
			}
			return err.Advise("See: %s --help", cmd.CommandPath())
		},
	}
	if cmd.AddCommand(children...); len(children) > 0 {
		cmd.Example = children[0].Example
	}
	return cmd
}

func alias(cmd *cobra.Command, aliases ...string) *cobra.Command {
	cmd.Aliases = aliases
	return cmd
}

func usageError(cmd *cobra.Command, err error) error {
	return fault.Invalid.Errorf("%w", err).Advise("Usage: %s", cmd.UseLine()).Advise("See: %s --help", cmd.CommandPath())
}

const unlimited = -1

// arguments checks how many there are.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most && most != unlimited:
			return usageError(cmd, errors.New("there are too many arguments"))
		}
		return nil
	}
}

func optionsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "options", Short: "List the flags that every command takes", Example: "  kubectl epinio options", Args: arguments(0, 0),
		Run: func(cmd *cobra.Command, _ []string) {
			flags := cmd.Root().PersistentFlags()
			flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			cmd.Print(flags.FlagUsagesWrapped(80))
		},
	}
}
