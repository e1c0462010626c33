package revisions

import (
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// Facts are what it takes to settle the newest revision of a release.
type Facts struct {
	// Name is the app's or the service's.
	Name    string
	History History
	// Head is what the cluster shows of the newest revision's past.
	Head Evidence
	// HeadHasHooks is true if there is more to that revision than its objects, so that only Helm could finish it.
	HeadHasHooks bool
	// SettledHasObjects is true if the last settled revision rendered anything. An app with no image yet has not.
	SettledHasObjects bool
	// SettledRan is true if that revision was ready just before the newest, even if it once counted as failed.
	SettledRan bool
	// Harmful is true if the newest revision must not stay, even where there is nothing better to go back to.
	Harmful bool
}

// Evidence says whether a revision has ever taken traffic.
type Evidence int

// The kinds of evidence.
const (
	NeverServed Evidence = iota
	MayHaveServed
	HasServed
)

// Repair returns the steps that settle a revision whose client was killed. It is undone only if it has never served,
// was seen to fail, or cannot be finished. Whether it is well just now makes no difference.
func Repair(f Facts) []step.Step {
	head := f.History.Head()
	keep := step.Step{Kind: step.MarkVerified, Name: f.Name, Revision: head.Number}
	stays := f.Head == HasServed || f.Head == MayHaveServed && f.HasWorkingVersion()
	switch {
	case head.Applied() && head.Outcome == Unverified && stays:
		return []step.Step{keep}
	case !f.HeadHasHooks && (head.HalfDeleted() || head.HalfUpgraded() && f.Head == HasServed):
		return []step.Step{{Kind: step.Finish, Name: f.Name, Revision: head.Number}, keep}
	default:
		return Undo(f)
	}
}

// Undo returns the steps that take back an unsettled revision. If there is no working version to go back to, one that
// was applied whole stays in place, so that its logs can be read.
func Undo(f Facts) []step.Step {
	if !f.History.NeedsRepair() {
		return nil
	}
	head := f.History.Head()
	markFailed := step.Step{Kind: step.MarkFailed, Name: f.Name, Revision: head.Number}
	previous, found := f.History.LastSettled()
	if !found || previous.Partial || head.Applied() && !f.HasWorkingVersion() && !f.Harmful {
		return []step.Step{markFailed}
	}
	// Until the restored revision is stored, the newest is unsettled, so the next command can finish the work.
	return []step.Step{{Kind: step.Restore, Name: f.Name, Revision: previous.Number}, markFailed}
}

// HasWorkingVersion reports whether the last settled revision is one that was seen to run.
func (f Facts) HasWorkingVersion() bool {
	previous, found := f.History.LastSettled()
	return found && (previous.Outcome == Verified || f.SettledRan) && f.SettledHasObjects
}

// After returns the history as one step of Repair or Undo leaves it. A dry run plans on that.
func (h History) After(s step.Step) History {
	after := slices.Clone(h)
	revision := &after[slices.IndexFunc(after, func(i Info) bool { return i.Number == s.Revision })]
	switch s.Kind {
	case step.MarkVerified:
		revision.Status, revision.Outcome = StatusDeployed, Verified
	case step.MarkFailed:
		revision.Partial = !revision.Applied()
		revision.Status, revision.Outcome = StatusFailed, Failed
	case step.Restore:
		restored := *revision
		restored.Number, restored.Status = h.Head().Number+1, StatusDeployed
		return append(after, restored)
	}
	return after
}
