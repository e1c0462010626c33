package epinio

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// ConsoleOptions say how to run the engine's client.
type ConsoleOptions struct {
	// Args are added to the client's own.
	Args    []string
	Streams Streams
}

// Console runs the engine's own client, logged in to a service. If that fails, [ExitCode] gives its code.
func (s Services) Console(ctx context.Context, name string, options ConsoleOptions) error {
	if err := s.client.refuseDryRun("a console"); err != nil {
		return err
	}
	return s.client.services().Console(ctx, name, options.Args, options.Streams)
}

// Logs passes on the lines of a service's servers, in order of time. It never calls emit twice at once.
func (s Services) Logs(ctx context.Context, name string, options LogOptions, emit func(LogLine)) error {
	if options.Build || options.Failed || options.Process != "" {
		return fault.Invalid.Errorf("a service has no build, no failed version and no processes")
	}
	if options.Previous && options.Follow {
		return fault.Invalid.Errorf("a previous log cannot be followed")
	}
	pods, err := s.client.services().Servers(ctx, name)
	if err != nil {
		return err
	}
	reader := s.client.console()
	reader.Report = reader.Report.ForService(s.client.Namespace(), name)
	return reader.PodLogs(ctx, console.Logged{Name: name, Pods: pods}, options.lines(), emitting(emit))
}

// Restart replaces a service's servers, one after another, and waits until they are ready.
func (s Services) Restart(ctx context.Context, name string) (Result, error) {
	steps, err := s.client.services().Restart(ctx, name)
	return s.client.result(name, Deployed, steps, err)
}

// Rotate gives a service a new password, and restarts its apps with that. If it is cut short, call it again.
func (s Services) Rotate(ctx context.Context, name string) (Result, error) {
	result, err := s.client.bindings().RotateService(ctx, name)
	return s.result(name, result, err)
}

// CloneOptions say where a copy of a service's data goes.
type CloneOptions struct {
	// Name is the copy's. To, if set, has its cluster and namespace.
	Name string
	To   *Client
	// Settings are laid over the source's. Those that are fixed at creation, such as version, can differ too.
	Settings map[string]string
	// Confirm, if set, is called before the data of a service that exists is replaced. If it returns an error, nothing
	// is changed.
	Confirm func() error
}

// Clone copies a service's data to another of the same entry. If that exists, this is a restore; otherwise it is
// created, with a password of its own and no schedule. The data passes through this machine.
func (s Services) Clone(ctx context.Context, name string, options CloneOptions) (Result, error) {
	from, to := s.client, cmp.Or(options.To, s.client)
	if from.dryRun || to.dryRun {
		from, to = from.DryRun(), to.DryRun()
	}
	steps, err := from.services().Clone(ctx, name, services.Clone{
		To: to.services(), Name: options.Name, Settings: options.Settings, Confirm: options.Confirm,
	})
	return to.result(options.Name, Restored, steps, err)
}
