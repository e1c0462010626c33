package revisions

import "slices"

const (
	historyLimit = 10
	// protectedLimit counts the newest revision, and with it the last ones that were seen to run.
	// A run of failures, or of saves, must not push out every version that one could go back to.
	protectedLimit = 4
)

// Full reports whether the history is beyond its limit.
func (h History) Full() bool { return len(h) > historyLimit }

// Surplus returns the numbers of the revisions that are beyond the limit, oldest first. None of them is one to keep.
func (h History) Surplus(keep ...int) []int {
	var others []int
	protected := 0
	for i, revision := range slices.Backward(h) {
		isHead := i == len(h)-1
		ran := revision.Outcome == Verified && !revision.Saved
		if isHead || ran && protected < protectedLimit {
			protected++
		} else if !slices.Contains(keep, revision.Number) {
			others = append(others, revision.Number)
		}
	}
	slices.Reverse(others)
	return others[:min(len(others), max(0, len(h)-historyLimit))]
}
