package epinio

import (
	"context"
	"io"
	"time"

	"k8s.io/client-go/tools/remotecommand"

	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// LogOptions choose the lines of a log.
type LogOptions struct {
	// Follow goes on until the context ends, also with instances that start later.
	Follow bool
	// Previous reads what each instance logged before its last restart. Build reads the log of the last build.
	Previous, Build bool
	// Failed reads the log that was kept of the last version or release command that failed.
	Failed bool
	// Process, if set, leaves out all other processes and tasks. A canary counts as the process canary.
	Process string
	// Since leaves out older lines. Tail, if set, leaves out all but that many of each instance's last.
	Since time.Duration
	Tail  *int64
}

func (o LogOptions) lines() kube.LogOptions {
	return kube.LogOptions{Follow: o.Follow, Previous: o.Previous, Since: o.Since, Tail: o.Tail}
}

// A LogLine is one line of a log. Text may hold control characters.
type LogLine struct {
	Time time.Time
	// Instance is the one that printed it. The lines of a build have none.
	Instance string
	Text     string
}

func emitting(emit func(LogLine)) func(console.LogLine) {
	return func(line console.LogLine) { emit(LogLine{Time: line.Time, Instance: line.Instance, Text: line.Text}) }
}

// Logs passes on the lines of all of an app's instances, in order of time. It never calls emit twice at once.
func (a Apps) Logs(ctx context.Context, name string, options LogOptions, emit func(LogLine)) error {
	if options.Previous && (options.Follow || options.Build) {
		return fault.Invalid.Errorf("a previous log cannot be followed, and a build has none")
	}
	if options.Failed && (options.Follow || options.Build || options.Previous) {
		return fault.Invalid.Errorf("the log of a failed version goes with no other, and cannot be followed")
	}
	if options.Process != "" && (options.Build || options.Failed) {
		return fault.Invalid.Errorf("the logs of a build and of a failed version are not by process")
	}
	instances := a.client.console()
	instances.Process = options.Process
	read := instances.Logs
	if options.Build {
		read = a.client.console().StagingLog
	} else if options.Failed {
		read = a.client.console().FailedLog
	}
	return read(ctx, name, options.lines(), emitting(emit))
}

// Streams are the standard streams of a remote command, as client-go has them.
type Streams = remotecommand.StreamOptions

// ExecOptions say what to run in an instance.
type ExecOptions struct {
	// Instance names a pod or a process. The default is an instance of [Web].
	Instance string
	// Command is a program and its arguments. None means a shell.
	Command []string
	Streams Streams
}

// Exec runs a command in a running instance. If the command fails, [ExitCode] gives its code.
func (a Apps) Exec(ctx context.Context, name string, options ExecOptions) error {
	if err := a.client.refuseDryRun("a command"); err != nil {
		return err
	}
	return a.client.console().Exec(ctx, name, options.Instance, options.Command, options.Streams)
}

// RunOptions say what to run in a pod of its own.
type RunOptions struct {
	Command []string
	// ByName has a Command of one word stand for the app's process or task of that name, if there is one.
	ByName bool
	// Without a terminal, both of the command's output streams go to Stdout.
	Streams Streams
}

// Run runs a command once, with the app's image, environment and bindings. If it fails, [ExitCode] gives its code.
func (a Apps) Run(ctx context.Context, name string, options RunOptions) error {
	if err := a.client.refuseDryRun("a command"); err != nil {
		return err
	}
	if len(options.Command) == 0 {
		return fault.Invalid.Errorf("no command is given")
	}
	if options.Streams.Stdout == nil {
		options.Streams.Stdout = io.Discard
	}
	return a.client.console().Run(ctx, name, options.Command, options.ByName, options.Streams)
}

// CopyIn copies a local file or folder to a path of an app, or into it if that is a folder or ends with a slash.
// A volume is reached through a pod of its own, so the app need not run, and its image needs no tools. Any other path
// is one of an instance, whose image must have tar. Instance is as in [ExecOptions].
func (a Apps) CopyIn(ctx context.Context, name, instance, local, remote string) error {
	if err := a.client.refuseDryRun("a copy"); err != nil {
		return err
	}
	return a.client.console().CopyIn(ctx, name, instance, local, remote)
}

// CopyOut is CopyIn the other way round.
func (a Apps) CopyOut(ctx context.Context, name, instance, remote, local string) error {
	if err := a.client.refuseDryRun("a copy"); err != nil {
		return err
	}
	return a.client.console().CopyOut(ctx, name, instance, remote, local)
}

// ForwardOptions describe the local ports of a port-forward.
type ForwardOptions struct {
	// Instance names a pod or a process of an app. The default is an instance of [Web].
	Instance string
	// Addresses are those to listen on. The default is localhost.
	Addresses []string
	// Ports are each [LOCAL:]REMOTE for an app, and LOCAL for a service. With none, a free one is chosen.
	Ports []string
	// Ready, if set, is called once the ports listen.
	Ready func([]ForwardedPort)
}

// A ForwardedPort is a local port, and the pod's port that it leads to.
type ForwardedPort struct{ Local, Remote uint16 }

func (o ForwardOptions) forward() kube.Forward {
	forward := kube.Forward{Addresses: o.Addresses, Ports: o.Ports}
	if len(o.Addresses) == 0 {
		forward.Addresses = []string{"localhost"}
	}
	forward.Ready = func(ports []kube.Port) {
		var forwarded []ForwardedPort
		for _, port := range ports {
			forwarded = append(forwarded, ForwardedPort(port))
		}
		if o.Ready != nil {
			o.Ready(forwarded)
		}
	}
	return forward
}

// Forward forwards local ports to one of an app's instances, until the context ends or the instance does.
func (a Apps) Forward(ctx context.Context, name string, options ForwardOptions) error {
	return a.client.console().Forward(ctx, name, options.Instance, options.forward())
}
