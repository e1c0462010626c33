package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A session is one run of the program: its streams, and the flags that many commands share.
type session struct {
	genericiooptions.IOStreams
	kubeconfig *genericclioptions.ConfigFlags
	progress   *ui.Progress

	timeout       time.Duration
	verbosity     verbosity
	output        ui.Format
	allNamespaces bool
	dryRun        bool
	yes           bool
	showSecrets   bool

	// cluster is set by the time a command's body runs.
	cluster *kube.Cluster
}

// A body is what a command does once it is connected.
type body func(ctx context.Context, args []string) error

type runE = func(*cobra.Command, []string) error

// run connects, and gives a body until --timeout.
func (s *session) run(do body) runE {
	return func(cmd *cobra.Command, args []string) error {
		ctx, cancel := s.withTimeout(cmd.Context())
		defer cancel()
		if err := s.connect(); err != nil {
			return err
		}
		return do(ctx, args)
	}
}

// stream is run for commands that last as long as the user likes. Only a --timeout that was given applies.
func (s *session) stream(do body) runE {
	return func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("timeout") {
			s.timeout = 0
		}
		return s.run(do)(cmd, args)
	}
}

func (s *session) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, s.timeout)
}

func (s *session) connect() (err error) {
	if s.cluster, err = kube.Connect(s.kubeconfig, s.report()); err == nil && s.allNamespaces {
		s.cluster = s.cluster.In("")
	}
	return err
}

func (s *session) report() progress.Reporter { return s.progress.Report }

func (s *session) apps() apps.Manager {
	return apps.Manager{Cluster: s.cluster, Report: s.report(), DryRun: s.dryRun}
}

func (s *session) client() (*epinio.Client, error) { return epinio.New(s.kubeconfig, s.report()) }

// fail shows an error. A script that asked for JSON gets that too.
func (s *session) fail(err error) {
	s.progress.Error(err)
	if s.output.Structured() {
		explained := fault.Explain(err)
		_ = s.output.Print(s.Out, view.Failure{Error: view.Error{
			Code: epinio.ExitCode(err), Message: explained.Error(), Evidence: explained.Evidence, Advice: explained.Advice,
		}})
	}
}

func (s *session) confirm(ctx context.Context, consequence string) error {
	if s.yes || s.dryRun {
		s.report().Notef("This %s.", consequence)
		return nil
	}
	return ui.Confirm(ctx, s.IOStreams, consequence)
}

// printList prints things that each have a name. The first column is the name, with the namespace before it under -A.
func printList[T any](s *session, what string, rows []T, meta func(T) view.Meta, columns ...ui.Column[T]) error {
	if !s.output.ForPeople() {
		return s.output.Print(s.Out, view.List(rows), namesOf(rows, func(row T) string { return meta(row).Name })...)
	}
	if len(rows) == 0 {
		s.report().Notef("%s.", strings.TrimSuffix("No "+what+" in namespace "+s.cluster.Namespace, " in namespace "))
		return nil
	}
	first := []ui.Column[T]{column("NAME", func(row T) string { return meta(row).Name })}
	if s.allNamespaces && slices.ContainsFunc(rows, func(row T) bool { return meta(row).Namespace != "" }) {
		first = append([]ui.Column[T]{column("NAMESPACE", func(row T) string { return meta(row).Namespace })}, first...)
	}
	ui.Table(s.Out, rows, s.output.Wide(), append(first, columns...)...)
	return nil
}

// printOne prints a value in the format that was asked for, or for people as describe does.
func (s *session) printOne(value any, name string, describe func()) error {
	if !s.output.ForPeople() {
		return s.output.Print(s.Out, value, name)
	}
	describe()
	return nil
}

// printLine prints one line of a result.
func (s *session) printLine(format string, args ...any) {
	s.progress.Finish()
	fmt.Fprintln(s.Out, ui.Plain(fmt.Sprintf(format, args...)))
}

// printVerbatim gives a script text byte for byte, and a terminal a harmless copy.
func (s *session) printVerbatim(text string) {
	s.progress.Finish()
	_ = ui.Verbatim(s.Out, text)
}

func column[T any](title string, value func(T) string) ui.Column[T] {
	return ui.Column[T]{Title: title, Value: value}
}

func wide[T any](title string, value func(T) string) ui.Column[T] {
	return ui.Column[T]{Title: title, Value: value, Wide: true}
}

func commas(items []string) string { return strings.Join(items, ",") }
func lines(items []string) string  { return strings.Join(items, "\n") }

// assignments lists a map as KEY=VALUE, in order.
func assignments(values map[string]string) []string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		all = append(all, ui.Plain(key+"="+values[key]))
	}
	return all
}
