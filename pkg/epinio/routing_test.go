package epinio_test

import (
	"context"
	"testing"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// The node in memory refuses connections to a Service for a while after its endpoints have changed.

const migratesDB = "configuration: {services: [db], release: migrate}"

// orderWithoutWaiting returns at the moment at which the server of db is ready.
func (w *world) orderWithoutWaiting() {
	w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "postgresql"}))
	for w.service("db").Status != "deployed" {
		time.Sleep(100 * time.Millisecond)
	}
}

func TestAServiceTakesConnectionsOnceItWasWaitedFor(t *testing.T) {
	for name, change := range map[string]func(*world){
		"create": func(w *world) {
			w.ok(w.Services().Create(w.ctx, "new", epinio.CreateServiceOptions{Catalog: "valkey", Wait: true}))
		},
		"update": func(w *world) {
			options := epinio.UpdateServiceOptions{Set: map[string]string{"memory": "400Mi"}, Wait: true}
			w.ok(w.Services().Update(w.ctx, "db", options))
		},
		"restart": func(w *world) { w.ok(w.Services().Restart(w.ctx, "db")) },
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.database("postgresql", "kept")
				w.push("one", "configuration: {services: [db], environment: {OTHER: svc-new}}")
				change(w)
				query := epinio.RunOptions{Command: []string{"query"}, Streams: epinio.Streams{Stdout: w.Output()}}
				w.check(w.Apps().Run(w.ctx, "shop", query))
			})
		})
	}
}

func TestAReleaseCommandReachesAServiceThatHasJustStarted(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		w.orderWithoutWaiting()
		w.push("one", migratesDB)
		w.said("Ran the release command")
	})
}

func TestARestoreReachesAServiceThatHasJustStarted(t *testing.T) {
	inMemory(t, func(w *world) {
		w.orderWithoutWaiting()
		w.ok(w.Services().Backups("db").Restore(w.ctx, fromFile("seed")))
		w.has("data-svc-db-0", "seed")
	})
}

func TestAReleaseCommandReachesAnAppThatItNeeds(t *testing.T) {
	inMemory(t, func(w *world) {
		w.setting("probation", "0s")
		w.outcomes(w.pushAll(system(t, "apps:", "  api: {origin: {path: api}}", "  web:", "    origin: {path: web}",
			`    configuration: {release: warm-up, environment: {API: "${apps.api.internal_url}"}}`)),
			"api deployed, web deployed")
	})
}

func TestAServiceThatHasRunForAWhileCostsNoWait(t *testing.T) {
	inMemory(t, func(w *world) {
		w.database("postgresql", "kept")
		w.cluster.Settle()
		began := time.Now()
		w.ok(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{Wait: true}))
		w.equal(time.Since(began), "0s")
	})
}

func TestATimeoutWhileNodesFollowKeepsTheService(t *testing.T) {
	inMemory(t, func(w *world) {
		ctx, cancel := context.WithTimeout(w.ctx, 2*time.Second)
		defer cancel()
		order := epinio.CreateServiceOptions{Catalog: "postgresql", Wait: true}
		w.fails(8, "svc-db has started", errorOf(w.Services().Create(ctx, "db", order)))
		w.equal(w.service("db").Status, "deployed")
		w.push("one", migratesDB)
	})
}
