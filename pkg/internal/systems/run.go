package systems

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Result is what a change to a system came to.
type Result struct {
	Name string
	// Apps are in the order in which they need each other. There are none if the change was refused.
	Apps []AppResult
	// Left names the apps that are no longer in the manifest.
	Left []string
	// Expires is set for a preview.
	Expires time.Time
}

// An AppResult is what it came to for one app.
type AppResult struct {
	Key    string
	Result apps.Result
	// Now is what the app runs at the end, whether or not its change has worked.
	Now view.Part
	Err error
	// HeldUpBy is the key of an app whose failure is the only reason for Err.
	HeldUpBy string
}

// A run is one change to several apps.
type run struct {
	placed
	targets map[string]checkout.Target
	left    []string
	// preview is nil unless the run is for one.
	preview *previewRun

	// reword, if set, edits the errors of the apps' changes.
	reword func(error) error

	members map[string]*member
	// builders has a token for each build that is under way.
	builders chan struct{}
	// creations has one for each service, by its name.
	creations sync.Map
}

func newRun(p placed, parallel int) *run {
	return &run{placed: p, members: map[string]*member{}, builders: make(chan struct{}, parallel)}
}

// A changer returns the change to one app.
type changer func(ctx context.Context, key string, target checkout.Target) (apps.Change, error)

func (r *run) changeAll(ctx context.Context, changeOf changer) (Result, error) {
	for _, key := range r.Selected {
		r.members[key] = newMember(r, key)
	}
	err := forEach(r.Selected, func(_ int, key string) error {
		m := r.members[key]
		change, err := changeOf(ctx, key, r.targets[key])
		if err == nil {
			change.Team = m
			m.pending, err = r.apps.Prepare(ctx, r.targets[key].Name, change)
			err = r.reworded(err)
		}
		return r.about(key, err)
	})
	if err != nil {
		return Result{}, err
	}
	order := r.arrange()
	r.remark()

	result := Result{Name: r.Name, Left: r.left}
	err = r.preview.during(ctx, func(ctx context.Context) error {
		var all sync.WaitGroup
		for _, m := range order {
			all.Go(func() { m.carryOut(ctx) })
		}
		all.Wait()
		result.Apps = r.outcomes(ctx, order)
		return firstFailure(result.Apps)
	})
	result.Expires = r.preview.expires()
	return result, err
}

func (r *run) reworded(err error) error {
	if err == nil || r.reword == nil {
		return err
	}
	return r.reword(err)
}

// arrange tells each member whom it waits for, and returns them in order.
func (r *run) arrange() []*member {
	var migrating []string
	for key, m := range r.members {
		if len(m.pending.Plan().Record().Spec.ReleaseCommand()) > 0 {
			migrating = append(migrating, key)
		}
	}
	needs := r.Needs(migrating)
	var order []*member
	var builds []systemplan.Build
	for _, key := range needs.Order() {
		m := r.members[key]
		if m == nil { // it is not selected
			continue
		}
		m.needs = slices.DeleteFunc(slices.Clone(order), func(other *member) bool {
			return !slices.Contains(needs[key], other.key)
		})
		order = append(order, m)
		builds = append(builds, systemplan.Build{
			Key: key, Inputs: m.pending.BuildInputs(), Due: m.pending.Plan().MakesImage(),
		})
	}
	for key, giver := range systemplan.ShareBuilds(builds) {
		r.members[key].giver = r.members[giver]
	}
	return order
}

func (r *run) remark() {
	for _, name := range r.left {
		r.apps.Report.Warnf("%s is no longer in the manifest, and is left as it is. "+
			"To remove it: kubectl epinio app delete %[1]s", name)
	}
	for _, key := range r.CalledInside() {
		if m := r.members[key]; m != nil && m.pending.Plan().Record().Chart.Digest != "" {
			r.apps.Report.Warnf("the internal_url of %s is what the standard chart would give it, and it has another", key)
		}
	}
}

func (r *run) outcomes(ctx context.Context, order []*member) []AppResult {
	var all []AppResult
	for _, m := range order {
		outcome := AppResult{Key: m.key, Result: m.result, Err: r.about(m.key, r.reworded(m.err))}
		outcome.Now = view.RecordPart(r.apps.Cluster.Namespace, m.result.Values.Record, m.result.URLs)
		if m.err != nil {
			outcome.Now = r.lookAt(ctx, r.targets[m.key].Name)
		}
		if held, ok := errors.AsType[heldUp](m.err); ok {
			outcome.HeldUpBy = held.by
		}
		all = append(all, outcome)
	}
	return all
}

// lookAt finds out what an app runs after a failure, which may be an interrupt.
func (r *run) lookAt(ctx context.Context, name string) view.Part {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	app, err := appstatus.Reader{Cluster: r.apps.Cluster}.Get(ctx, name)
	part := missingPart("app", r.apps.Cluster.Namespace, name)
	if err == nil {
		return view.AppPart(app)
	} else if !fault.Is(err, fault.NotFound) {
		part.State, part.Message = "unknown", err.Error()
	}
	return part
}

// firstFailure skips the apps that were only held up by another.
func firstFailure(all []AppResult) error {
	for _, app := range all {
		if app.Err != nil && app.HeldUpBy == "" {
			return app.Err
		}
	}
	return nil
}
