package epinio_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// withProcfile returns the options to push the app shop with a Procfile, and further lines for its manifest.
func withProcfile(t testing.TB, procfile, manifest string) epinio.PushOptions {
	return epinio.PushOptions{Dir: folder(t, "Procfile", procfile, "epinio.yml", "name: shop\n"+manifest)}
}

func (w *world) pushProcfile(procfile, manifest string) (epinio.Result, error) {
	return w.Apps().Push(w.ctx, withProcfile(w, procfile, manifest))
}

func (w *world) replicas() map[string]int32 {
	counts := map[string]int32{}
	for _, deployment := range memcluster.List[*appsv1.Deployment](w.cluster, w.Namespace()) {
		counts[deployment.Name] = *deployment.Spec.Replicas
	}
	return counts
}

func TestTheProcfilesReleaseCommandRuns(t *testing.T) {
	inMemory(t, func(w *world) {
		const failing = "web: serve\nrelease: " + memcluster.FailingCommand
		w.fails(7, "the release command failed", errorOf(w.pushProcfile(failing, "")))
		w.took(w.ok(w.pushProcfile(failing, "configuration: {release: none}")), "build-image deploy")
		w.fails(7, "the release command failed", errorOf(w.pushProcfile(failing, "")))
		w.took(w.ok(w.pushProcfile(failing, "configuration: {release: own}")), "run-release-command deploy")

		// A line that is added later runs too.
		w.ok(w.pushProcfile("web: serve", ""))
		w.took(w.ok(w.pushProcfile("web: serve\nrelease: migrate", "")), "build-image run-release-command deploy")
	})
}

func TestAReleaseCommandThatAnAppHasDoneWithoutMustBeAskedFor(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Apps().Push(w.ctx, epinio.PushOptions{Name: "shop", Image: memcluster.PlainImage}))
		for _, web := range []string{"one", "two"} {
			w.took(w.ok(w.pushProcfile("release: migrate\nweb: "+web, "")), "build-image deploy")
			w.said("add 'release: procfile'")
		}
		w.took(w.ok(w.pushProcfile("release: migrate\nweb: two", "configuration: {release: procfile}")),
			"run-release-command deploy")
		w.took(w.ok(w.pushProcfile("release: migrate\nweb: three", "")), "build-image run-release-command deploy")
	})
}

func TestAProcessOfTheProcfileStaysScaled(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.pushProcfile("web: one\nworker: work\nclock: tick", ""))
		w.said("also has clock, worker, with no instance")
		w.fails(3, "It has: clock, web, worker.", errorOf(w.Apps().Scale(w.ctx, "shop", "wroker", 1)))
		w.ok(w.Apps().Scale(w.ctx, "shop", "worker", 2))
		w.ok(w.pushProcfile("web: two\nworker: work", ""))
		w.equal(w.replicas(), "map[shop:1 shop-worker:2]")

		w.ok(w.pushProcfile("web: three", ""))
		w.equal(w.replicas(), "map[shop:1]")
		w.ok(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{}))
		w.equal(w.replicas(), "map[shop:1 shop-worker:2]")
	})
}

func TestAnAppOfWorkersAlone(t *testing.T) {
	inMemory(t, func(w *world) {
		w.equal(w.ok(w.pushProcfile("console: shell\nworker: work", "")).URLs, "[]")
		w.ok(w.Apps().Stop(w.ctx, "shop"))
		w.ok(w.Apps().Start(w.ctx, "shop"))
		w.equal(w.replicas(), "map[shop:0 shop-worker:1]")

		w.equal(len(w.ok(w.pushProcfile("web: serve\nworker: work", "")).URLs), "1")
		w.equal(w.replicas(), "map[shop:1 shop-worker:1]")
		w.equal(w.ok(w.pushProcfile("worker: work", "")).URLs, "[]")

		// Whoever asks for the buildpack's own web process gets it, and keeps it.
		w.ok(w.Apps().Scale(w.ctx, "shop", epinio.Web, 2))
		w.equal(len(w.ok(w.pushProcfile("worker: work harder", "")).URLs), "1")
		w.equal(w.replicas(), "map[shop:2 shop-worker:1]")
	})
}

func TestARollbackDoesNotWakeAReleaseCommandThatNeverRan(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Apps().Push(w.ctx, epinio.PushOptions{Dir: folder(t), Name: "shop", Image: memcluster.PlainImage}))
		migrating := withProcfile(t, "web: serve\nrelease: migrate", "")
		w.ok(w.Apps().Push(w.ctx, migrating))
		w.said("release command is not run")
		w.push("two")
		w.ok(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{ImageOnly: true}))
		w.ok(w.Apps().Push(w.ctx, migrating))
		w.said("release command is not run")
	})
}
