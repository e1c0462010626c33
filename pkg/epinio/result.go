package epinio

import (
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Result is what a change came to. If the change has failed, only Steps is set, and Name if the call gave one.
type Result struct {
	Name   string
	Effect Effect
	// Changed is false if nothing had to be stored or rolled out. In a dry run it says whether there is work to do.
	Changed bool
	// Steps are those that were reached, or in a dry run those that would be.
	// One with IfNewImage does nothing if the image turns out to be the same.
	Steps []Step
	// Preview is set in a dry run.
	Preview *Preview
	// Backup is the one that a call of [Backups] has taken, even if the call has failed after that.
	Backup *Backup

	// The rest is set for apps. A dry run and [Apps.Build] leave URLs, InternalURL and Deployed empty.

	// Image is the app's newest, by digest.
	Image string
	// URLs leaves out any that was found not to lead to the app. Moved is true if they are not those that it had.
	URLs  []string
	Moved bool
	// InternalURL is how other apps of the namespace reach it. It is empty with a chart other than the standard one.
	InternalURL string
	// WorkersOnly means that its Procfile gives it no web process, so that nothing answers at any URL.
	WorkersOnly bool
	// Deployed is false for an app that has no objects yet.
	Deployed bool
	// Waiting means that the app has saved changes, which its next restart or change deploys.
	Waiting bool
}

type (
	// A Step is one action of a change. Its String says what it does.
	Step = step.Step
	// A StepKind is a word such as "build-image" or "deploy". docs/architecture.md lists them. More may be added.
	StepKind = step.Kind
	// A Preview is what a dry run found besides the steps.
	Preview = view.Preview
	// A SourceSummary is the size of a source.
	SourceSummary = view.SourceSummary
	// A SourceShare is the size of one file or folder at the top of a source.
	SourceShare = view.Share
	// An Effect says in one word what a change came to.
	Effect = view.Effect
)

// The effects.
const (
	Unchanged = view.Unchanged
	Saved     = view.Saved // stored, with nothing of it rolled out
	Deployed  = view.Deployed
	Deleted   = view.Deleted
	Pruned    = view.Pruned
	Restored  = view.Restored
	Planned   = view.Planned // a dry run
)

func appResult(name string, r apps.Result, err error) (Result, error) {
	if err != nil {
		return Result{Name: name, Steps: r.Steps}, err
	}
	changed := r.Effect != Unchanged
	if r.Effect == Planned {
		changed = slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Kind != step.Amend })
	}
	return Result{
		Name: r.Values.Record.Name, Effect: r.Effect, Changed: changed, Steps: r.Steps, Preview: r.Preview,
		Image: r.Values.Record.Image.Reference, URLs: r.URLs, Moved: r.Moved, InternalURL: r.Values.InternalURL(),
		Deployed: r.Values.Deployed(), Waiting: r.Values.Record.Waiting,
		WorkersOnly: r.Values.Record.Spec.Procfile.WorkersOnly,
	}, nil
}

// result is for services and configurations. The effect is the one that a real run has.
func (c *Client) result(name string, effect Effect, steps []Step, err error) (Result, error) {
	if err != nil {
		return Result{Name: name, Steps: steps}, err
	}
	result := Result{Name: name, Effect: effect, Changed: effect != Unchanged, Steps: steps}
	if c.dryRun {
		result.Effect, result.Preview = Planned, &Preview{Changes: []string{}}
	}
	return result, nil
}
