package services

import (
	"context"
	"crypto/rand"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// An Order asks for a new instance.
type Order struct {
	Name, Catalog string
	Settings      map[string]string
}

// A Result is what a change came to.
type Result struct {
	// Steps are those that were taken, or in a dry run would be.
	Steps []step.Step
	// Diff is set in a dry run.
	Diff string
}

// Changed reports whether the service got, or would get, a new revision.
func (r Result) Changed() bool {
	return step.Contains(r.Steps, step.Apply) || step.Contains(r.Steps, step.Deploy)
}

// A request is an order or an edit.
type request struct {
	// Exactly one of these is set.
	order *Order
	edit  *serviceplan.Edit

	action string
	wait   bool
}

// Create installs an instance. Without wait it returns once everything is applied, and nothing is left for a client
// to do. Ordering the same again succeeds, so that a command that was cut short can be repeated.
func (m Manager) Create(ctx context.Context, order Order, wait bool) (Result, error) {
	return m.change(ctx, order.Name, request{order: &order, action: "service create", wait: wait})
}

// Update changes an instance's settings, and moves it to its catalog entry as that is now, if it is still offered.
func (m Manager) Update(ctx context.Context, name string, edit serviceplan.Edit, wait bool) (Result, error) {
	return m.change(ctx, name, request{edit: &edit, action: "service update", wait: wait})
}

// Check reports what would keep an order from being created, and writes nothing.
func (m Manager) Check(ctx context.Context, order Order) error {
	r, survey, err := m.survey(ctx, order.Name)
	if err != nil {
		return err
	}
	_, err = m.plan(ctx, r, survey, request{order: &order})
	return err
}

func (m Manager) change(ctx context.Context, name string, request request) (Result, error) {
	r, survey, err := m.survey(ctx, name)
	if err != nil {
		return Result{}, err
	}
	outcome, err := release.Run(ctx, r, survey.History, release.Change[plan]{
		User: survey.User, Action: request.action, DryRun: m.DryRun,
		AlwaysReplan: true, // the passwords are stored outside the release
		Plan: func(ctx context.Context, state release.State) (plan, error) {
			survey.History = state.History
			return m.plan(ctx, r, survey, request)
		},
	})
	result := Result{Steps: outcome.Steps}
	if m.DryRun {
		result.Diff = outcome.Plan.diff
	}
	return result, err
}

// A plan is a decision, with what it takes to carry it out.
type plan struct {
	instance instance
	decision serviceplan.Plan
	record   serviceplan.Record
	change   helm.Change
	diff     string
}

// plan gathers the facts and has serviceplan decide. It writes nothing.
func (m Manager) plan(ctx context.Context, r release.Release, survey release.Survey, request request) (plan, error) {
	i, err := newInstance(r, survey.History)
	if err != nil {
		return plan{}, err
	}
	if request.order == nil && !i.history.Exists() {
		return plan{}, r.NotFound()
	}
	entry, err := i.findEntry(ctx, survey, request.order)
	if err != nil {
		return plan{}, err
	}
	stored := serviceplan.Stored{
		Name: i.name, User: survey.User, Head: i.history.Head().Info, Values: i.content.Values,
		Settings: survey.Settings, Policy: survey.Policy,
	}
	stored.Data, err = i.readDataRecord(ctx)
	if err != nil {
		return plan{}, err
	}
	draft, err := request.merge(stored, entry)
	if err != nil {
		return plan{}, err
	}

	chart, err := i.findChart(ctx, survey, entry)
	if err != nil {
		return plan{}, err
	}
	draft.Record.ChartVersion, draft.Record.ChartDigest = chart.Version(), chart.Digest()
	change, err := i.newChange(ctx, draft, chart, request.action)
	if err != nil {
		return plan{}, err
	}
	facts, diff, err := m.compare(ctx, i, change)
	if err != nil {
		return plan{}, err
	}

	decision, err := serviceplan.Decide(stored, draft, facts, request.wait)
	if err == nil && !m.DryRun {
		err = r.CanApply(ctx, survey.Access, facts.Wanted)
	}
	return plan{instance: i, decision: decision, record: draft.Record, change: change, diff: diff}, err
}

func (r request) merge(stored serviceplan.Stored, entry *serviceplan.Entry) (serviceplan.Draft, error) {
	if r.order != nil {
		return serviceplan.Create(stored, *entry, r.order.Settings, rand.Text)
	}
	return serviceplan.Update(stored, entry, *r.edit, rand.Text)
}

// findEntry returns the entry that is ordered. With no order it returns the instance's own, or nil if that is gone.
func (i instance) findEntry(ctx context.Context, survey release.Survey, order *Order) (*serviceplan.Entry, error) {
	offered, err := catalog.Offered(ctx, i.cluster(), survey.Settings, survey.Policy)
	if err != nil {
		return nil, err
	}
	if order != nil {
		entry, err := catalog.Services.Find(offered, order.Catalog)
		return &entry, err
	}
	var own *serviceplan.Entry
	if entry, err := catalog.Services.Find(offered, i.record().Catalog); err == nil {
		own = &entry
	}
	return own, nil
}

func (i instance) findChart(ctx context.Context, survey release.Survey, entry *serviceplan.Entry) (*helm.Chart, error) {
	if entry == nil {
		return i.release.Store.ChartOf(ctx, i.history.Head(), i.record().ChartDigest)
	}
	fetcher := chartrepo.Fetcher{Cluster: i.cluster(), CA: survey.Settings.RegistryCA, Report: i.release.Report}
	return fetcher.Fetch(ctx, entry.Spec.Source(), entry.Namespace)
}

func (i instance) newChange(
	ctx context.Context, draft serviceplan.Draft, chart *helm.Chart, action string,
) (helm.Change, error) {
	values, err := draft.Record.ChartValues(draft.Site, draft.Data.Passwords)
	if err != nil {
		return helm.Change{}, err
	}
	values["record"] = draft.Record
	change := helm.Change{Chart: chart, Values: values, Description: action}
	if chart.Digest() != "" { // our own charts generate nothing at random
		change.Adjust, err = i.keepRandomValues(ctx, change)
	}
	return change, err
}

func (i instance) render(change helm.Change) ([]*unstructured.Unstructured, error) {
	rendering, err := change.Render(i.cluster(), i.releaseName(), i.cluster().Namespace)
	return rendering.Objects, err
}

// compare renders a change, and sets it against the newest revision and the live objects.
func (m Manager) compare(ctx context.Context, i instance, change helm.Change) (serviceplan.Facts, string, error) {
	wanted, err := i.render(change)
	if err != nil {
		return serviceplan.Facts{}, "", err
	}
	facts := serviceplan.Facts{Wanted: wanted}
	if i.history.Exists() {
		facts.Current, err = i.history.Head().Objects()
	}
	if err != nil || !i.history.Exists() && !m.DryRun {
		return facts, "", err
	}
	diff, err := i.release.Diff(ctx, i.history, release.Comparison{Wanted: wanted})
	facts.LiveMatches = err == nil && diff == ""
	if !m.DryRun { // objects that cannot be read are simply applied again
		err = nil
	}
	return facts, diff, err
}

// Steps implements release.Plan.
func (p plan) Steps() []step.Step { return p.decision.Steps }

// Do implements release.Plan.
func (p plan) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	switch s.Kind {
	case step.AwaitService:
		return p.instance.await(ctx)
	case step.SaveDataRecord:
		return writeDataRecord(ctx, w, p.decision.Data)
	case step.Apply:
		change := p.change
		change.Outcome = revisions.Verified // nobody will watch it, so it must not look abandoned
		return w.Apply(ctx, change)
	case step.Deploy:
		return p.deploy(ctx, w)
	default:
		return s.Unsupported()
	}
}

func (p plan) deploy(ctx context.Context, w *release.Writer) error {
	secrets, err := p.record.ConnectionSecrets(w.Cluster().Namespace)
	if err != nil {
		return err
	}
	starting := w.Report.Beginf("Starting %s", p.record.Name)
	if err := w.Deploy(ctx, p.change, secrets...); err != nil {
		return err
	}
	starting.Endf("%s is ready", p.record.Name)
	return nil
}

// CleanUp implements release.Plan. It removes old revisions, and the charts that only they needed.
func (p plan) CleanUp(ctx context.Context, w *release.Writer) {
	if !step.Contains(p.Steps(), step.SaveDataRecord) {
		return
	}
	err := w.Prune(ctx)
	var charts []string
	for _, revision := range w.History {
		content, readErr := helm.Read[serviceplan.Values](revision)
		charts = append(charts, content.Values.Record.ChartDigest)
		err = errors.Join(err, readErr)
	}
	if err == nil {
		err = w.Store.PruneArchives(ctx, charts...)
	}
	if err != nil && ctx.Err() == nil {
		w.Report.Warnf("could not tidy up: %v", err)
	}
}
