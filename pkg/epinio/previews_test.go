package epinio_test

import (
	"context"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

func asPreview(options epinio.SystemOptions, name string, ttl time.Duration) epinio.SystemOptions {
	options.Preview, options.TTL = name, ttl
	return options
}

func (w *world) preview(name string) epinio.SystemPreview {
	w.Helper()
	preview, err := w.Previews().Get(w.ctx, epinio.PreviewName{Name: name})
	w.check(err)
	return preview
}

func TestAPreviewHasOnlyWhatIsItsOwnOrShared(t *testing.T) {
	inMemory(t, func(w *world) {
		for _, name := range []string{"mail", "flags"} {
			w.ok(w.Configurations().Create(w.ctx, name, map[string][]byte{"host": []byte(name)}))
		}
		w.ok(w.Services().Create(w.ctx, "search", epinio.CreateServiceOptions{Catalog: "valkey"}))
		const plain = "configuration: {routes: [shop.example.com], configurations: [mail, flags], services: [search]}\n" +
			"services: {db: {catalog: postgresql, backup: {schedule: '@daily'}}}"
		options := epinio.SystemOptions{Push: shop(t, "one", plain)}
		w.ok(w.Apps().Push(w.ctx, options.Push))

		result := w.pushAll(asPreview(options, "p", 0))
		w.equal(result.Apps[0].Now.URLs, "[http://shop-p-team.localhost]")
		w.said("goes without the service search")
		variables := w.serving("shop-p").Variables
		w.equal([]any{variables["DB_HOST"], variables["MAIL_HOST"], variables["SEARCH_HOST"]}, "[svc-db-p.team.svc  ]")
		w.equal(strings.Contains(variables["DATABASE_URL"], "@svc-db-p."), "true")
		w.equal(namesOf[*batchv1.CronJob](w), "[svc-db-epinio-backup]")

		sharing := "environments: {preview: {shared: {services: [search, db], configurations: flags}}}"
		w.pushAll(asPreview(epinio.SystemOptions{Push: shop(t, "one", plain, sharing)}, "p", 0))
		variables = w.serving("shop-p").Variables
		w.equal([]any{variables["DB_HOST"], variables["MAIL_HOST"], variables["FLAGS_HOST"], variables["SEARCH_HOST"]},
			"[svc-db.team.svc  flags svc-search.team.svc]")

		w.pushAll(asPreview(options, "p", 0))
		app, err := w.Apps().Get(w.ctx, "shop-p")
		w.equal([]any{app.Configuration.Services, app.Configuration.Configurations, err}, "[[db-p] [] <nil>]")
	})
}

func TestAPreviewNeverTakesAnothersName(t *testing.T) {
	inMemory(t, func(w *world) {
		options := system(t, threeApps)
		w.ok(w.Apps().Create(w.ctx, "api-a", epinio.AppOptions{}))
		w.fails(5, "the app api-a", errorOf(w.Systems().Push(w.ctx, asPreview(options, "a", 0))))

		w.ok(w.Services().Create(w.ctx, "db-b", epinio.CreateServiceOptions{Catalog: "postgresql", Wait: true}))
		w.ok(w.Services().Delete(w.ctx, "db-b", epinio.DeleteServiceOptions{KeepData: true}))
		w.fails(5, "the service db-b", errorOf(w.Systems().Push(w.ctx, asPreview(options, "b", 0))))
		w.equal(namesOf[*batchv1.Job](w), "[]")

		w.pushAll(asPreview(options, "c", 0))
		other := system(t, strings.Replace(threeApps, "name: shop", "name: other", 1))
		w.fails(5, "not its own", errorOf(w.Systems().Push(w.ctx, asPreview(other, "c", 0))))
		w.pushAll(asPreview(system(t, "name: other\napps: {blog: {origin: {path: web}}}"), "c", 0))
		w.fails(2, "several systems", w.Previews().Delete(w.ctx, epinio.PreviewName{Name: "c"}, nil))
		w.check(w.Previews().Delete(w.ctx, epinio.PreviewName{Name: "c", Dir: other.Push.Dir}, nil))
		w.fails(3, "no preview", w.Previews().Delete(w.ctx, epinio.PreviewName{Name: "c", Dir: other.Push.Dir}, nil))
		w.equal(len(w.preview("c").Parts), "4")
	})
}

func TestNothingElseMovesIntoAPreview(t *testing.T) {
	inMemory(t, func(w *world) {
		w.cluster.AddNamespace("other")
		w.pushAll(asPreview(system(t, threeApps), "v2", 0))
		ordinary := epinio.PushOptions{Dir: folder(t, "index.html", "real"), Name: "api-v2"}
		other := w.InNamespace("other")
		w.ok(other.Apps().Push(w.ctx, ordinary))
		for _, err := range []error{
			errorOf(w.Apps().Push(w.ctx, ordinary)),
			errorOf(other.Apps().Promote(w.ctx, "api-v2", w.Client)),
			errorOf(w.Apps().Push(w.ctx, shop(t, "one", "services: {db-v2: {catalog: postgresql}}"))),
			errorOf(w.Services().Create(w.ctx, "db-v2", epinio.CreateServiceOptions{Catalog: "postgresql"})),
		} {
			w.fails(5, "is a part of the preview v2", err)
		}
	})
}

func TestAPreviewGainsAHostWhenItsAppGainsARoute(t *testing.T) {
	inMemory(t, func(w *world) {
		for _, c := range [][2]string{{"[]", "[]"}, {"[shop.example.com]", "[http://shop-p-team.localhost]"}} {
			options := epinio.SystemOptions{Push: shop(t, "one", "configuration: {routes: "+c[0]+"}")}
			w.equal(w.pushAll(asPreview(options, "p", 0)).Apps[0].Now.URLs, c[1])
		}
	})
}

func TestAPreviewLastsFromItsLatestPush(t *testing.T) {
	inMemory(t, func(w *world) {
		options := system(t, threeApps, "environments: {preview: {ttl: 10m}}")
		lasts := func(want string) {
			w.Helper()
			w.equal(time.Until(w.preview("p").Expires).Round(time.Minute), want)
		}
		w.pushAll(asPreview(options, "p", 0))
		lasts("10m0s")
		time.Sleep(8 * time.Minute)
		w.outcomes(w.pushAll(asPreview(options, "p", 0)), "api-p unchanged, web-p unchanged, worker-p unchanged")
		lasts("10m0s")

		name := epinio.PreviewName{Name: "p", Dir: options.Push.Dir}
		w.check(errorOf(w.DryRun().Previews().Extend(w.ctx, name, time.Hour)))
		w.check(w.DryRun().Previews().Delete(w.ctx, name, nil))
		lasts("10m0s")
		w.check(errorOf(w.Previews().Extend(w.ctx, name, 48*time.Hour)))
		w.pushAll(asPreview(options, "p", 0))
		lasts("48h0m0s")
		w.pushAll(asPreview(options, "p", 2*time.Minute))
		time.Sleep(2*time.Minute + 2*time.Second)
		all, err := w.Previews().List(w.ctx)
		w.equal([]any{all, err, namesOf[*corev1.Secret](w), namesOf[*corev1.PersistentVolumeClaim](w)}, "[[] <nil> [] []]")
	})
}

func TestAPreviewOutlastsItsOwnPushAndNotItsDeletion(t *testing.T) {
	inMemory(t, func(w *world) {
		options := asPreview(system(t, threeApps), "p", time.Second)
		_, err := w.WithProbation(3*time.Minute).Systems().Push(w.ctx, options)
		w.check(err)
		w.serving("web-p")
		time.Sleep(3 * time.Second)
		w.equal(namesOf[*corev1.Secret](w), "[]")

		time.AfterFunc(time.Minute, func() { _ = w.Previews().Delete(w.ctx, epinio.PreviewName{Name: "p"}, nil) })
		ctx, cancel := context.WithTimeout(w.ctx, 10*time.Minute)
		defer cancel()
		w.fails(3, "deleted meanwhile", errorOf(w.WithProbation(3*time.Minute).Systems().Push(ctx, options)))
		w.equal(namesOf[*corev1.Secret](w), "[]")
	})
}

func TestAPreviewIsSeededOnce(t *testing.T) {
	inMemory(t, func(w *world) {
		seeded := func(command string) epinio.SystemOptions {
			return asPreview(system(t, threeApps,
				"environments: {preview: {seed: {backups: {db: latest}, app: api, command: "+command+"}}}"), "p", 0)
		}
		backups := w.database("postgresql", "the real data")
		w.fails(3, "the seed of db: there is no backup", errorOf(w.Systems().Push(w.ctx, seeded("fill"))))
		w.ok(backups.Take(w.ctx))
		w.check(errorOf(w.DryRun().Systems().Push(w.ctx, seeded("fill"))))
		w.said("db-p would be seeded with the backup latest")

		w.fails(7, "the seed command failed", errorOf(w.Systems().Push(w.ctx, seeded(memcluster.FailingCommand))))
		w.has("data-svc-db-p-0", "the real data")
		w.cluster.SetData(w.claim("data-svc-db-p-0"), "its own")
		w.pushAll(seeded("fill"))
		w.equal(w.eventsWith("Ran the seed command"), "[api-p]")

		edited := seeded("fill")
		save(t, edited.Push.Dir, "api/index.html", "edited")
		w.pushAll(edited)
		w.equal(w.eventsWith("seed"), "[]")
		w.has("data-svc-db-p-0", "its own")
		w.has("data-svc-db-0", "the real data")
	})
}

func TestTheImagesOfAnExpiredPreviewGoAtTheNextOnesPush(t *testing.T) {
	inMemory(t, func(w *world) {
		w.setting("registry", "")
		options := system(t, threeApps)
		w.pushAll(asPreview(options, "old", time.Second))
		time.Sleep(time.Minute)
		w.pushAll(asPreview(options, "new", 0))
		registry := memcluster.Get[*corev1.Service](w.cluster, w.Namespace(), "epinio-registry")
		w.equal([]any{registry.OwnerReferences, registry.Annotations},
			"[[] map[previews.epinio.io/api-new:true previews.epinio.io/web-new:true previews.epinio.io/worker-new:true]]")
	})
}
