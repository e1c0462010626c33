package revisions

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// states are the rows of the table in docs/architecture.md, by one letter each.
var states = map[rune]Info{
	'P': {Status: "pending-upgrade", Outcome: Unverified},
	'D': {Status: "uninstalling", Outcome: Verified},
	'H': {Status: StatusFailed, Outcome: Unverified},
	'U': {Status: StatusDeployed, Outcome: Unverified},
	'V': {Status: StatusDeployed, Outcome: Verified},
	'S': {Status: StatusDeployed, Outcome: Verified, Saved: true},
	'F': {Status: StatusFailed, Outcome: Failed},
	'X': {Status: StatusDeployed, Outcome: Rejected},
	'Q': {Status: StatusFailed, Outcome: Failed, Partial: true},
	// A restore, or a change that nobody watches, has its verdict before Helm is done.
	'R': {Status: "pending-rollback", Outcome: Verified},
}

func history(letters string) History {
	var h History
	for i, letter := range letters {
		info := states[letter]
		info.Number = i + 1
		h = append(h, info)
	}
	return h
}

func TestRepair(t *testing.T) {
	for _, c := range []struct {
		name, history string
		head          Evidence
		noObjects     bool
		hooks         bool
		want          string
	}{
		{name: "no release"},
		{name: "a verified head", history: "V"},
		{name: "a failed head", history: "VF"},
		{name: "a rollout that has finished by itself", history: "VU", head: HasServed, want: "mark-verified 2"},
		{name: "a rollout that does not get ready", history: "VU", want: "restore 1, mark-failed 2"},
		{name: "half an apply", history: "VP", head: MayHaveServed, want: "restore 1, mark-failed 2"},
		{name: "half an apply that serves", history: "VP", head: HasServed, want: "finish 2, mark-verified 2"},
		{name: "the same with hooks", history: "VP", head: HasServed, hooks: true, want: "restore 1, mark-failed 2"},
		{name: "half a deletion", history: "VD", want: "finish 2, mark-verified 2"},
		{name: "an apply that Helm gave up", history: "VH", want: "restore 1, mark-failed 2"},
		{name: "half an undo", history: "VUR", want: "restore 1, mark-failed 3"},
		{name: "a saved change before it", history: "VSU", want: "restore 2, mark-failed 3"},
		{name: "a first version, which stays for its logs", history: "VU", noObjects: true, want: "mark-failed 2"},
		{name: "half a first version", history: "VP", noObjects: true, want: "restore 1, mark-failed 2"},
		{name: "a second try after a failed first", history: "FU", want: "mark-failed 2"},
		{name: "a rollout whose Deployment is gone", history: "VU", head: MayHaveServed, want: "mark-verified 2"},
		{name: "a first one whose Deployment is gone", history: "U", head: MayHaveServed, want: "mark-failed 1"},
		{name: "a failed probation", history: "VX", head: HasServed, want: "restore 1, mark-failed 2"},
		{name: "half an install after another", history: "QP", want: "mark-failed 2"},
		{name: "half an install", history: "P", want: "mark-failed 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			facts := Facts{History: history(c.history), Head: c.head, HeadHasHooks: c.hooks, SettledHasObjects: !c.noObjects}
			for _, s := range Repair(facts) {
				got = append(got, fmt.Sprint(s.Kind, " ", s.Revision))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}

var anyHistory = rapid.Map(rapid.StringMatching(`[PDHUVSFRXQ]{0,18}`), history)

func TestAnyRepairEndsSettledEvenIfItIsCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := Facts{
			History: anyHistory.Draw(t, "history"), Head: Evidence(rapid.IntRange(0, 2).Draw(t, "evidence")),
			SettledHasObjects: rapid.Bool().Draw(t, "objects"), HeadHasHooks: rapid.Bool().Draw(t, "hooks"),
		}
		before := facts.History
		steps := Repair(facts)
		for _, s := range steps[:rapid.IntRange(0, len(steps)).Draw(t, "taken")] {
			facts.History = facts.History.After(s)
		}
		for _, s := range Repair(facts) {
			facts.History = facts.History.After(s)
		}
		if facts.History.NeedsRepair() {
			t.Fatalf("%v is left as %v", before, facts.History)
		}
		for i, revision := range before {
			if revision.Settled() && facts.History[i] != revision {
				t.Fatalf("the settled %v has become %v", revision, facts.History[i])
			}
		}
	})
}

func TestARunOfFailuresOrSavesDoesNotPushOutTheVersionsThatRan(t *testing.T) {
	for letters, want := range map[string]string{
		"VVVVVFFFFFFFFF": "[1 2 6 7]", "VVVVVSSSSSSSSS": "[1 2 6 7]", "VVVVVFFFFF": "[]", "VVVVVVVVVVVV": "[1 2]",
	} {
		t.Run(letters, func(t *testing.T) {
			if got := fmt.Sprint(history(letters).Surplus()); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestPruningKeepsTheLimitTheHeadAndTheLastVersionThatRan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := anyHistory.Draw(t, "history")
		surplus := h.Surplus()
		lastRan := 0
		for _, revision := range h {
			if revision.Outcome == Verified && !revision.Saved {
				lastRan = revision.Number
			}
		}
		kept := len(h) - len(surplus)
		if kept != min(len(h), historyLimit) ||
			slices.Contains(surplus, h.Head().Number) || slices.Contains(surplus, lastRan) {
			t.Fatalf("of %v it drops %v", h, surplus)
		}
	})
}
