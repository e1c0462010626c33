package epinio

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/devloop"
)

// DevOptions say which folder to serve. The first five mean what they do in [PushOptions].
type DevOptions struct {
	Dir, Manifest, Name, Path, BuildEngine string
	// Environment and Only, which names one app, are as in [SystemOptions].
	Environment, Only string
	// Log, if set, gets the lines of the process.
	Log func(LogLine)
	// Failed, if set, is told of a failure that the next save may mend, such as that of a build.
	Failed func(error)
}

// Dev serves a folder from a pod of its own, with the variables and the bindings of its app, and brings each save
// there. The app must have been pushed, and is left as it is. The pod's URL comes as an [EventURL].
//
// It returns nil when the context ends. Its pod goes then, or by itself if the caller dies.
func (a Apps) Dev(ctx context.Context, options DevOptions) error {
	if err := a.client.refuseDryRun("dev"); err != nil {
		return err
	}
	push := PushOptions{Dir: options.Dir, Manifest: options.Manifest, Name: options.Name, Path: options.Path}
	dev := devloop.Dev{
		Cluster: a.client.cluster, Report: a.client.report, Engine: appspec.Engine(options.BuildEngine),
		SystemOptions: checkout.SystemOptions{
			Options: push.push().Options, Environment: options.Environment, Only: appspec.Without([]string{options.Only}, ""),
		},
		Log: func(console.LogLine) {}, Failed: func(error) {},
	}
	if options.Log != nil {
		dev.Log = emitting(options.Log)
	}
	if options.Failed != nil {
		dev.Failed = options.Failed
	}
	return dev.Run(ctx)
}
