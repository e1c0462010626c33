package epinio_test

import (
	"context"
	"testing"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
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
