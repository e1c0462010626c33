package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/namespaces"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// completer is the program that kubectl looks for on PATH to complete our command lines.
const completer = "kubectl_complete-epinio"

func (s *session) completionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "completion", Short: "Set up completion of commands, flags and names",
		Long: "Set up completion for 'kubectl epinio <TAB>', in any shell in which kubectl's own\ncompletion works. This puts a link named " +
			completer + " beside the plugin.",
		Example: "  kubectl epinio completion", Args: arguments(0, 0),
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
		s.printLine("Completion is set up, through %s", link)
		return nil
	}
	return cmd
}

// A lister finds the candidates for one argument, given those before it.
type lister func(ctx context.Context, args []string) ([]string, error)

// complete has one lister for each position.
func (s *session) complete(listers ...lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(listers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return s.completeEach(listers...)(cmd, args, typed)
	}
}

// completeEach lets the last lister serve all further positions. A failure just means no candidates.
func (s *session) completeEach(listers ...lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		s.progress = ui.NewProgress(io.Discard)
		var candidates []string
		if errors.Join(s.verbosity.apply(), s.connect()) == nil {
			candidates, _ = listers[min(len(args), len(listers)-1)](ctx, args)
		}
		directive := cobra.ShellCompDirectiveNoFileComp
		if len(candidates) > 0 && strings.HasSuffix(candidates[0], "=") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return slices.DeleteFunc(candidates, func(c string) bool { return !strings.HasPrefix(c, typed) }), directive
	}
}

// completeFlags gives flags of the same name the same candidates, in every command.
func (s *session) completeFlags(cmd *cobra.Command) {
	fixed := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	for name, complete := range map[string]cobra.CompletionFunc{
		"namespace":     s.completeEach(s.namespaceNames),
		"context":       s.completeEach(s.contextNames),
		"bind":          s.completeEach(s.configurationNames),
		"to-namespace":  s.completeEach(s.namespaceNames),
		"to-context":    s.completeEach(s.contextNames),
		"app-chart":     s.completeEach(s.chartShelf().names),
		"chart-value":   s.completeEach(s.chartSettings),
		"builder-image": s.completeEach(s.builderShelf().names),
		"format":        fixed("helm", "manifests", "flux"),
		"output":        fixed("json", "yaml", "name", "wide"),
		"pod-security":  fixed("restricted", "baseline", "privileged"),
	} {
		if cmd.Flags().Lookup(name) != nil || cmd.PersistentFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that already has candidates
		}
	}
	for _, child := range cmd.Commands() {
		s.completeFlags(child)
	}
}

func namesOf[T any](items []T, name func(T) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, name(item))
	}
	return all
}

func (s *session) appNames(ctx context.Context, _ []string) ([]string, error) {
	return s.apps().Names(ctx)
}

func (s *session) configurationNames(ctx context.Context, _ []string) ([]string, error) {
	all, err := configuration.List(ctx, s.cluster)
	return namesOf(all, func(c configuration.Configuration) string { return c.Name }), err
}

func (s *session) namespaceNames(ctx context.Context, _ []string) ([]string, error) {
	all, err := namespaces.List(ctx, s.cluster)
	return namesOf(all, func(n view.Namespace) string { return n.Meta.Name }), err
}

func (s *session) contextNames(context.Context, []string) ([]string, error) {
	config, err := s.kubeconfig.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), err
}

func (s *session) variableNames(ctx context.Context, args []string) ([]string, error) {
	all, err := s.apps().Variables(ctx, args[0])
	return namesOf(all, func(v view.Variable) string { return v.Name }), err
}

func (s *session) revisions(ctx context.Context, args []string) ([]string, error) {
	all, err := s.apps().History(ctx, args[0])
	all = slices.DeleteFunc(all, func(r view.Revision) bool { return r.Outcome != "deployed" })
	return namesOf(all, func(r view.Revision) string {
		return strconv.Itoa(r.Revision) + "\t" + r.Action + " by " + ui.Plain(r.User)
	}), err
}

func (s *session) serviceNames(ctx context.Context, _ []string) ([]string, error) {
	return s.services().Names(ctx)
}

func (s *session) entryNames(ctx context.Context, args []string) ([]string, error) {
	return s.serviceShelf().names(ctx, args)
}

func assignable(keys []string) []string {
	return namesOf(keys, func(key string) string { return key + "=" })
}

func declaredKeys(declared chartvalue.Declared) []string {
	return assignable(slices.Sorted(maps.Keys(declared)))
}

func (s *session) entrySettings(ctx context.Context, args []string) ([]string, error) {
	entry, err := catalog.Services.Get(ctx, s.cluster, append(args, "")[0])
	return declaredKeys(entry.Spec.Settings), err
}

func (s *session) serviceSettings(ctx context.Context, args []string) ([]string, error) {
	record, err := s.services().Record(ctx, append(args, "")[0])
	return declaredKeys(record.Entry.Settings), err
}

// chartSettings offers those of every chart, since which one applies may depend on flags still to come.
func (s *session) chartSettings(ctx context.Context, _ []string) ([]string, error) {
	entries, err := catalog.AppCharts.List(ctx, s.cluster)
	all := chartvalue.Declared{}
	for _, entry := range entries {
		maps.Copy(all, entry.Spec.Settings)
	}
	return declaredKeys(all), err
}
