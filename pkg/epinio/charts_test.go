package epinio_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// useOtherChart makes otherChart the namespace's default.
func (w *world) useOtherChart() {
	w.installPlatform()
	entry := epinio.CatalogEntry[epinio.AppChart]{Spec: epinio.AppChart{
		HelmChart: w.publishChart("other", otherChart), Settings: epinio.DeclaredSettings{"disk": {Type: "bool"}},
	}}
	entry.Name = "other"
	w.check(w.AppCharts().Create(w.ctx, entry))
	w.check(w.SetDefaultAppChart(w.ctx, "other"))
}

func TestWhatAChartIgnoresIsNamed(t *testing.T) {
	inMemory(t, func(w *world) {
		w.useOtherChart()
		w.push("one", "configuration: {settings: {disk: false}, memory: 256Mi, processes: {worker: {}}}")
		w.said("memory, processes")
	})
}

func TestAnAppsDataIsDeletedOnlyWhenConfirmed(t *testing.T) {
	inMemory(t, func(w *world) {
		w.useOtherChart()
		w.push("one", "configuration: {settings: {disk: true}}")
		volumes := func() []string { return namesOf[*corev1.PersistentVolumeClaim](w) }
		answering := func(yes bool, err error) epinio.DeleteAppOptions {
			return epinio.DeleteAppOptions{ConfirmData: func(named []string) (bool, error) {
				w.equal(named, "[disk]")
				return yes, err
			}}
		}

		w.fails(1, "think again", errorOf(w.Apps().Delete(w.ctx, "shop", answering(false, errors.New("think again")))))
		w.equal(volumes(), "[disk epinio-source-shop]")

		w.ok(w.Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{}))
		w.said("disk")
		w.equal(volumes(), "[disk]")

		w.ok(w.Apps().Delete(w.ctx, "shop", answering(true, nil)))
		w.equal(volumes(), "[]")
	})
}

func TestAPasswordFromAHookSurvivesAnUpdateAndKeptData(t *testing.T) {
	inMemory(t, func(w *world) {
		address := w.publishChart("store", `
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {app.kubernetes.io/instance: {{ .Release.Name }}}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
stringData: {password: "{{ randAlphaNum 20 }}"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Release.Name }}, annotations: {motto: "{{ .Values.motto }}"}}
`)
		w.publishOffer("store", "spec: {chart: '"+address+"', settings: {motto: {type: string}}}")
		order := epinio.CreateServiceOptions{Catalog: "store"}
		w.ok(w.Services().Create(w.ctx, "db", order))
		password := w.password()
		w.equal(len(password), "20")

		w.ok(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{Set: map[string]string{"motto": "new"}}))
		w.equal(w.password(), password)
		w.ok(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{KeepData: true}))
		w.ok(w.Services().Create(w.ctx, "db", order))
		w.equal(w.password(), password)
	})
}

func TestAnAppChartIsInstalledAndKeepsItsPasswordButNotAStaleHash(t *testing.T) {
	inMemory(t, func(w *world) {
		w.installPlatform()
		entry := epinio.CatalogEntry[epinio.AppChart]{Spec: epinio.AppChart{
			Settings: epinio.DeclaredSettings{"login": {Type: "string"}, "other": {Type: "string"}},
			HelmChart: w.publishChart("secretive", `
apiVersion: v1
kind: Secret
metadata: {name: made}
stringData:
  password: "{{ randAlphaNum 20 }}"
  users: {{ htpasswd ((.Values.userConfig).login | default "nobody") "secret" | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: installed, annotations: {helm.sh/hook: pre-install}}
`),
		}}
		entry.Name = "secretive"
		w.check(w.AppCharts().Create(w.ctx, entry))
		made := func(key string) string {
			return string(memcluster.Get[*corev1.Secret](w.cluster, w.Namespace(), "made").Data[key])
		}
		w.push("one", "configuration: {appchart: secretive, routes: [], settings: {login: ann, other: a}}")
		w.equal(namesOf[*corev1.ConfigMap](w), "[epinio-settings installed]")
		password, users := made("password"), made("users")

		w.ok(w.Apps().Restart(w.ctx, "shop"))
		w.equal([]bool{made("password") == password, made("users") == users}, "[true true]")

		values := epinio.AppOptions{ChartValues: map[string]string{"login": "bob"}}
		w.ok(w.Apps().Update(w.ctx, "shop", values, epinio.UpdateOptions{}))
		w.said("this removes other")
		w.equal([]any{made("password") == password, made("users")[:4]}, "[true bob:]")
	})
}
