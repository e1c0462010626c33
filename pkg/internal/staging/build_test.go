package staging

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

func TestABuildAsksForDiskOnlyOnGKEAndIfOpsHaveNot(t *testing.T) {
	limited := settings.Settings{BuildResources: corev1.ResourceRequirements{
		Limits: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("2Gi")},
	}}
	for _, c := range []struct {
		build Build
		want  string
	}{{Build{}, "0"}, {Build{OnGKE: true}, "7Gi"}, {Build{OnGKE: true, Settings: limited}, "0"}} {
		requests := c.build.spec("0123456789abcdef").Resources.Requests
		if requests.StorageEphemeral().String() != c.want {
			t.Errorf("got %v, want %s", requests, c.want)
		}
	}
}

func TestABuildAsksAWSForALoginOnlyIfItUsesECR(t *testing.T) {
	const ecr = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	for _, c := range []struct {
		registry, runImage string
		asks               bool
	}{{"example.com", "heroku/heroku:24", false}, {ecr, "heroku/heroku:24", true}, {"example.com", ecr + "/run", true}} {
		b := Build{Builder: appspec.Builder{RunImage: c.runImage}}
		b.Target = registry.Target{Push: settings.Prefix{Host: c.registry}}
		if got := !b.spec("0123456789abcdef").Registry.NoAWS; got != c.asks {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestKarpenterLeavesABuildAlone(t *testing.T) {
	pod := stagingjob.Build(Build{}.spec("0123456789abcdef")).Spec.Template
	if pod.Annotations["karpenter.sh/do-not-disrupt"] != "true" {
		t.Errorf("got %v", pod.Annotations)
	}
}

func TestAFullRegistryIsKnownByEitherOfItsAnswers(t *testing.T) {
	const blobs = "http://epinio-registry.team.svc:5000/v2/shop/blobs/"
	for _, line := range []string{
		"PATCH " + blobs + "uploads/1: UNKNOWN: unknown error; map[DriverName:filesystem Enclosed:map[Err:28 Op:write]]",
		"HEAD " + blobs + "sha256:b8: unexpected status code 500 Internal Server Error",
	} {
		b := Build{Target: registry.Target{Builtin: true}}
		err := b.explain(stagingjob.Outcome{Phase: "export", Code: 62}, []string{line}, false, nil)
		if err.Error() != "the built-in registry is full" {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
