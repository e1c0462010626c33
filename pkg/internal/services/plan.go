package services

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// A plan is a change that has been checked. Making one writes nothing.
type plan struct {
	*instance
	next     Record
	site     Site
	keepsake keepsake
	change   helm.Change
	objects  []*unstructured.Unstructured
}

// newPlan uses the stored entry and chart if entry is nil.
func (m Manager) newPlan(ctx context.Context, i *instance, entry *catalog.Entry[catalog.Service], given map[string]string) (_ *plan, err error) {
	p := &plan{instance: i, next: i.record()}
	p.next.Format, p.next.Name, p.next.User = Format, i.Subject, i.User
	if entry == nil {
		p.change.Chart, err = i.ChartOf(ctx, i.Head(), p.next.ChartDigest)
	} else if err = entry.Spec.Check(); err == nil {
		p.next.Catalog, p.next.Entry, p.next.SecretTypes = entry.Name, entry.Spec, catalog.SecretTypes(*entry)
	}
	if err != nil {
		return nil, err
	}
	if p.keepsake, err = i.readKeepsake(ctx); err != nil {
		return nil, err
	}
	if err := p.keepsake.admit(p.next); err != nil {
		return nil, err
	}
	if p.next, err = p.next.withSettings(given, p.keepsake.Settings); err != nil {
		return nil, err
	}
	if entry != nil {
		fetcher := chartrepo.Fetcher{Cluster: i.Cluster, CA: i.Settings.RegistryCA, Report: m.Report}
		if p.change.Chart, err = fetcher.Fetch(ctx, entry.Spec.Source(), entry.Namespace); err != nil {
			return nil, err
		}
	}
	p.next.ChartVersion, p.next.ChartDigest = p.change.Chart.Version(), p.change.Chart.Digest()
	p.keepsake.adopt(p.next)

	// A volume cannot move to another class, so the one that it was made with stays.
	p.site = Site{
		ServiceName: i.Subject, CatalogServiceName: p.next.Catalog, AssignsUIDs: i.Policy.AssignsUIDs, StorageClass: i.Settings.StorageClass,
	}
	if mirror, err := settings.ParsePrefix(i.Settings.ImageMirror); err == nil {
		p.site.ImageMirror = strings.TrimSuffix(mirror.Join(""), "/")
	}
	if i.Exists() {
		p.site.StorageClass = i.stored.Values.Site.StorageClass
	}
	if err := p.render(ctx); err != nil {
		return nil, err
	}
	if err := p.checkRenames(); err != nil || m.DryRun {
		return p, err
	}
	return p, i.CanApply(ctx, i.Access, p.objects)
}

func (p *plan) render(ctx context.Context) error {
	values, err := p.next.values(p.site, p.keepsake.Passwords)
	if err != nil {
		return err
	}
	values["record"] = p.next
	p.change.Values = values
	if p.next.ChartDigest != "" { // our own charts make up nothing
		if p.change.Adjust, err = p.steadyPasswords(ctx); err != nil {
			return err
		}
	}
	rendering, err := p.change.Render(p.Cluster, p.Name, p.Cluster.Namespace)
	p.objects = rendering.Objects
	return err
}

// checkRenames refuses to put a custom resource in the place of one with another name: its operator would destroy
// the old database and start an empty one.
func (p *plan) checkRenames() error {
	if !p.Exists() {
		return nil
	}
	current, err := p.Head().Objects()
	absent := func(object *unstructured.Unstructured, from []*unstructured.Unstructured) bool {
		return !slices.ContainsFunc(from, func(other *unstructured.Unstructured) bool { return kube.Same(object, other) })
	}
	for _, old := range current {
		for _, next := range p.objects {
			if kube.Custom(old) && next.GetKind() == old.GetKind() && absent(old, p.objects) && absent(next, current) {
				return fault.InUse.Errorf("the update would replace the %s %s by a new one named %s, and lose any data behind it", old.GetKind(), old.GetName(), next.GetName()).
					Advise("Ask Ops to keep the name in the chart, or order a new service and move the data.")
			}
		}
	}
	return err
}

// idle reports whether the release already is as planned.
func (p *plan) idle(ctx context.Context) bool {
	if !p.Exists() || !p.Head().Settled() || p.Head().Outcome == helm.Failed {
		return false
	}
	next := p.next
	next.User = p.record().User
	diff, err := p.Diff(ctx, release.Comparison{Wanted: p.objects})
	return err == nil && diff == "" && appspec.Same(next, p.record())
}

func (m Manager) apply(ctx context.Context, name, action string, wait bool, makePlan func(*instance) (*plan, error)) (_ Result, err error) {
	i, err := m.survey(ctx, name)
	if err != nil {
		return Result{}, err
	}
	p, err := makePlan(i)
	if err != nil {
		return Result{}, err
	}
	if m.DryRun {
		diff, err := i.Diff(ctx, release.Comparison{Wanted: p.objects})
		return Result{Changed: diff != "", Diff: diff}, err
	}
	ctx, unlock, err := i.Lock(ctx, i.User, action)
	if err != nil {
		return Result{}, err
	}
	defer unlock(&err)
	// Changes to services are rare and slow, so the plan is simply made again under the lock.
	for _, step := range []func() error{i.decode, func() error { return i.Repair(ctx) }, i.decode} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}
	if p, err = makePlan(i); err != nil {
		return Result{}, err
	}
	if idle := p.idle(ctx); idle && wait {
		return Result{}, i.await(ctx)
	} else if idle {
		return Result{}, nil
	}
	return Result{Changed: true}, p.carryOut(ctx, action, wait)
}

func (p *plan) carryOut(ctx context.Context, action string, wait bool) error {
	// Before anything else, so that no volume ever exists without its password being safe.
	p.keepsake.remember(p.objects)
	if err := p.writeKeepsake(ctx, p.keepsake); err != nil {
		return err
	}
	p.change.Description = action
	defer p.tidy(ctx)
	if !wait {
		p.change.Outcome = helm.Verified
		return p.Apply(ctx, p.change)
	}
	secrets, err := p.next.awaitedSecrets(p.Name, p.Cluster.Namespace)
	if err != nil {
		return err
	}
	step := p.Report.Beginf("Starting %s", p.Subject)
	if err := p.Roll(ctx, p.change, secrets...); err != nil {
		return err
	}
	step.Endf("%s is ready", p.Subject)
	return nil
}

func (i *instance) tidy(ctx context.Context) {
	history, err := i.Prune(ctx, i.History)
	var digests []string
	for _, revision := range history {
		content, readErr := read(revision)
		digests, err = append(digests, content.Values.Record.ChartDigest), errors.Join(err, readErr)
	}
	if err == nil {
		err = i.PruneArchives(ctx, digests...)
	}
	if err != nil && ctx.Err() == nil {
		i.Report.Warnf("could not tidy up: %v", err)
	}
}
