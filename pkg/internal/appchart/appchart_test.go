package appchart

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/charts"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

func TestAChartGetsPullSecretsAndAnnotationsThatItLacks(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	parse := func(text string) []*unstructured.Unstructured {
		objects, err := kubeobj.Parse(text)
		check(err)
		return objects
	}
	own, err := charts.App()
	check(err)
	archive, err := own.Archive()
	check(err)
	published, err := helm.FromArchive(archive)
	check(err)

	workload := appspec.Workload{
		PullSecrets: []string{"login", "other"}, IngressAnnotations: map[string]string{"a": "ops", "b": "ops"},
	}
	got, err := Adjuster(published, workload, podpolicy.Policy{AllowsRoot: true})(parse(`
{kind: Ingress, metadata: {annotations: {a: chart}}}
---
{kind: Pod, spec: {containers: [], imagePullSecrets: [{name: login}]}}`))
	check(err)
	want := parse(`
{kind: Ingress, metadata: {annotations: {a: chart, b: ops}}}
---
{kind: Pod, spec: {containers: [], imagePullSecrets: [{name: login}, {name: other}]}}`)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v", got[0], got[1])
	}
}
