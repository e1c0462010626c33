package epinio_test

import (
	"context"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

const crashLater = "environment: {" + memcluster.CrashLaterVariable + ": yes}"

func TestAVersionThatCrashesOnProbationIsUndoneAndItsLogKept(t *testing.T) {
	inMemory(t, func(w *world) {
		image := w.push("one").Image
		w.fails(3, "has left a log", w.Apps().Logs(w.ctx, "shop", epinio.LogOptions{Failed: true}, func(epinio.LogLine) {}))

		err := errorOf(w.Apps().Push(w.ctx, shop(t, "two", "configuration: {release: migrate, "+crashLater+"}")))
		w.fails(7, "The change was undone", err)
		w.fails(7, "no migration is undone", err)
		w.equal(w.serving("shop").Image, image)
		w.equal(w.logs(epinio.LogOptions{Failed: true}), "[listening crashing later, as told]")
	})
}

func TestTheProbationCanBeTurnedOff(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.setting("probation", "0")
		w.equal(w.push("two", "configuration: {"+crashLater+"}").Effect, "deployed")
		w.fails(7, "crashed",
			errorOf(w.Apps().Push(w.ctx, shop(t, "three", "configuration: {probation: 5s, "+crashLater+"}"))))
	})
}

func TestPodsThatAMendStartsAreOnProbation(t *testing.T) {
	inMemory(t, func(w *world) {
		w.setting("probation", "0")
		w.push("one", "configuration: {"+crashLater+"}")
		deployment := memcluster.Get[*appsv1.Deployment](w.cluster, w.Namespace(), "shop")
		deployment.Spec.Replicas = new(int32(0))
		w.cluster.Put(deployment)

		w.setting("probation", "5s")
		w.fails(7, "crashed", errorOf(w.Apps().Scale(w.ctx, "shop", epinio.Web, 1)))
	})
}

func TestAProbationThatIsCutShortKeepsTheVersion(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.setting("probation", "10m")
		set := func(ctx context.Context, value string) error {
			return errorOf(w.Apps().SetVariables(ctx, "shop", map[string]string{"A": value}, epinio.UpdateOptions{}))
		}

		soon, cancel := context.WithTimeout(w.ctx, time.Minute)
		defer cancel()
		w.check(set(soon, "timed out"))
		w.equal(w.serving("shop").Variables["A"], "timed out")

		interrupted, interrupt := context.WithCancel(w.ctx)
		time.AfterFunc(time.Minute, interrupt)
		w.fails(130, "The new version stays", set(interrupted, "interrupted"))
		w.equal(w.serving("shop").Variables["A"], "interrupted")
	})
}

func TestAPushThatIsKilledAndRepeatedHasItsProbation(t *testing.T) {
	inMemory(t, func(w *world) {
		image := w.push("one").Image
		w.setting("probation", "1m")
		two := push("push", 1, shop(t, "two"))
		for at := 0; w.serving("shop").Image == image; at++ { // until the kill comes after the rollout has begun
			cluster := w.cluster.Clone()
			attempt(cluster, two, false, &failures[0], at)
			if cluster.Serving(w.Namespace(), "shop")[0].Image != image {
				w.cluster, w.Client = cluster, w.connect(cluster.Client(memcluster.Developer))
			}
		}

		time.AfterFunc(45*time.Second, func() {
			pods := memcluster.List[*corev1.Pod](w.cluster, w.Namespace())
			w.cluster.MakeUnready(pods[slices.IndexFunc(pods, podstatus.Ready)])
		})
		w.fails(7, "The change was undone", errorOf(two.run(w.ctx, w.Client)))
		w.equal(w.serving("shop").Image, image)
		w.fails(3, "no earlier version", errorOf(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{})))
	})
}
