package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/catalogcmd"
	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// completer is the program that kubectl looks for on PATH to complete our command lines.
const completer = "kubectl_complete-epinio"

func (s commands) completionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "completion",
		Short: "Set up completion of commands, flags and names",
		Long: "Set up completion for 'kubectl epinio <TAB>', in any shell in which kubectl's own\n" +
			"completion works. This puts a link named " +
			completer + " beside the plugin.",
		Example: "  kubectl epinio completion",
		Args:    cmdutil.Arguments(0, 0),
	}
	folder := cmd.Flags().String("dir", "", "put the link in this `folder`, which must be on PATH")
	cmd.RunE = func(*cobra.Command, []string) error {
		// krew's own link stays put across upgrades, and the binary behind it does not.
		plugin, err := exec.LookPath("kubectl-epinio")
		if err == nil {
			plugin, err = filepath.Abs(plugin)
		}
		if err != nil {
			return fault.Invalid.Errorf("kubectl-epinio is not on PATH").Advise("Put it there first.")
		}
		link := filepath.Join(cmp.Or(*folder, filepath.Dir(plugin)), completer)
		if runtime.GOOS == "windows" {
			link += ".exe"
		}
		if err := os.Symlink(plugin, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return fault.Failed.Errorf("%w", err).Advise("Choose another folder on PATH with --dir.")
		}
		s.PrintLine("Completion is set up, through %s", link)
		return nil
	}
	return cmd
}

// flagCompletions has the candidates for flags, by their names.
func (s commands) flagCompletions(namespaceNames cmdutil.Lister) map[string]cobra.CompletionFunc {
	fixed := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	return map[string]cobra.CompletionFunc{
		"namespace":      s.CompleteEach(namespaceNames),
		"context":        s.CompleteEach(s.contextNames),
		"bind":           s.CompleteEach(s.ConfigurationNames),
		"to-namespace":   s.CompleteEach(namespaceNames),
		"to-context":     s.CompleteEach(s.contextNames),
		"app-chart":      s.CompleteEach(cmdutil.EntryNames(s.Session, (*epinio.Client).AppCharts)),
		"chart-value":    s.CompleteEach(catalogcmd.ChartSettings(s.Session)),
		"builder-image":  s.CompleteEach(cmdutil.EntryNames(s.Session, (*epinio.Client).BuilderImages)),
		"environment":    s.CompleteEach(environmentNames),
		"to-environment": s.CompleteEach(environmentNames),
		"only":           s.CompleteEach(appKeys),
		"build-mode":     fixed("buildpack", "dockerfile"),
		"build-engine":   fixed("auto", "kaniko", "local", "docker", "podman"),
		"format":         fixed("helm", "manifests", "flux"),
		"output":         fixed("json", "yaml", "name", "wide"),
		"pod-security":   fixed("restricted", "baseline", "privileged"),
	}
}

// completeFlags gives flags of the same name the same candidates, in every command.
func completeFlags(cmd *cobra.Command, completions map[string]cobra.CompletionFunc) {
	for name, complete := range completions {
		if cmd.Flags().Lookup(name) != nil || cmd.PersistentFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that already has candidates
		}
	}
	for _, child := range cmd.Commands() {
		completeFlags(child, completions)
	}
}

func (s commands) contextNames(context.Context, []string) ([]string, error) {
	config, err := s.Kubeconfig.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), err
}

func environmentNames(context.Context, []string) ([]string, error) {
	layout, err := epinio.ReadLayout(".", "")
	return cmdutil.NamesOf(layout.Environments, func(e epinio.Environment) string { return e.Name }), err
}

func appKeys(context.Context, []string) ([]string, error) {
	layout, err := epinio.ReadLayout(".", "")
	return layout.Apps, err
}
