package apps

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appchart"
	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// plan gathers what appplan needs, one stage after another, and has it decide. It stores nothing.
func (s surveyed) plan(ctx context.Context, state release.State, change Change) (*execution, error) {
	if !state.History.Exists() && !change.Request.MayCreate {
		return nil, s.release.NotFound()
	}
	stored, err := s.readStored(ctx, state.History, change.Request)
	if err != nil {
		return nil, err
	}
	draft, err := appplan.Merge(stored, change.Request)
	for _, warning := range draft.Warnings {
		s.report.Warnf("%s", warning)
	}
	if err != nil {
		return nil, err
	}

	facts, chart, err := s.lookUp(ctx, state, stored, draft, change)
	if err != nil {
		return nil, err
	}
	renderer := renderer{app: s, chart: chart, overwrite: draft.Mode == appplan.Overwrite}
	facts.ChartNeedsAccount, err = renderer.tryOut(ctx, stored, draft, facts)
	if err != nil {
		return nil, err
	}
	// The image comes last: finding out about one may start a probe pod, which a refused change must not.
	var work build.Work
	if change.Image != nil && !draft.Skip {
		work, err = change.Image.Prepare(ctx, build.App{
			Cluster: state.Cluster, Report: s.report, Record: draft.Record, DryRun: s.dryRun,
			Settings: s.survey.Settings, Policy: s.survey.Policy, Access: s.survey.Access,
		})
		if err != nil {
			return nil, err
		}
	}
	facts.Image = work.Image

	plan, err := appplan.Decide(stored, draft, facts)
	return &execution{
		app: s, renderer: renderer, image: work, newServices: draft.NewServices, revisionBefore: stored.Head.Number,
		plan: plan, effect: view.Unchanged,
	}, err
}

func (s surveyed) readStored(
	ctx context.Context, history helm.History, request appplan.Request,
) (appplan.Stored, error) {
	stored := appplan.Stored{
		Name: s.name, Namespace: s.cluster.Namespace, User: s.survey.User, Now: time.Now(),
		Settings: s.survey.Settings, Policy: s.survey.Policy, Head: history.Head().Info,
		Values:   appspec.Values{Record: appspec.Record{Name: s.name, Spec: appspec.NewSpec(), Salt: rand.Text()}},
		Services: map[string]appplan.Service{},
	}
	var err error
	if history.Exists() {
		stored.Values, err = appstore.Values(history.Head())
	}
	if err == nil && request.NeedsVersions {
		stored.Versions, err = appstore.Versions(history)
	}
	if err != nil {
		return stored, err
	}
	for _, name := range slices.Sorted(maps.Keys(request.Services)) {
		record, finished, err := s.services().Find(ctx, name)
		if err == nil {
			stored.Services[name] = appplan.Service{Catalog: record.Catalog, Settings: record.Settings, Unfinished: !finished}
		} else if !fault.Is(err, fault.NotFound) {
			return stored, fmt.Errorf("service %s: %w", name, err)
		}
	}
	return stored, nil
}

// lookUp reads, side by side, all that a draft refers to.
func (s surveyed) lookUp(
	ctx context.Context, state release.State, stored appplan.Stored, draft appplan.Draft, change Change,
) (appplan.Facts, *helm.Chart, error) {
	var facts appplan.Facts
	var chart *helm.Chart
	var group errgroup.Group
	group.Go(func() (err error) {
		chart, facts.Chart, err = s.findChart(ctx, state.History, draft, change.Chart)
		facts.SameChart = err == nil && rendersLikeHead(chart, state.History, stored.Values.Record.Chart)
		return err
	})
	group.Go(func() (err error) {
		facts.Bindings, facts.LateServices, err = s.findBindings(ctx, stored, draft, change.AssumedConfigurations)
		return err
	})
	group.Go(func() (err error) {
		facts.Certificates, err = routes.Certificates(ctx, s.cluster, s.report)
		return err
	})
	group.Go(func() (err error) {
		if len(draft.NewRoutes(stored)) > 0 { // in the whole cluster, if the user may look there
			facts.Routes, err = routes.Claims(ctx, s.cluster.In(metav1.NamespaceAll), s.cluster.Namespace)
		}
		return err
	})
	group.Go(func() error {
		facts.Healthy = s.isHealthy(ctx, state)
		return nil
	})
	group.Go(func() error { return s.checkNewServices(ctx, draft) })
	err := group.Wait()
	return facts, chart, err
}

func (s surveyed) findChart(
	ctx context.Context, history helm.History, draft appplan.Draft, given *helm.Chart,
) (*helm.Chart, appspec.ChartRef, error) {
	ref := draft.Record.Chart
	switch choice := draft.Chart; {
	case choice.Given:
		return given, ref, nil
	case choice.Revision != 0:
		chart, err := s.release.Store.ChartOf(ctx, history.Find(choice.Revision), ref.Digest)
		return chart, ref, err
	default:
		entry, err := catalog.AppCharts.Get(ctx, s.cluster, choice.Entry)
		if err != nil {
			return nil, ref, err
		}
		fetcher := chartrepo.Fetcher{Cluster: s.cluster, CA: s.survey.Settings.RegistryCA, Report: s.report}
		return appchart.Fetch(ctx, fetcher, entry)
	}
}

// rendersLikeHead compares others' charts by their digests.
// Ours has none, and may differ between versions of the plugin.
func rendersLikeHead(chart *helm.Chart, history helm.History, head appspec.ChartRef) bool {
	if !history.Exists() || chart.Digest() != head.Digest {
		return false
	}
	if head.Digest != "" {
		return true
	}
	stored, err := history.Head().Chart()
	return err == nil && chart.Same(stored)
}

func (s surveyed) findBindings(
	ctx context.Context, stored appplan.Stored, draft appplan.Draft, assumed map[string]configuration.Data,
) (bindings []appspec.Binding, late []string, err error) {
	existing := draft.Record.Spec
	existing.Services = appspec.Without(existing.Services, draft.NewServiceNames()...)
	existing.Configurations = appspec.Without(existing.Configurations, slices.Collect(maps.Keys(assumed))...)
	bindings, late, err = s.readBindings(ctx, existing)
	if fault.Is(err, fault.NotFound) && draft.KeepsBindings(stored) {
		return nil, nil, fault.Explain(fmt.Errorf("%s is bound to something that is gone: %w", s.name, err)).
			Advise("Create it again, or drop it: kubectl epinio service unbind (or configuration unbind) NAME %s", s.name)
	}
	for _, name := range slices.Sorted(maps.Keys(assumed)) {
		if slices.Contains(draft.Record.Spec.Configurations, name) {
			bindings = append(bindings, configuration.Binding(name, assumed[name]))
		}
	}
	return bindings, late, err
}

func (s surveyed) readBindings(ctx context.Context, spec appspec.Spec) ([]appspec.Binding, []string, error) {
	bindings, late, err := appstore.Bindings(ctx, s.cluster, spec)
	if clashes := appspec.Clashes(bindings, spec.Environment); err == nil && len(clashes) > 0 {
		s.report.Warnf("several bindings could give %s, so none does; "+
			"use the variables that start with a binding's name (app env list)", strings.Join(clashes, " and "))
	}
	return bindings, late, err
}

func (s surveyed) checkNewServices(ctx context.Context, draft appplan.Draft) error {
	for _, name := range draft.NewServiceNames() {
		if err := s.services().Check(ctx, orderFor(name, draft.NewServices[name])); err != nil {
			return fmt.Errorf("service %s: %w", name, err)
		}
	}
	return nil
}

func orderFor(name string, service appplan.Service) services.Order {
	return services.Order{Name: name, Catalog: service.Catalog, Settings: service.Settings}
}

// isHealthy takes what cannot be looked at for unhealthy, which at worst costs a rollout.
func (s surveyed) isHealthy(ctx context.Context, state release.State) bool {
	// A repair has just looked. What it has put back is still starting, and a dry run could not see that at all.
	if len(state.Repair) > 0 {
		return step.Contains(state.Repair, step.MarkVerified)
	}
	head := state.History.Head()
	if !head.Settled() {
		return false
	}
	notReady, err := s.release.NotReady(ctx, head)
	return err == nil && notReady == ""
}
