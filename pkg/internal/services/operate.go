package services

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/backups"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/toolpod"
)

// toolbox returns that of the instance as it is stored.
func (i instance) toolbox(ctx context.Context, survey release.Survey) (toolbox, error) {
	if !i.history.Exists() {
		return newToolbox(i.cluster().Namespace, serviceplan.Record{Name: i.name}, nil, survey), nil
	}
	entry, err := i.findEntry(ctx, survey, nil)
	return newToolbox(i.cluster().Namespace, i.record(), entry, survey), err
}

func (i instance) toolSpec(tools toolbox) (toolpod.Spec, error) {
	objects, err := i.history.Head().Objects()
	if err != nil {
		return toolpod.Spec{}, err
	}
	return tools.spec(objects)
}

// serverShell returns one in the server's container, with the connection details.
func (i instance) serverShell(ctx context.Context, tools toolbox) (toolpod.Shell, error) {
	pod, err := i.server(ctx)
	if err != nil {
		return toolpod.Shell{}, err
	}
	binding, err := i.binding(ctx)
	container := kube.Container{Pod: pod.Name, Name: tools.serverContainer(pod).Name}
	shell := toolpod.InServer(i.cluster(), container, tools.bareSpec(), i.release.Report)
	return shell.With("SERVICE_", binding.Values()), err
}

// withShell provides the place for an operation that has nothing to do with backups.
func (i instance) withShell(
	ctx context.Context, tools toolbox, operation catalogspec.Operation, use func(toolpod.Shell) error,
) error {
	if operation.InServer {
		shell, err := i.serverShell(ctx, tools)
		if err != nil {
			return err
		}
		return use(shell)
	}
	spec, err := i.toolSpec(tools)
	if err != nil {
		return err
	}
	if _, err := i.secrets(ctx); err != nil { // the pod would wait for them
		return err
	}
	spec.NoVolume, spec.Bucket = true, toolpod.Bucket{}
	pod, err := toolpod.Start(ctx, i.cluster(), spec, i.release.Report)
	if err != nil {
		return err
	}
	defer pod.Close(ctx)
	return use(pod.Tools)
}

// awaitRestores waits for any that has outlived its client.
func awaitRestores(ctx context.Context, w *release.Writer) error {
	return toolpod.AwaitRestores(ctx, w.Cluster(), names.BackupVolume(w.Store.Name), w.Report)
}

// awaitUnlessReady has nothing to say about a service that is ready.
func (i instance) awaitUnlessReady(ctx context.Context) error {
	reason, err := i.release.NotReady(ctx, i.history.Head())
	if err != nil {
		return err
	}
	if reason == "" {
		return i.awaitRouting(ctx)
	}
	if err := i.refuseWhileRotating(ctx); err != nil {
		return err
	}
	return i.await(ctx)
}

// Console runs the engine's own client. If that fails, the error is a fault.Exit.
func (m Manager) Console(ctx context.Context, name string, args []string, streams kube.Streams) error {
	r, err := m.release(name)
	if err != nil {
		return err
	}
	survey, err := r.Survey(ctx, kube.Permissions("pods/exec", "create"))
	if err != nil {
		return err
	}
	i, err := newInstance(r, survey.History)
	if err != nil {
		return err
	}
	tools, err := i.toolbox(ctx, survey)
	if err != nil {
		return err
	}
	if !i.history.Exists() {
		return r.NotFound()
	}
	if err := tools.facts().Require("console", tools.operations.Console); err != nil {
		return err
	}
	return i.withShell(ctx, tools, tools.operations.Console, func(shell toolpod.Shell) error {
		return shell.Console(ctx, args, streams)
	})
}

// Backups returns the manager of a service's backups. The service need not exist any more.
func (m Manager) Backups(name string) backups.Manager {
	r, nameErr := m.release(name)
	return backups.Manager{
		Release: r, Invalid: nameErr, DryRun: m.DryRun, Arguments: name,
		Gather: func(ctx context.Context, r release.Release, survey release.Survey) (backups.Subject, error) {
			i, err := newInstance(r, survey.History)
			if err != nil {
				return backups.Subject{}, err
			}
			return i.subject(ctx, survey)
		},
	}
}

func (i instance) subject(ctx context.Context, survey release.Survey) (backups.Subject, error) {
	tools, err := i.toolbox(ctx, survey)
	if err != nil {
		return backups.Subject{}, err
	}
	objects, err := i.history.Head().Objects()
	if err != nil {
		return backups.Subject{}, err
	}
	s := backups.Subject{
		Facts: tools.facts(), Tools: tools.bareSpec(), Volume: tools.volume(objects),
		Server: func(ctx context.Context) (toolpod.Shell, error) { return i.serverShell(ctx, tools) },
		Await:  i.awaitUnlessReady,
		Disks:  i.disks,
	}
	if !i.history.Exists() {
		s.Gone = i.release.NotFound()
		return s, nil
	}
	if _, err := i.secrets(ctx); err != nil { // a pod would wait for them
		s.Gone = err
		return s, nil //nolint:nilerr // its backups can still be read
	}
	if tools.operations.Backup.Command != "" {
		s.Tools, err = tools.spec(objects)
	}
	return s, err
}
