package systems

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/export"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// Promote is a push to an environment that builds nothing: each app gets the image that it runs in another place.
func (m Manager) Promote(ctx context.Context, from *kube.Cluster, to checkout.SystemOptions) (Result, error) {
	if to.Environment == "" || to.Preview != "" {
		return Result{}, fault.Invalid.Errorf("a promotion needs the environment to go to, which cannot be a preview")
	}
	p, err := m.place(to)
	if err != nil {
		return Result{}, err
	}
	if err := p.checkOverlay(); err != nil {
		return Result{}, err
	}
	if p.apps.Cluster.SamePlace(from) {
		return Result{}, fault.Invalid.Errorf("the images would come from %s itself", to.Environment).
			Advise("Name the environment that they come from with --environment.")
	}
	source := p.System
	if there := p.File.EnvironmentAt(from.Namespace, from.Context); there != "" { // whose apps may have other names
		source, err = checkout.SystemOptions{Options: to.Options, Environment: there, Only: p.Selected}.Resolve(nil)
		if err != nil {
			return Result{}, err
		}
	}
	m.Report.Notef("Promoting %s from namespace %s to %s", p.Name, from.Namespace, p.where())

	scope := export.ScopeOf(p.apps.Cluster, from)
	p.apps.Report = p.apps.Report.Rewording(scope.Apply)

	ctx, closeTunnels := context.WithCancel(ctx)
	defer closeTunnels()
	r := newRun(p, DefaultParallel)
	r.targets, r.left, err = p.expand(ctx)
	if err != nil {
		return Result{}, err
	}
	r.reword = func(err error) error { return scope.Explain(err) }
	return r.changeAll(ctx, func(ctx context.Context, key string, target checkout.Target) (apps.Change, error) {
		app, _ := source.Find(key)
		record, image, err := export.RunningImage(ctx, from, app.Name, m.Report.ForApp(from.Namespace, app.Name))
		request := appplan.PromoteWith(from.Namespace, record, target.Change, target.Services)
		return apps.Change{Request: request, Image: image}, err
	})
}
