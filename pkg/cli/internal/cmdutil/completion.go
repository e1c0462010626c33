package cmdutil

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

// A Lister finds the candidates for one argument, given those before it.
type Lister func(ctx context.Context, args []string) ([]string, error)

// Complete has one Lister for each position.
func (s *Session) Complete(listers ...Lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(listers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return s.CompleteEach(listers...)(cmd, args, typed)
	}
}

// CompleteEach lets the last Lister serve all further positions. A failure just means no candidates.
func (s *Session) CompleteEach(listers ...Lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		s.Progress = ui.NewProgress(io.Discard)
		var candidates []string
		if errors.Join(s.Verbosity.Apply(), s.ChooseEnvironment(cmd, args), s.connect()) == nil {
			candidates, _ = listers[min(len(args), len(listers)-1)](ctx, args)
		}
		directive := cobra.ShellCompDirectiveNoFileComp
		if len(candidates) > 0 && strings.HasSuffix(candidates[0], "=") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return slices.DeleteFunc(candidates, func(c string) bool { return !strings.HasPrefix(c, typed) }), directive
	}
}

// NamesOf maps items to their names.
func NamesOf[T any](items []T, name func(T) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, name(item))
	}
	return all
}

// AppNames is a Lister.
func (s *Session) AppNames(ctx context.Context, _ []string) ([]string, error) {
	return s.Client.Apps().Names(ctx)
}

// ConfigurationNames is a Lister.
func (s *Session) ConfigurationNames(ctx context.Context, _ []string) ([]string, error) {
	return s.Client.Configurations().Names(ctx)
}

// ServiceNames is a Lister.
func (s *Session) ServiceNames(ctx context.Context, _ []string) ([]string, error) {
	return s.Client.Services().Names(ctx)
}

// EntryNames returns a Lister of one of the catalogs.
func EntryNames[S epinio.CatalogSpec](s *Session, catalog func(*epinio.Client) epinio.Catalog[S]) Lister {
	return func(ctx context.Context, _ []string) ([]string, error) {
		all, err := catalog(s.Client).List(ctx)
		return NamesOf(all, func(e epinio.CatalogEntry[S]) string { return e.Name }), err
	}
}

// Assignable turns keys into candidates that end in "=".
func Assignable(keys []string) []string {
	return NamesOf(keys, func(key string) string { return key + "=" })
}

// DeclaredKeys returns the candidates for setting one of these.
func DeclaredKeys(declared epinio.DeclaredSettings) []string {
	return Assignable(slices.Sorted(maps.Keys(declared)))
}
