//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The kubelet works in ticks of a second, so single times scatter by that much, and a median needs many.
const samples = 15

// rest lets the last run's pods end, and keeps runs out of step with the kubelet's one-second cycle.
func rest() { time.Sleep(2*time.Second + rand.N(time.Second)) }

// edit changes an app's page, and returns the seconds from then until its URL serves that.
func (b bench) edit(app string, push func()) float64 {
	rest()
	page := fmt.Sprint(rand.Int())
	var pushing sync.WaitGroup
	defer pushing.Wait()
	return timed(func() {
		must(b.Write(app+"/index.html", page))
		pushing.Go(push)
		must(b.Serves(app, 2*time.Minute, page))
	})
}

func (b bench) pushes() {
	var firstFloors, firsts, floors, rollouts, edits, sets, watched, distant []float64
	for i := range 5 {
		rest()
		whole, _ := b.floor(fmt.Sprint("bare", i), true)
		app := fmt.Sprint("site", i)
		firstFloors = append(firstFloors, whole)
		firsts = append(firsts, b.edit(app, func() { b.epinio("push", "-p", app) }))
	}
	for i := range samples {
		rest()
		whole, rollout := b.floor("bare0", false)
		floors = append(floors, whole)
		rollouts = append(rollouts,
			rollout)
		edits = append(edits, b.edit("site0", func() { b.epinio("push", "-p", "site0") }))
		rest()
		sets = append(sets, timed(func() { b.epinio("app", "env", "set", "site1", fmt.Sprint("RUN=", i)) }))
	}
	log.Printf("seconds\nfloor:   %.1f\nedit:    %.1f\nrollout: %.1f\nenv set: %.1f", floors, edits, rollouts, sets)
	floor := median(floors)
	row("Push after a one-line edit, until served", median(edits), "s", "the floor", floor, 1.25)
	row("First push, until served", median(firsts), "s", "the floor with a new volume", median(firstFloors), 1.25)
	row("`app env set`, until only new instances serve", median(sets), "s", "one rollout", median(rollouts), 1.3)

	time.Sleep(6 * time.Second)
	unchanged := repeat(11, func() {
		if output := b.epinio("push", "-p", "site0"); !strings.Contains(output, "Nothing has changed") {
			panic(output)
		}
	})
	row("Push with nothing changed", unchanged, "s", "`kubectl get pods`",
		repeat(11, func() { b.run("kubectl", "get", "pods") }), 3)

	watch := b.Command(b.ctx, "kubectl", "epinio", "push", "-p", "site0", "--watch")
	must(watch.Start())
	for range samples {
		watched = append(watched, b.edit("site0", func() {}))
	}
	rest()
	must(errors.Join(watch.Process.Signal(os.Interrupt), watch.Wait()))
	row("`push --watch`, from saving until served", median(watched), "s", "the floor", floor, 0.8)

	const latency = 50 * time.Millisecond
	proxy := b.proxy()
	defer proxy.Close()
	proxy.Latency.Store(int64(latency))
	for range 5 {
		distant = append(distant, b.edit("site0", func() { b.epinio("push", "-p", "site0") }))
	}
	trips := float64(proxy.RoundTrips.Load()) / float64(len(distant))
	row(fmt.Sprintf("The edit with 50 ms added to each request: %.0f round trips in sequence, to the command's end",
		trips), median(distant), "s", "with none", median(edits), 0)
}

func (b bench) crowd() {
	var succeeded atomic.Int32
	var all sync.WaitGroup
	seconds := timed(func() {
		for i := range 10 {
			app := fmt.Sprint("site", i)
			must(b.Write(app+"/index.html", app))
			all.Go(func() {
				if _, err := b.Epinio(b.ctx, "push", "-p", app); err == nil && b.Serves(app, 10*time.Second, app) == nil {
					succeeded.Add(1)
				}
			})
		}
		all.Wait()
	})
	row(fmt.Sprintf("Ten apps pushed at once (%.0f s)", seconds),
		float64(10-succeeded.Load()), "pushes", "failed, of", 10, 0.01)
}

func (b bench) startUp() {
	reference := repeat(31, func() { b.run("kubectl", "version", "--client") })
	row("Start-up of the binary", repeat(31, func() { b.run("kubectl-epinio", "version", "--client") }),
		"s", "`kubectl version --client`", reference, 1.5)
	row("Completion of an app's name",
		repeat(31, func() { b.run("kubectl-epinio", "__complete", "app", "show", "") }), "s", "the same", reference, 1.5)
}
