package export

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

// Promote runs the image of an app in the target's namespace too. Nothing is built.
func Promote(ctx context.Context, from *kube.Cluster, name string, target apps.Manager) (apps.Result, error) {
	to := target.Cluster
	if to.SamePlace(from) {
		return apps.Result{}, fault.Invalid.Errorf("%s is already in that namespace", name).
			Advise("Name another with --to-namespace.")
	}
	b, err := FromCluster(ctx, from, name, target.Report)
	if err != nil {
		return apps.Result{}, err
	}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	strategy := build.Copy{Image: b.Record.Image}
	if b.Record.Image.Pushed != "" { // an image that was given stays where it is
		strategy.Content, err = registry.Open(ctx, from, b.Record.Image)
		if err != nil {
			return apps.Result{}, err
		}
	}
	target.Report.ForApp(to.Namespace, name).
		Notef("Promoting %s to namespace %s (context %s)", name, to.Namespace, to.Context)
	// From here on, the commands that we suggest are about the target.
	scope := fault.Scope{{"-n", to.Namespace}}
	if to.Context != from.Context {
		scope = append(scope, [2]string{"--context", to.Context})
	}
	target.Report = target.Report.Rewording(scope.Apply)
	request := appplan.Promote(from.Namespace, b.Record)
	result, err := target.Change(ctx, name, apps.Change{Request: request, Image: strategy})
	if err != nil {
		return result, scope.Explain(err)
	}
	return result, nil
}
