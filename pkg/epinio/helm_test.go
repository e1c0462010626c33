package epinio_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartrepo"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// These tests hold what package helm adds to Helm v3. Helm v4 would break each of them silently: it no longer calls
// DeleteWithPropagationPolicy, and its server-side apply ignores what we put into the three-way merge.

func TestKeepDataSparesWhatHelmWouldDelete(t *testing.T) {
	inMemory(t, func(w *world) {
		order := epinio.CreateServiceOptions{Catalog: "valkey", Wait: true}
		w.ok(w.Services().Create(w.ctx, "db", order))
		password := w.password()
		w.ok(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{KeepData: true}))

		// The Secret svc-db is an object of the release, so only our own client keeps Helm from deleting it.
		w.equal(namesOf[*corev1.Secret](w), "[epinio.data.svc-db svc-db]")
		w.equal([]any{namesOf[*corev1.PersistentVolumeClaim](w), namesOf[*appsv1.StatefulSet](w)}, "[[data-svc-db-0] []]")
		kept, err := w.Services().List(w.ctx)
		w.check(err)
		w.equal(kept[0].Status, "data-kept")

		w.fails(5, "or to its kept data",
			errorOf(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "postgresql"})))
		w.ok(w.Services().Create(w.ctx, "db", order))
		w.equal(w.password(), password)
	})
}

func TestSyncRemovesWhatWasAddedByHandAndNothingElse(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		deployment := memcluster.Get[*appsv1.Deployment](w.cluster, w.Namespace(), "shop")
		deployment.Labels["by-hand"], deployment.Labels["injected"] = "yes", "yes"
		for manager, label := range map[string]string{"kubectl-label": "by-hand", "a-controller": "injected"} {
			entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: "Update", FieldsType: "FieldsV1"}
			owned := `{"fieldsV1": {"f:metadata": {"f:labels": {"f:` + label + `": {}}}}}`
			w.check(json.Unmarshal([]byte(owned), &entry))
			deployment.ManagedFields = append(deployment.ManagedFields, entry)
		}
		w.cluster.Put(deployment)
		labels := func() []string {
			found := memcluster.Get[*appsv1.Deployment](w.cluster, w.Namespace(), "shop").Labels
			return []string{"by-hand=" + found["by-hand"], "injected=" + found["injected"]}
		}

		w.ok(w.set("A", "1"))
		w.equal(labels(), "[by-hand=yes injected=yes]")
		diff, err := w.Apps().Diff(w.ctx, epinio.DiffOptions{Name: "shop"})
		w.check(err)
		w.equal([]bool{strings.Contains(diff, "-    by-hand"), strings.Contains(diff, "injected")}, "[true false]")
		w.ok(w.Apps().Sync(w.ctx, "shop"))
		w.equal(labels(), "[by-hand= injected=yes]")
	})
}

func TestAnAutoscalerTakesOverThePresentNumberOfInstances(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "configuration: {instances: 3}")
		w.push("one", "configuration: {autoscale: {max: 5}}")
		w.equal(len(w.cluster.Serving(w.Namespace(), "shop")), "3")
	})
}

// otherChart is one as upstream Epinio's users write them: with no security settings, and with its ServiceAccount.
const otherChart = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Values.epinio.appName }}}
spec:
  selector: {matchLabels: {app: other}}
  template:
    metadata: {labels: {app: other}}
    spec:
      serviceAccountName: {{ .Release.Namespace }}
      containers: [{name: app, image: "{{ .Values.epinio.imageURL }}"}]
{{- if .Values.userConfig.disk }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
{{- end }}
`

// pushWhile pushes a second version, and has something else happen once its build has begun.
func (w *world) pushWhile(meanwhile func() error) (epinio.Result, error) {
	process := w.cluster.Client(memcluster.Developer)
	process.Intercept = func(write memcluster.Write, send func()) error {
		send()
		if write.Verb == "create" && write.Resource == "jobs" {
			return meanwhile()
		}
		return nil
	}
	return w.connect(process).Apps().Push(w.ctx, shop(w, "two"))
}

func TestAPushComesAfterARevisionThatHelmAddsDuringItsBuild(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		before := w.serving("shop").Image
		connection, err := kube.Connect(w.cluster.Client(memcluster.Developer), nil)
		w.check(err)
		app, err := appstore.Load(w.ctx, connection, "shop")
		w.check(err)
		unlocked, err := appstore.Release(connection, "shop", nil)
		w.check(err)

		w.ok(w.pushWhile(func() error {
			_, err := unlocked.Store.Save(w.ctx, app.History.Head(), app.Values, "by hand")
			return err
		}))
		w.cluster.Settle()
		w.equal(w.serving("shop").Image != before, "true")
		history, err := unlocked.Store.History(w.ctx)
		w.check(err)
		var statuses []string
		for _, revision := range history {
			statuses = append(statuses, string(revision.Status))
		}
		w.equal(statuses, "[superseded superseded superseded deployed]")
	})
}

func TestAPushDoesNotPutBackWhatHelmUninstallsDuringItsBuild(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		connection, err := kube.Connect(w.cluster.Client(memcluster.Developer), nil)
		w.check(err)
		unlocked, err := appstore.Release(connection, "shop", nil)
		w.check(err)

		_, err = w.pushWhile(func() error { return unlocked.Store.Uninstall(w.ctx, nil, helm.Removal{}) })
		w.fails(3, "the release app-shop has been uninstalled meanwhile", err)
		w.cluster.Settle()
		history, err := unlocked.Store.History(w.ctx)
		w.check(err)
		w.equal(len(history)+len(w.cluster.Serving(connection.Namespace, "shop")), "0")

		w.push("three")
		w.serving("shop")
	})
}

func TestNoUpdateDeletesAVolume(t *testing.T) {
	inMemory(t, func(w *world) {
		w.useOtherChart()
		w.took(w.push("one", "configuration: {settings: {disk: true}}"), "create-app build-image ensure-account deploy")
		w.equal(namesOf[*corev1.ServiceAccount](w), "[team]")
		w.ok(w.Apps().Update(w.ctx, "shop", epinio.AppOptions{
			ChartValues: map[string]string{"disk": "false"},
		}, epinio.UpdateOptions{}))
		w.equal(namesOf[*corev1.PersistentVolumeClaim](w), "[disk epinio-source-shop]")
	})
}

func TestAChartsRandomPasswordSurvivesAnUpdate(t *testing.T) {
	inMemory(t, func(w *world) {
		address := w.publishChart("store", `
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {password: "{{ randAlphaNum 20 }}", motto: "{{ .Values.motto }}"}
`)
		w.publishOffer("store", "spec: {chart: '"+address+"', settings: {motto: {type: string}}}")
		w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "store"}))
		password := w.password()
		w.ok(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{Set: map[string]string{"motto": "new"}}))
		details, err := w.Services().Credentials(w.ctx, "db")
		w.check(err)
		w.equal([]any{len(password), details["password"], details["motto"]}, "[20 "+password+" new]")
	})
}

// publishChart pushes a chart of one template to the registry, and returns its address.
func (w *world) publishChart(chartName, template string) string {
	chart, err := helm.Embedded(fstest.MapFS{
		"Chart.yaml":         {Data: []byte("apiVersion: v2\nversion: 1.0.0\nname: " + chartName)},
		"templates/all.yaml": {Data: []byte(template)},
	}, nil)
	w.check(err)
	// All tests share one cache of charts, so each template needs an address of its own.
	repository, err := name.NewRepository(
		fmt.Sprintf("%s/%x/%s", memcluster.RegistryHost, sha256.Sum256([]byte(template)), chartName))
	w.check(err)
	tag, err := chartrepo.Push(repository, chart, remote.WithTransport(w.cluster.Registry))
	w.check(err)
	return "oci://" + tag.String()
}
