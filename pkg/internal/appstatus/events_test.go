package appstatus

import (
	"testing"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func TestOnlyTheRunThatWasKilledHasFailedItsLivenessCheck(t *testing.T) {
	started := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for killedAfter, want := range map[time.Duration]string{
		-time.Second: "out of memory", 0: "out of memory", // the run before this one
		time.Second: "failed its liveness check", time.Minute: "failed its liveness check",
		2 * time.Minute: "out of memory", // the one after
	} {
		exit := view.Exit{StartedAt: started, Time: started.Add(time.Minute), Reason: "out of memory"}
		replicas := map[string]view.Replica{"shop-1": {LastExit: exit}}
		explainExits([]view.Event{{Warning: view.Warning{
			Object: "shop-1", Time: started.Add(killedAfter), Reason: "Killing", Message: "Container failed liveness probe",
		}}}, replicas)
		if got := replicas["shop-1"].LastExit.Reason; got != want {
			t.Errorf("with a kill after %v, the reason is %q, want %q", killedAfter, got, want)
		}
	}
}
