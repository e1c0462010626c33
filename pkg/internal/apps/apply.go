package apps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// A request is any change to an app.
type request struct {
	action string
	// edit changes the plan's record. It runs again if someone else's change comes first.
	edit func(context.Context, *plan) error
	// image, if set, runs once the rest of the plan is known to be sound. It chooses an image, or how to make one.
	image func(context.Context, *plan) error

	mayCreate bool
	// saveOnly leaves what runs as it is.
	saveOnly bool
	restart  bool
	// newestChart takes the chart that the catalog has now, instead of the one that the app was deployed with.
	newestChart bool
	// overwrite applies even if nothing has changed, and undoes what was changed by hand.
	overwrite bool
	// onlyIfRebound does nothing unless what the app is bound to has changed.
	onlyIfRebound bool
	// buildOnly stops at the image.
	buildOnly bool
	// standby is nil except while watching.
	standby *standby
}

// An Effect is what a change came to.
type Effect string

// The effects.
const (
	Unchanged Effect = "unchanged"
	Saved     Effect = "saved"
	Deployed  Effect = "deployed"
	Deleted   Effect = "deleted"
	Planned   Effect = "planned" // a dry run
)

// A Result is an app after a change.
type Result struct {
	Effect Effect
	Values appspec.Values
	// Preview is set in a dry run.
	Preview *Preview
}

func (m Manager) apply(ctx context.Context, name string, r request) (_ Result, err error) {
	s, err := m.survey(ctx, name, m.permissions(r))
	if err != nil {
		return Result{}, err
	}
	p, err := m.plan(ctx, s, r)
	switch {
	case err != nil:
		return Result{}, err
	case m.DryRun:
		return p.preview(ctx)
	case p.moot, p.idle(ctx) && appspec.Same(p.unsigned(), s.record()):
		return Result{Effect: Unchanged, Values: s.stored.Values}, nil
	}

	planned := s.Head().Number
	ctx, unlock, err := s.Lock(ctx, s.User, r.action)
	if err != nil {
		return Result{}, err
	}
	defer unlock(&err)
	if moved, err := s.catchUp(ctx, planned); err != nil {
		return Result{}, err
	} else if moved {
		if p, err = m.plan(ctx, s, r); err != nil {
			return Result{}, err
		}
	}
	if p.moot {
		return Result{Effect: Unchanged, Values: s.stored.Values}, nil
	}
	defer s.tidy(ctx, s.Head().Number)
	return p.carryOut(ctx)
}

// catchUp settles what happened while the lock was awaited, and reports whether a plan made before is out of date.
func (s *subject) catchUp(ctx context.Context, planned int) (moved bool, err error) {
	before := s.record()
	if !s.Exists() && planned == 0 {
		return false, nil
	}
	if err := s.decode(); err != nil { // ahead of the repair, which must not touch a newer format
		return false, err
	}
	if s.Exists() && !s.Head().Settled() {
		if err := s.Repair(ctx); err != nil {
			return false, err
		}
		return true, s.decode()
	}
	return s.Head().Number != planned || !appspec.Same(before, s.record()), nil
}

func (m Manager) permissions(r request) []kube.Permission {
	if m.DryRun {
		return kube.Permissions("secrets", "get", "list")
	}
	needed := release.Permissions()
	if r.image != nil {
		needed = slices.Concat(needed, kube.Permissions("jobs.batch", "create", "patch", "delete", "deletecollection"))
	}
	return needed
}

func (p *plan) carryOut(ctx context.Context) (Result, error) {
	effect := Unchanged
	// A new app is recorded first, so that it can be listed, and its logs read, if the build fails.
	if !p.Exists() {
		if err := p.create(ctx); err != nil {
			return Result{}, err
		}
		effect = Saved
	}
	for _, step := range p.steps {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	p.steps = nil
	if p.buildOnly && p.running().Deployed() { // saving the image would have the next restart deploy it
		return Result{Effect: Unchanged, Values: appspec.Values{Record: p.next}}, nil
	}
	var err error
	switch {
	case p.idle(ctx):
		err = p.amend(ctx)
	case p.onlyRecordChanges(ctx):
		effect, err = Saved, p.save(ctx)
	default:
		effect, err = Deployed, p.deploy(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	err = p.decode()
	return Result{Effect: effect, Values: p.stored.Values}, err
}

func (p *plan) create(ctx context.Context) error {
	blank, err := charts.App() // others' charts cannot be told to render nothing
	if err != nil {
		return err
	}
	record := p.next
	record.Image, record.Chart.Digest = appspec.Image{}, ""
	values := appspec.Values{Running: appspec.Generate(record, p.around), Record: record}
	if err := p.Apply(ctx, helm.Change{Chart: blank, Values: values, Description: "create", Outcome: helm.Verified}); err != nil {
		return err
	}
	return p.decode()
}

func (p *plan) amend(ctx context.Context) error {
	record := p.unsigned()
	if appspec.Same(record, p.record()) {
		return nil
	}
	amended, err := p.Amend(ctx, p.Head(), appspec.Values{Running: p.running(), Record: record})
	if err == nil {
		p.History[len(p.History)-1] = amended
	}
	return err
}

func (p *plan) save(ctx context.Context) error {
	saved, err := p.Save(ctx, p.Head(), appspec.Values{Running: p.running(), Record: p.saved()}, p.action)
	if err == nil {
		p.History = append(p.History, saved)
	}
	return err
}

func (p *plan) deploy(ctx context.Context) error {
	values := p.values()
	if err := p.provideAccount(ctx, values); err != nil {
		return err
	}
	if command := p.next.Spec.Runtime.Release; len(command) > 0 && !p.wasReleased && p.isNewImage() {
		if err := p.runRelease(ctx, values, command); err != nil {
			return err
		}
	}
	step := p.Report.Beginf("Deploying")
	change := p.change(values)
	change.Description = strings.TrimSuffix(p.action+": "+strings.Join(p.next.Differences(p.record()), ", "), ": ")
	if err := p.Roll(ctx, change); err != nil {
		return err
	}
	step.Endf("Deployed revision %d, with %s", p.Head().Number, describeScale(values.Running))
	return nil
}

// isNewImage also counts the image of a first version that failed, since its release command may have been the cause.
func (p *plan) isNewImage() bool {
	return p.next.Image.Reference != p.running().Epinio.ImageURL || p.Head().Outcome != helm.Verified
}

func describeScale(running appspec.Running) string {
	if a := running.Workload.Autoscale; a != nil {
		return fmt.Sprintf("%d to %d instances", a.Min, a.Max)
	}
	return progress.Count(running.Epinio.ReplicaCount, "instance")
}
