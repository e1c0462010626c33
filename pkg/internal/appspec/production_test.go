package appspec

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

func TestKeysForProductionAreChecked(t *testing.T) {
	volume := func(v Volume) Disks { return Disks{Volumes: map[string]Volume{"data": v}} }
	nowhere := Task{Schedule: "@daily", Command: Command{"x"}, Timezone: "Berlin"}
	for want, runtime := range map[string]Runtime{
		"needs a path":                {Disks: volume(Volume{})},
		"cannot be at /workspace":     {Disks: volume(Volume{Path: "."})},
		"cannot be at /workspace/tmp": {Disks: Disks{Scratch: []string{"tmp", "/workspace/tmp/"}}},
		"such as 500Mi":               {Disks: volume(Volume{Path: "/data", Size: "10"})},
		"not under processes":         {Disks: volume(Volume{Path: "/data", Process: "worker"})},
		"cannot name one":             {Disks: volume(Volume{Path: "/data", Process: Web, Shared: true})},
		"no autoscaling":              {Disks: volume(Volume{Path: "/data"}), Autoscale: &Autoscale{Min: 1, Max: 2}},
		"liveness must be":            {Health: Health{Liveness: "healthz"}},
		"shutdown must be a time":     {Health: Health{Shutdown: "soon"}},
		"not a time zone":             {Tasks: map[string]Task{"a": nowhere}},
		"http or grpc":                {Edge: Edge{Protocol: "tcp"}},
		"another of the app's":        {Edge: Edge{Ports: map[string]int32{"admin": 8080}}},
		"that the plugin":             {Metadata: Metadata{Labels: Marks{Pods: map[string]string{"epinio.io/app": "a"}}}},
		"labels.routes":               {Metadata: Metadata{Labels: Marks{Routes: map[string]string{"a": "b c"}}}},
	} {
		if err := (Spec{Runtime: runtime}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got: %v", want, err)
		}
	}
}

func TestCanaryInstances(t *testing.T) {
	for _, c := range []struct{ stable, percent, throughGateway, throughIngress int32 }{
		{0, 10, 0, 0}, {1, 0, 1, 1}, {1, 10, 1, 1}, {9, 10, 1, 1}, {3, 50, 2, 3}, {20, 10, 2, 2}, {2, 99, 2, 8},
	} {
		gateway, ingress := CanaryInstances(c.stable, c.percent, true), CanaryInstances(c.stable, c.percent, false)
		if gateway != c.throughGateway || ingress != c.throughIngress {
			t.Errorf("%+v: got %d and %d", c, gateway, ingress)
		}
	}
}

func TestALargerShareNeverHasFewerInstances(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stable, percent := rapid.Int32Range(1, 500).Draw(t, "stable"), rapid.Int32Range(0, 98).Draw(t, "percent")
		byWeight := rapid.Bool().Draw(t, "byWeight")
		less, more := CanaryInstances(stable, percent, byWeight), CanaryInstances(stable, percent+1, byWeight)
		if less < 1 || more < less || more > mostPerStable*stable {
			t.Fatalf("%d instances, and then %d", less, more)
		}
	})
}

func TestAHostKeepsTheCertificateThatWasGivenForIt(t *testing.T) {
	renewed := Certificate{names.Certificate("shop.test"), []string{"*.test"}}
	old := Certificate{names.Certificate("www.shop.test"), []string{"shop.test", "www.shop.test"}}
	if got := certificateFor("shop.test", []Certificate{old, renewed}); got != renewed.Secret {
		t.Errorf("it gets %s", got)
	}
}
