package epinio_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

func TestAConfigurationThatBreaksAnAppIsTakenBackFromAll(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Configurations().Create(w.ctx, "mail", map[string][]byte{"HOST": []byte("old")}))
		// The first app has the variable itself, so the bad value does not reach it.
		for _, app := range []struct{ name, crash string }{{"blog", "CRASH"}, {"shop", "OTHER"}} {
			w.ok(w.Apps().Push(w.ctx, epinio.PushOptions{
				Name: app.name, Image: memcluster.PlainImage, Configurations: []string{"mail"},
				Environment: map[string]string{app.crash: ""},
			}))
		}
		bad := epinio.UpdateConfigurationOptions{Set: map[string][]byte{"HOST": []byte("new"), "CRASH": []byte("yes")}}
		w.fails(7, "has its old values again", errorOf(w.Configurations().Update(w.ctx, "mail", bad)))
		stored, err := w.ShowSecrets().Configurations().Get(w.ctx, "mail")
		w.check(err)
		w.equal([]any{stored.Configuration.Details, stored.Configuration.BoundApps}, "[map[HOST:old] [blog shop]]")
		w.equal([]string{w.serving("blog").Variables["HOST"], w.serving("shop").Variables["HOST"]}, "[old old]")

		w.fails(5, "is bound to blog, shop",
			errorOf(w.Configurations().Delete(w.ctx, "mail", epinio.DeleteConfigurationOptions{})))
		w.took(w.ok(w.Configurations().Delete(w.ctx, "mail", epinio.DeleteConfigurationOptions{Unbind: true})),
			"unbind-app unbind-app delete-configuration")
		left, err := w.Configurations().List(w.ctx)
		w.check(err)
		w.equal([]any{left, w.serving("shop").Variables}, "[[] map[OTHER: PORT:8080]]")
	})
}

func (w *world) password() string {
	details, err := w.Services().Credentials(w.ctx, "db")
	w.check(err)
	return details["password"]
}

func TestAPushCreatesAndBindsItsServices(t *testing.T) {
	inMemory(t, func(w *world) {
		w.took(w.push("one", "services: {db: {catalog: postgresql}}"),
			"create-app create-service build-image await-service deploy")
		password := w.password()
		if url := w.serving("shop").Variables["DATABASE_URL"]; password == "" || !strings.Contains(url, password) {
			t.Errorf("the app has the URL %q for the password %q", url, password)
		}
		service, err := w.Services().Get(w.ctx, "db")
		w.check(err)
		w.equal([]any{service.Status, service.BoundApps, service.Details["password"] == password}, "[deployed [shop] false]")
		w.fails(5, "it is a postgresql", errorOf(w.Apps().Push(w.ctx, shop(t, "one", "services: {db: {catalog: valkey}}"))))
	})
}

func TestAPushFinishesAServiceAsItWasOrdered(t *testing.T) {
	inMemory(t, func(w *world) {
		killed := w.cluster.Client(memcluster.Developer)
		killed.Intercept = func(write memcluster.Write, send func()) error {
			send()
			if write.Resource == "services" {
				killed.Kill()
			}
			return nil
		}
		order := epinio.CreateServiceOptions{Catalog: "postgresql", Settings: map[string]string{"size": "5Gi"}}
		if _, err := w.connect(killed).Services().Create(w.ctx, "db", order); err == nil {
			t.Fatal("the order was not cut short")
		}

		w.took(w.push("one", "services: {db: {catalog: postgresql, settings: {size: 2Gi}}}"),
			"create-app create-service build-image await-service deploy")
		w.said("the setting size of the service db is not as the manifest says")
		service, err := w.Services().Get(w.ctx, "db")
		w.check(err)
		w.equal([]any{service.Status, service.Settings["size"]}, "[deployed 5Gi]")
	})
}

func TestAFailedServiceUpdateIsUndone(t *testing.T) {
	inMemory(t, func(w *world) {
		w.publishOffer("small", "spec: {chart: 'builtin:valkey', generate: [password], settings: {memory: {type: quantity}}}")
		order := epinio.CreateServiceOptions{Catalog: "small", Settings: map[string]string{"memory": "64Mi"}, Wait: true}
		w.took(w.ok(w.Services().Create(w.ctx, "db", order)), "save-data-record deploy")
		w.took(w.ok(w.Services().Create(w.ctx, "db", order)), "await-service")

		tiny := epinio.UpdateServiceOptions{Set: map[string]string{"memory": "1Mi"}, Wait: true}
		w.fails(7, "ran out of memory", errorOf(w.Services().Update(w.ctx, "db", tiny)))
		w.cluster.Settle()
		all, err := w.Services().List(w.ctx)
		w.check(err)
		w.equal([]any{all[0].Status, all[0].Settings}, "[deployed map[memory:64Mi]]")
	})
}

func TestDeletingAServiceAsksAfterItRefusesAndBeforeItChanges(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "services: {db: {catalog: valkey}}")
		var asked []string
		deletion := epinio.DeleteServiceOptions{Confirm: func(holdings []string) error {
			asked = holdings
			return errors.New("no, thanks")
		}}
		w.fails(5, "is bound to shop", errorOf(w.Services().Delete(w.ctx, "db", deletion)))
		w.equal(asked, "[]")
		deletion.Unbind = true
		w.fails(1, "no, thanks", errorOf(w.Services().Delete(w.ctx, "db", deletion)))
		w.equal([]any{asked, w.serving("shop").Variables["REDIS_URL"] != ""}, "[[the volume data-svc-db-0] true]")

		deletion.Confirm = nil
		w.took(w.ok(w.Services().Delete(w.ctx, "db", deletion)),
			"unbind-app save-data-record uninstall await-removal delete-data")
		w.equal(namesOf[*corev1.PersistentVolumeClaim](w), "[epinio-source-shop]")
	})
}

func TestADeletedDataRecordIsRecoveredFromTheRelease(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "valkey"}))
		password := w.password()
		w.cluster.Remove(memcluster.Get[*corev1.Secret](w.cluster, w.Namespace(), "epinio.data.svc-db"))
		w.ok(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{Set: map[string]string{"memory": "300Mi"}}))
		w.equal(w.password(), password)
	})
}

func TestAnExportedServiceHasItsPasswordOnlyIfAskedFor(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "services: {db: {catalog: postgresql}}")
		exported := func(includeSecrets bool) string {
			options := epinio.ExportOptions{Folder: t.TempDir(), WithServices: true, IncludeSecrets: includeSecrets}
			w.check(errorOf(w.Apps().Export(w.ctx, "shop", options)))
			files, err := filepath.Glob(filepath.Join(options.Folder, "services", "db", "*.yaml"))
			w.check(err)
			w.equal(len(files), "1")
			values, err := os.ReadFile(files[0])
			w.check(err)
			return string(values)
		}
		password := w.password()
		w.equal([]bool{strings.Contains(exported(false), password), strings.Contains(exported(true), password)},
			"[false true]")
	})
}

func TestLookingAtAServiceThatIsStillStarting(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "postgresql"}))
		names, err := w.Services().Names(w.ctx)
		w.check(err)
		declared, err := w.Services().Settings(w.ctx, "db")
		w.check(err)
		w.equal([]any{names, declared["version"].Immutable}, "[[db] true]")
		w.fails(3, "db is not ready", w.Services().Forward(w.ctx, "db", epinio.ForwardOptions{}))
	})
}
