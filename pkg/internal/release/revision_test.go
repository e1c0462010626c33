package release

import (
	"fmt"
	"testing"
)

func TestARunOfFailuresDoesNotPushOutTheVersionsThatRan(t *testing.T) {
	var history History
	for n := 1; n <= 14; n++ {
		history = append(history, Revision{Number: n, Outcome: map[bool]Outcome{true: Verified, false: Failed}[n <= 5]})
	}
	var dropped []int
	for _, revision := range history.surplus() {
		dropped = append(dropped, revision.Number)
	}
	if got := fmt.Sprint(dropped); got != "[1 2 6 7]" || len(history[:10].surplus()) > 0 {
		t.Errorf("dropped %s", got)
	}
}
