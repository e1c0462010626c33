package view

import (
	"testing"
	"time"
)

func TestTheStateOfAnApp(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ready := Replica{Process: "web", Ready: true}
	crashed := func(ago time.Duration) Replica {
		return Replica{Process: "worker", Ready: true, Restarts: 2, LastExit: Exit{Time: now.Add(-ago)}}
	}
	for name, c := range map[string]struct {
		web, other Replica
		want       State
	}{
		"all is well":                  {ready, Replica{Process: "worker", Ready: true}, Running},
		"never ready yet":              {Replica{Process: "web"}, Replica{}, Starting},
		"no longer ready":              {Replica{Process: "web", Reason: failingCheck}, Replica{}, Unhealthy},
		"web crashes":                  {Replica{Process: "web", Reason: crashing}, Replica{}, Failed},
		"a worker crashes":             {ready, Replica{Process: "worker", Reason: crashing}, Unhealthy},
		"a worker between two crashes": {ready, crashed(time.Second), Unhealthy},
		"a worker that has recovered":  {ready, crashed(time.Hour), Running},
	} {
		deployment := Deployment{DesiredReplicas: 1, Replicas: map[string]Replica{"a": c.web, "b": c.other}}
		if c.web.Ready {
			deployment.ReadyReplicas = 1
		}
		if got, _ := judgeInstances(Facts{Now: now}, &deployment); got != c.want {
			t.Errorf("%s: it is %s, want %s", name, got, c.want)
		}
	}
}
