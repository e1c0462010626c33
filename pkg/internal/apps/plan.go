package apps

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A plan is a request that has been merged with the stored app and checked. Making one changes nothing.
type plan struct {
	request
	*subject
	manager Manager

	next   appspec.Record
	around appspec.Surroundings
	chart  *helm.Chart
	// steps come between recording a new app and deploying it: the build, above all.
	steps []func(context.Context) error
	// source is what a build would upload, and building says that there will be one.
	source   *source.Tree
	building bool
	// ordered are services that a step will create, and awaited are all that have to be ready before the rollout.
	ordered, awaited []string
	// moot means that the request has turned out to have no reason, so that not even saved changes are deployed.
	moot bool
	// wasReleased means that the image has had its release command before.
	wasReleased bool

	healthy *bool
}

func (m Manager) plan(ctx context.Context, s *subject, r request) (*plan, error) {
	if !s.Exists() && !r.mayCreate {
		return nil, s.NotFound()
	}
	p := &plan{request: r, subject: s, manager: m, next: s.record()}
	p.next.Format, p.next.User, p.next.Action, p.next.Waiting = appspec.Format, s.User, r.action, false
	p.next.DefaultRoute = s.place().DefaultRoute()
	p.around = appspec.Surroundings{Namespace: s.Cluster.Namespace, Settings: s.Settings, Policy: s.Policy, Start: s.running().Epinio.Start}
	// An image that was built and never deployed is not deployed by a mere edit.
	p.saveOnly = r.saveOnly || !s.running().Deployed() && r.image == nil && !r.restart
	if r.restart {
		p.around.Start = strconv.FormatInt(time.Now().UnixNano(), 10)
	}
	if r.edit != nil {
		if err := r.edit(ctx, p); err != nil {
			return nil, err
		}
	}
	if err := p.next.Spec.Validate(); err != nil {
		return nil, err
	}
	var group errgroup.Group
	for _, lookUp := range []func(context.Context) error{p.chooseChart, p.findBindings, p.findCertificates, p.checkRoutes} {
		group.Go(func() error { return lookUp(ctx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if r.onlyIfRebound && len(p.awaited) == 0 {
		p.moot = p.values().Workload.Bindings == s.running().Workload.Bindings
	}
	if err := p.rehearse(ctx); err != nil {
		return nil, err
	}
	if r.image != nil {
		if err := r.image(ctx, p); err != nil {
			return nil, err
		}
	}
	// Services start while the build runs, and are waited for after it.
	if len(p.awaited) > 0 && !p.saveOnly && !p.moot && (p.building || p.next.Image.Reference != "") {
		p.steps = append(p.steps, p.awaitServices)
	}
	return p, nil
}

// unbuilt stands for the image while there is none yet.
const unbuilt = "image-to-be-built"

// rehearse renders the chart, so that a bad value or a missing permission shows before the build and not after it.
func (p *plan) rehearse(ctx context.Context) error {
	record := p.next
	record.Image.Reference = cmp.Or(record.Image.Reference, unbuilt)
	rendering, err := p.render(appspec.Values{Running: appspec.Generate(record, p.around), Record: record})
	if err != nil || p.manager.DryRun {
		return err
	}
	return p.CanApply(ctx, p.Access, slices.Concat(rendering.Objects, rendering.Hooks))
}

func (p *plan) render(values appspec.Values) (helm.Rendering, error) {
	return p.change(values).Render(p.Cluster, p.Name, p.Cluster.Namespace)
}

func (p *plan) change(values appspec.Values) helm.Change {
	return helm.Change{Chart: p.chart, Values: values, Overwrite: p.overwrite, Adjust: adapt(p.chart, values.Running, p.Policy)}
}

func (p *plan) values() appspec.Values {
	return appspec.Values{Running: appspec.Generate(p.next, p.around), Record: p.next}
}

// runsAlready reports whether deploying would render what is rendered now.
func (p *plan) runsAlready() bool {
	running := p.values().Running
	running.Epinio.Username = p.running().Epinio.Username
	if !running.Deployed() {
		return true
	}
	if !appspec.Same(running, p.running()) || p.next.Chart.Digest != p.record().Chart.Digest {
		return false
	}
	stored, err := p.Head().Chart()
	return p.chart.Digest() != "" || err == nil && p.chart.Same(stored)
}

// isHealthy looks once per plan.
func (p *plan) isHealthy(ctx context.Context) bool {
	if p.healthy == nil {
		wait, err := p.Wait(p.Head(), nil)
		pending := ""
		if err == nil {
			pending, err = readiness.Check(ctx, p.Cluster, wait)
		}
		p.healthy = new(err == nil && pending == "")
	}
	return *p.healthy
}

// onlyRecordChanges reports whether the objects in the cluster can be left alone.
func (p *plan) onlyRecordChanges(ctx context.Context) bool {
	return p.saveOnly || p.next.Image.Reference == "" ||
		!p.overwrite && p.Head().Outcome == helm.Verified && p.runsAlready() && p.isHealthy(ctx)
}

// idle reports whether the plan deserves no revision.
func (p *plan) idle(ctx context.Context) bool {
	if !p.Exists() || !p.Head().Settled() || len(p.steps) > 0 {
		return false
	}
	next, now := p.saved(), p.record()
	return len(next.Differences(now)) == 0 && next.Waiting == now.Waiting && p.onlyRecordChanges(ctx)
}

// saved returns the record for a revision that leaves the objects, and so the chart, as they are.
func (p *plan) saved() appspec.Record {
	record := p.next
	record.Waiting = !p.runsAlready()
	if p.running().Deployed() {
		record.Chart = p.record().Chart
	} else {
		record.Chart.Digest = ""
	}
	return record
}

// unsigned is saved, with the head's author: bookkeeping is nobody's change.
func (p *plan) unsigned() appspec.Record {
	record := p.saved()
	record.User, record.Action = p.record().User, p.record().Action
	return record
}
