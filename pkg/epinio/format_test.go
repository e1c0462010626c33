package epinio_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// editRecord changes the stored record of a release's revision, as another version of the plugin might have written it.
func (w *world) editRecord(release string, revision int, edit func(record map[string]any)) {
	name := fmt.Sprintf("sh.helm.release.v1.%s.v%d", release, revision)
	secret := memcluster.Get[*corev1.Secret](w.cluster, w.Namespace(), name)
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	w.check(err)
	var stored map[string]any
	w.check(json.NewDecoder(unzipped).Decode(&stored))
	edit(stored["config"].(map[string]any)["record"].(map[string]any))

	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	w.check(errors.Join(json.NewEncoder(writer).Encode(stored), writer.Close()))
	secret.Data["release"] = base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
	w.cluster.Put(secret)
}

func useTeleports(record map[string]any) {
	record["format"] = 2
	record["features"] = []string{"teleports"}
	record["teleports"] = true
}

func TestRecordsThatUseNothingNewStayInTheFirstFormat(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "services: {db: {catalog: valkey}}")
		for release, revision := range map[string]int{"app-shop": 2, "svc-db": 1} {
			w.editRecord(release, revision, func(record map[string]any) {
				w.equal([]any{record["format"], record["features"]}, "[1 <nil>]")
			})
		}
	})
}

func TestAnAppWithAnUnknownFeatureIsShownAndNeverRewritten(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.editRecord("app-shop", 2, useTeleports)
		w.cluster.AddNamespace("production")

		listed, err := w.Apps().List(w.ctx)
		w.check(err)
		w.equal([]any{listed[0].State, w.logs(epinio.LogOptions{})}, "[running [listening]]")

		process := w.cluster.Client(memcluster.Developer)
		older := w.connect(process)
		for _, err := range []error{
			errorOf(older.Apps().Push(w.ctx, shop(t, "two"))),
			errorOf(older.Apps().Stop(w.ctx, "shop")),
			errorOf(older.Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{})),
			errorOf(older.Apps().Manifest(w.ctx, "shop", ".")),
			errorOf(older.Apps().Export(w.ctx, "shop", epinio.ExportOptions{Folder: t.TempDir()})),
			errorOf(older.Apps().Promote(w.ctx, "shop", older.InNamespace("production"))),
		} {
			w.fails(1, "does not know: teleports", err)
		}
		w.equal(process.Writes(), "[]")
	})
}

func TestNoRollbackGoesToARevisionWithAnUnknownFeature(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.push("two")
		w.editRecord("app-shop", 2, useTeleports)
		w.fails(1, "revision 2 of shop uses features", errorOf(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{})))
		w.ok(w.set("A", "1"))
	})
}

func TestAFeatureThatAppearsWhileTheLockIsAwaitedIsSeen(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		process := w.cluster.Client(memcluster.Developer)
		process.Intercept = func(write memcluster.Write, send func()) error {
			if write.Verb == "create" && write.Resource == "leases" {
				w.editRecord("app-shop", 2, useTeleports)
			}
			send()
			return nil
		}
		w.fails(1, "teleports", errorOf(w.connect(process).Apps().Stop(w.ctx, "shop")))
	})
}

func TestAServiceWithAnUnknownFeatureCanBeUsedButNotChanged(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "valkey"}))
		w.editRecord("svc-db", 1, useTeleports)
		w.push("one", "configuration: {services: [db]}")
		w.fails(1, "teleports", errorOf(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{})))
		w.fails(1, "teleports", errorOf(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{Unbind: true})))
		w.equal(w.serving("shop").Variables["REDIS_URL"] != "", "true")
	})
}

func TestANewerFormatIsNotEvenRead(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.editRecord("app-shop", 2, func(record map[string]any) { record["format"] = 3 })
		w.fails(1, "is in format 3", errorOf(w.Apps().Get(w.ctx, "shop")))
	})
}

func TestEditingAnEntryKeepsTheFieldsThatThisVersionDoesNotKnow(t *testing.T) {
	inMemory(t, func(w *world) {
		w.publishOffer("own", `spec: {chart: "builtin:valkey", description: old, teleports: {range: 3},
  settings: {size: {type: quantity, secret: true}, gone: {type: string}}}`)
		w.check(w.ServiceOffers().Update(w.ctx, "own", func(entry *epinio.CatalogEntry[epinio.ServiceOffer]) error {
			entry.Spec.Description, entry.Spec.AppVersion = "", "9"
			delete(entry.Spec.Settings, "gone")
			return nil
		}))
		cluster, err := kube.Connect(w.cluster.Client(memcluster.Developer), nil)
		w.check(err)
		stored, err := cluster.Dynamic.Resource(catalog.GroupVersion.WithResource("services")).
			Namespace(w.Namespace()).Get(w.ctx, "own", metav1.GetOptions{})
		w.check(err)
		w.equal(stored.Object["spec"],
			"map[appVersion:9 chart:builtin:valkey settings:map[size:map[secret:true type:quantity]] teleports:map[range:3]]")
	})
}
