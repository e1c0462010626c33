package export

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

// Promote runs the image of an app in the target's namespace too. Nothing is built.
func Promote(ctx context.Context, from *kube.Cluster, name string, target apps.Manager) (apps.Result, error) {
	to := target.Cluster
	if to.SamePlace(from) {
		return apps.Result{}, fault.Invalid.Errorf("%s is already in that namespace", name).
			Advise("Name another with --to-namespace.")
	}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	record, strategy, err := RunningImage(ctx, from, name, target.Report)
	if err != nil {
		return apps.Result{}, err
	}
	target.Report.ForApp(to.Namespace, name).
		Notef("Promoting %s to namespace %s (context %s)", name, to.Namespace, to.Context)
	scope := ScopeOf(to, from)
	target.Report = target.Report.Rewording(scope.Apply)
	request := appplan.Promote(from.Namespace, record)
	result, err := target.Change(ctx, name, apps.Change{Request: request, Image: strategy})
	if err != nil {
		return result, scope.Explain(err)
	}
	return result, nil
}

// RunningImage returns what an app runs, and the way to bring that image elsewhere, which lasts as long as the context.
func RunningImage(
	ctx context.Context, from *kube.Cluster, name string, report progress.Reporter,
) (appspec.Record, build.Copy, error) {
	b, err := FromCluster(ctx, from, name, report)
	strategy := build.Copy{Image: b.Record.Image}
	if err == nil && b.Record.Image.Pushed != "" { // an image that was given stays where it is
		strategy.Content, err = registry.Open(ctx, from, b.Record.Image)
	}
	return b.Record, strategy, err
}

// ScopeOf is for the commands that a promotion suggests, which are about its target.
func ScopeOf(to, from *kube.Cluster) fault.Scope {
	scope := fault.Scope{{"-n", to.Namespace}}
	if to.Context != from.Context {
		scope = append(scope, [2]string{"--context", to.Context})
	}
	return scope
}
