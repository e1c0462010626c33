// Package revisions is the state machine of a release's revisions: what state each is in, how one that was left
// unfinished is settled, and which are kept. docs/architecture.md has the states as a table.
package revisions

import "slices"

// A Status is Helm's word for how far it got with a revision.
type Status string

// The statuses that mean that Helm is done with a revision. Any other means that it was stopped halfway.
const (
	StatusDeployed   Status = "deployed"
	StatusSuperseded Status = "superseded"
	StatusFailed     Status = "failed"
)

// The statuses of a revision that may have served, though Helm was stopped halfway.
const (
	StatusUpgrading    Status = "pending-upgrade"
	StatusUninstalling Status = "uninstalling"
	StatusUninstalled  Status = "uninstalled"
)

// An Outcome is our own verdict on a revision. Helm says "deployed" before anything runs.
type Outcome string

// The outcomes. They are stored as a label.
const (
	Unverified Outcome = "unverified" // not yet seen to run
	Verified   Outcome = "verified"
	Rejected   Outcome = "rejected" // seen to fail, and still to be undone
	Failed     Outcome = "failed"
)

// Info is what a revision's labels say about it. The zero value stands for no revision.
type Info struct {
	Number  int
	Status  Status
	Outcome Outcome
	// Saved is true of a revision that changed only the record, and no object.
	Saved bool
	// Partial is true of a failed revision that Helm never got to the end of, as when one of its hooks has failed.
	Partial bool
}

// Applied reports whether Helm is done with the revision. If Helm failed, that is so only once we have cleaned up.
func (i Info) Applied() bool {
	if i.Status == StatusFailed {
		return i.Outcome == Failed
	}
	return i.Status == StatusDeployed || i.Status == StatusSuperseded
}

// Settled reports whether the revision has its final verdict. One that is not settled is either still being
// deployed by whoever holds the lock, or was abandoned.
func (i Info) Settled() bool { return i.Applied() && i.Outcome != Unverified && i.Outcome != Rejected }

// HalfUpgraded reports whether Helm was stopped while it wrote the revision's objects, and nobody has judged it since.
func (i Info) HalfUpgraded() bool { return i.Status == StatusUpgrading && i.Outcome == Unverified }

// Uninstalled reports whether Helm has at least begun to delete the revision's objects.
func (i Info) Uninstalled() bool {
	return i.Status == StatusUninstalling || i.Status == StatusUninstalled
}

// HalfDeleted reports whether Helm was stopped while it deleted a revision that had been seen to run.
func (i Info) HalfDeleted() bool { return i.Uninstalled() && i.Outcome == Verified }

// Whole reports whether all of the revision's objects were written, and all of its hooks have run.
func (i Info) Whole() bool { return i.Applied() && !i.Partial }

// A History is a release's revisions, oldest first. It is empty if there is no release.
type History []Info

// Head returns the newest revision, or the zero value.
func (h History) Head() Info {
	if len(h) == 0 {
		return Info{}
	}
	return h[len(h)-1]
}

// NeedsRepair reports whether the newest revision is not settled.
func (h History) NeedsRepair() bool { return len(h) > 0 && !h.Head().Settled() }

// LastSettled returns the newest revision that is settled.
func (h History) LastSettled() (Info, bool) {
	for _, revision := range slices.Backward(h) {
		if revision.Settled() {
			return revision, true
		}
	}
	return Info{}, false
}
