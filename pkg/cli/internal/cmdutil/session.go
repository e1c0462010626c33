// Package cmdutil holds what the commands share: the session, common flags, completion and printing.
package cmdutil

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

// A Session is one run of the program: its streams, and the flags that many commands share.
type Session struct {
	genericiooptions.IOStreams
	Kubeconfig *genericclioptions.ConfigFlags
	Progress   *ui.Progress

	Timeout       time.Duration
	Verbosity     Verbosity
	Output        ui.Format
	AllNamespaces bool
	DryRun        bool
	Yes           bool
	ShowSecrets   bool
	Message       string
	Probation     *time.Duration
	// Environment and Preview are the flags of those names. The kubeconfig's flags follow them.
	Environment, Preview string
	// PrintsURLs has an app's URLs printed as soon as they answer.
	PrintsURLs bool

	// Client is set by the time a command's body runs. It follows -A, --dry-run and --show-secrets.
	Client *epinio.Client

	layout epinio.Layout
	chosen epinio.Environment
	// givenContext is --context as it was typed.
	givenContext string
}

// NewSession returns a session whose flags are still to be parsed.
func NewSession(streams genericiooptions.IOStreams) *Session {
	return &Session{
		IOStreams: streams, Kubeconfig: genericclioptions.NewConfigFlags(true), Progress: ui.NewProgress(streams.ErrOut),
	}
}

// A Body is what a command does once it is connected.
type Body func(ctx context.Context, args []string) error

// RunE is cobra's form of a Body.
type RunE = func(*cobra.Command, []string) error

// Run connects, and gives a body until --timeout.
func (s *Session) Run(do Body) RunE {
	return func(cmd *cobra.Command, args []string) error {
		ctx, cancel := s.WithTimeout(cmd.Context())
		defer cancel()
		if err := s.connect(); err != nil {
			return err
		}
		if mayChange(cmd) {
			if err := s.ConfirmProtected(ctx, s.layout, s.Client); err != nil {
				return err
			}
		}
		return do(ctx, args)
	}
}

// Stream is Run for commands that last as long as the user likes. Only a --timeout that was given applies.
func (s *Session) Stream(do Body) RunE {
	return func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("timeout") {
			s.Timeout = 0
		}
		return s.Run(do)(cmd, args)
	}
}

// WithTimeout returns a context that ends at --timeout.
func (s *Session) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, s.Timeout)
}

func (s *Session) connect() error {
	client, err := epinio.New(s.Kubeconfig, s.Report())
	if err != nil {
		return err
	}
	if s.AllNamespaces {
		client = client.InNamespace(epinio.AllNamespaces)
	}
	if s.DryRun {
		client = client.DryRun()
	}
	if s.ShowSecrets {
		client = client.ShowSecrets()
	}
	if s.Probation != nil {
		client = client.WithProbation(*s.Probation)
	}
	s.Client = client.WithMessage(s.Message)
	return nil
}

// InContext returns a client for another context of the kubeconfig, or with the empty name the session's own.
func (s *Session) InContext(name string) (*epinio.Client, error) {
	if name == "" {
		return s.Client, nil
	}
	return s.newClientIn(name)
}

// InEnvironment returns a client for another environment than the session's. One that names no context is in that of
// the command line or the kubeconfig, whichever the session's own environment may name.
func (s *Session) InEnvironment(environment epinio.Environment) (*epinio.Client, error) {
	if environment.Context == "" && s.chosen.Context != "" {
		return s.newClientIn(s.givenContext)
	}
	return s.InContext(environment.Context)
}

func (s *Session) newClientIn(name string) (*epinio.Client, error) {
	other := genericclioptions.NewConfigFlags(true)
	other.KubeConfig, other.CacheDir, other.Context = s.Kubeconfig.KubeConfig, s.Kubeconfig.CacheDir, &name
	return epinio.New(other, s.Report())
}

// Report shows events on standard error.
func (s *Session) Report() progress.Reporter {
	show := func(event epinio.Event) {
		if event.Kind == epinio.EventURL && s.PrintsURLs {
			s.PrintLine("%s", event.Text)
		}
		s.Progress.Report(event)
	}
	return progress.Reporter(show).Rewording(s.scope().Apply)
}

// scope has the flags that were given to choose a place and a user. Those with a secret are left out.
func (s *Session) scope() fault.Scope {
	k := s.Kubeconfig
	return fault.Scope{
		{"-n", *k.Namespace}, {"--context", *k.Context}, {"--kubeconfig", *k.KubeConfig},
		{"--cluster", *k.ClusterName}, {"--server", *k.APIServer}, {"--user", *k.AuthInfoName}, {"--as", *k.Impersonate},
	}
}

// ShowError shows a failure that does not end the command.
func (s *Session) ShowError(err error) { s.Progress.Error(s.scope().Explain(err)) }

// A Failure is what a command prints in place of its result, for a script that asked for JSON or YAML.
type Failure struct {
	Error struct {
		// Code is the exit code.
		Code     int      `json:"code"`
		Message  string   `json:"message"`
		Evidence []string `json:"evidence,omitempty"`
		Advice   string   `json:"advice,omitempty"`
	} `json:"error"`
}

// Fail shows an error.
func (s *Session) Fail(err error) {
	err = s.scope().Explain(err)
	s.Progress.Error(err)
	if s.Output.Structured() {
		var failure Failure
		failure.Error.Code = epinio.ExitCode(err)
		failure.Error.Message = fault.Explain(err).Error()
		failure.Error.Evidence, failure.Error.Advice = epinio.Explain(err)
		_ = s.Output.Print(s.Out, failure)
	}
}

// CanConfirm reports whether Confirm can get an answer.
func (s *Session) CanConfirm() bool { return s.Yes || ui.IsTerminal(s.In) }

// Confirm asks before something is destroyed. With --yes, or in a dry run, it only says what that is.
func (s *Session) Confirm(ctx context.Context, consequence string) error {
	if s.Yes || s.DryRun {
		s.Report().Notef("This %s.", consequence)
		return nil
	}
	return ui.Confirm(ctx, s.IOStreams, consequence)
}
