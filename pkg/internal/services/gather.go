package services

import (
	"context"
	"crypto/rand"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// plan gathers the facts and has serviceplan decide. It writes nothing.
func (m Manager) plan(
	ctx context.Context, r release.Release, survey release.Survey, request request, repair []step.Step,
) (plan, error) {
	i, err := newInstance(r, survey.History)
	if err != nil {
		return plan{}, err
	}
	if request.order == nil && !i.history.Exists() {
		return plan{}, r.NotFound()
	}
	offered, err := i.findEntry(ctx, survey, request.order)
	if err != nil {
		return plan{}, err
	}
	entry := offered
	if request.rotate { // a newer chart might restart the server
		entry = nil
	}
	stored := serviceplan.Stored{
		Name: i.name, User: survey.User, Head: i.history.Head().Info, Values: i.content.Values,
		MadeByHand: i.history.Own().Number != i.history.Head().Number, Settings: survey.Settings, Policy: survey.Policy,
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
	change, err := i.newChange(ctx, &draft, chart, survey.Policy)
	if err != nil {
		return plan{}, err
	}
	change.Description = request.action
	tools := newToolbox(i.cluster().Namespace, draft.Record, offered, survey)
	if err := tools.check(draft); err != nil {
		return plan{}, err
	}
	change.Adjust = tools.addSchedule(change.Adjust)
	rendering, err := i.render(ctx, change)
	if err != nil {
		return plan{}, err
	}
	facts, diff, err := m.compare(ctx, i, rendering)
	if err != nil {
		return plan{}, err
	}
	facts.Rewritten = step.Contains(repair, step.Restore) || step.Contains(repair, step.Finish)

	claims, err := i.cluster().CoreV1().PersistentVolumeClaims(i.cluster().Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return plan{}, err
	}
	facts.Claims = claims.Items

	decision, err := serviceplan.Decide(stored, draft, facts, request.wait)
	if err == nil {
		err = i.checkBackupLogin(ctx, draft.Record)
	}
	if err == nil {
		err = i.grow(ctx, draft.Record, decision.Growths, true)
	}
	if err == nil && !m.DryRun {
		err = r.CanApply(ctx, survey.Access, change, rendering)
	}
	return plan{
		decision: decision, record: draft.Record, change: change, diff: diff,
		tools: tools, objects: rendering.Objects,
	}, err
}

func (r request) merge(stored serviceplan.Stored, entry *serviceplan.Entry) (serviceplan.Draft, error) {
	switch {
	case r.order != nil:
		return serviceplan.Create(stored, *entry, *r.order, rand.Text)
	case r.rotate:
		return serviceplan.Rotate(stored, rand.Text)
	default:
		return serviceplan.Update(stored, entry, *r.edit, rand.Text)
	}
}

// checkBackupLogin refuses to name a configuration that is not there, since every scheduled run would fail.
func (i instance) checkBackupLogin(ctx context.Context, next serviceplan.Record) error {
	name := next.Backup.Credentials
	if name == "" || name == i.record().Backup.Credentials {
		return nil
	}
	login, err := configuration.Get(ctx, i.cluster(), name)
	if fault.Is(err, fault.NotFound) || err == nil && len(login.Data["AWS_ACCESS_KEY_ID"]) == 0 {
		return fault.NotFound.Errorf("there is no configuration %s with a login for the bucket", name).
			Advise("Create it: kubectl epinio configuration create %s AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=... "+
				"AWS_REGION=...", name).
			Advise("For a bucket that is not Amazon's, add AWS_ENDPOINT_URL.")
	}
	return err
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
		return i.release.Store.ChartOf(ctx, i.history.Own(), i.record().ChartDigest)
	}
	fetcher := chartrepo.Fetcher{Cluster: i.cluster(), CA: survey.Settings.RegistryCA, Report: i.release.Report}
	return fetcher.Fetch(ctx, entry.Spec.Source(), entry.Namespace)
}

// newChange also gives the draft the values that its chart has generated.
func (i instance) newChange(
	ctx context.Context, draft *serviceplan.Draft, chart *helm.Chart, policy podpolicy.Policy,
) (helm.Change, error) {
	values, err := draft.Record.ChartValues(draft.Site, draft.Data.Passwords)
	if err != nil {
		return helm.Change{}, err
	}
	values["record"] = draft.Record
	change := helm.Change{Chart: chart, Values: values, IsUpgrade: !i.history.NeedsInstall(chart)}
	if chart.Digest() == "" { // our own charts generate nothing at random, and leave nothing open
		return change, nil
	}
	generated, err := i.release.FindGenerated(ctx, change, draft.Data.Generated)
	draft.Data.Generated = generated
	change.Adjust = helm.Adjuster(generated.Keep).Then(policy.FillInServers)
	return change, err
}

// render refuses a change whose objects could not be made by anyone.
func (i instance) render(ctx context.Context, change helm.Change) (helm.Rendering, error) {
	rendering, err := i.release.Render(change)
	if err == nil {
		err = i.release.CheckKinds(change, rendering)
	}
	if err == nil {
		err = i.release.CheckOwners(ctx, i.history, rendering)
	}
	return rendering, err
}

// compare sets a rendering against the newest revision and the live objects.
func (m Manager) compare(ctx context.Context, i instance, rendering helm.Rendering) (serviceplan.Facts, string, error) {
	var err error
	facts := serviceplan.Facts{Wanted: rendering.Objects, Hooks: rendering.Hooks}
	facts.Current, err = i.history.Head().Objects()
	if err != nil || !i.history.Exists() && !m.DryRun {
		return facts, "", err
	}
	diff, err := i.release.Diff(ctx, i.history, release.Comparison{Wanted: facts.Wanted})
	facts.LiveMatches = err == nil && diff == ""
	if !m.DryRun { // objects that cannot be read are simply applied again
		err = nil
	}
	return facts, diff, err
}
