package export

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/golden"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// The file is as a release stored it, and is never rewritten.
func TestValuesInTheFirstFormatOpen(t *testing.T) {
	values := golden.Stored[appspec.Values](t, "testdata/format-1.values.json")
	record := values.Record
	chart, err := charts.App()
	if err := errors.Join(err, record.Spec.Validate()); err != nil {
		t.Fatal(err)
	}
	objects, err := Blueprint{Record: record, Namespace: "shop", Chart: chart, Running: values.Running}.Objects()
	var rendered []string
	for _, object := range objects {
		rendered = append(rendered, object.GetKind())
	}
	if got := strings.Join(rendered, " "); err != nil ||
		got != "NetworkPolicy Secret Service Deployment Deployment HorizontalPodAutoscaler CronJob Ingress" {
		t.Errorf("it renders %s: %v", got, err)
	}

	// Otherwise a newer plugin would build or restart every app that has not changed.
	npmrc := configuration.Configuration{Secret: &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "npmrc"}, Data: map[string][]byte{"type": []byte("npmrc")},
	}}
	builder := record.Image.Builder
	inputs := appspec.BuildInputs{
		Source: record.Image.Source, Builder: builder.Reference, RunImage: builder.RunImage,
		Registry: settings.Prefix{Host: "registry.localhost:25642", Path: "apps"},
		Platform: appspec.BuildPlatform{
			Environment: record.Spec.BuildEnvironment(), Group: []appspec.Buildpack{{ID: "test/procfile", Version: "1.0.0"}},
		},
		Bindings: []appspec.Binding{npmrc.Binding()},
	}
	if got := inputs.Digest(); got != record.Image.Inputs {
		t.Errorf("the build's inputs now have the digest %s", got)
	}
	now := appspec.Generate(record, appspec.Surroundings{Namespace: "shop"}).Workload
	if now.EnvironmentSecret != values.Workload.EnvironmentSecret ||
		!appspec.Same(now.Processes, values.Workload.Processes) {
		t.Errorf("the record now generates %+v", now)
	}
}
