// Package apps changes apps. Every change takes one path: gather.go reads the facts, package appplan decides,
// and execute.go carries out the steps. A dry run stops after the decision.
package apps

import (
	"context"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Manager changes the apps of one namespace.
type Manager struct {
	Cluster *kube.Cluster
	Report  progress.Reporter
	// DryRun makes every change stop after its plan.
	DryRun bool
	// Message is stored with each revision.
	Message string
	// Probation, if set, overrides the manifest's and the setting.
	Probation *time.Duration
}

// A Change is a request, with the things that it brings along.
type Change struct {
	Request appplan.Request
	// Image is nil for a change that leaves the image as it is.
	Image build.Strategy
	// Chart is set if the request chooses appplan.ChartChoice.Given.
	Chart *helm.Chart
	// Configurations are created as a part of the change.
	Configurations map[string]configuration.Data
	// Certificate is set if the request adds a route with one.
	Certificate routes.KeyPair
	// BeforeUndo, if set, is called when the rollout has failed, before the previous version is put back.
	BeforeUndo func(context.Context)
	// Team is nil for a change that is made alone.
	Team Team

	// onlyCompares is for a dry run that looks at the newest revision as it is, even in the middle of its rollout.
	onlyCompares bool
}

// A Result is an app after a change.
type Result struct {
	Effect view.Effect
	// Steps are those that were begun, or in a dry run would be. They are set even if the change has failed.
	Steps  []step.Step
	Values appspec.Values
	// URLs are the app's, without any that was found not to lead to it. Moved is true if they are not those it had.
	URLs  []string
	Moved bool
	// Preview is set in a dry run.
	Preview *view.Preview
}

// Apply is Change for a request that brings nothing along.
func (m Manager) Apply(ctx context.Context, name string, request appplan.Request) (Result, error) {
	return m.Change(ctx, name, Change{Request: request})
}

// Change makes any change to an app, apart from deleting it.
func (m Manager) Change(ctx context.Context, name string, change Change) (Result, error) {
	s, err := m.survey(ctx, name, change.Image != nil)
	if err != nil {
		return Result{}, err
	}
	return s.change(ctx, change)
}

// A surveyed app is one whose release and surroundings have been read. It need not exist.
type surveyed struct {
	name      string
	cluster   *kube.Cluster
	report    progress.Reporter
	dryRun    bool
	probation *time.Duration
	message   string
	release   release.Release
	survey    release.Survey
}

func (m Manager) survey(ctx context.Context, name string, mayStartJobs bool) (surveyed, error) {
	r, err := appstore.Release(m.Cluster, name, m.Report)
	if err != nil {
		return surveyed{}, err
	}
	needed := release.Permissions()
	switch {
	case m.DryRun:
		needed = kube.Permissions("secrets", "get", "list")
	case mayStartJobs:
		needed = append(needed, kube.Permissions("jobs.batch", "create", "patch", "delete", "deletecollection")...)
	}
	survey, err := r.Survey(ctx, needed)
	return surveyed{
		name: name, cluster: m.Cluster, report: r.Report, dryRun: m.DryRun, probation: m.Probation, message: m.Message,
		release: r, survey: survey,
	}, err
}

func (s surveyed) services() services.Manager {
	return services.Manager{Cluster: s.cluster, Report: s.report, DryRun: s.dryRun}
}

func (s surveyed) change(ctx context.Context, change Change) (Result, error) {
	pending, err := s.prepare(ctx, change)
	if err != nil {
		return Result{Steps: pending.planned.First.Steps}, err
	}
	return pending.Run(ctx, nil)
}
