//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

const rounds = 16

// The kubelet works in ticks of a second, so single times scatter by that much, and a mean needs many.
const kubeletRounds = 32

// edit changes an app's page, and returns the seconds from then until its URL serves that.
func (b bench) edit(app string, push func()) float64 {
	page := fmt.Sprint(rand.Int())
	var pushing sync.WaitGroup
	defer pushing.Wait()
	return timed(func() {
		must(b.Write(app+"/index.html", page))
		pushing.Go(push)
		must(testbed.AwaitPage(app+"-"+b.Namespace+".localhost", page, 50*time.Millisecond))
	})
}

// pushing samples a push after an edit.
func (b bench) pushing(app string, flags ...string) func() float64 {
	return func() float64 {
		return b.edit(app, func() { b.epinio(append([]string{"push", "-p", app}, flags...)...) })
	}
}

// inBackground starts a command of the plugin, and returns how to interrupt it.
func (b bench) inBackground(args ...string) (output *bufio.Reader, stop func()) {
	command := b.Command(b.ctx, "kubectl", append([]string{"epinio"}, args...)...)
	stdout, err := command.StdoutPipe()
	must(errors.Join(err, command.Start()))
	return bufio.NewReader(stdout), func() { must(errors.Join(command.Process.Signal(os.Interrupt), command.Wait())) }
}

// thenSettling has a sample wait for the pod that it leaves starting, which would slow the next one down.
func thenSettling(sample func() float64) func() float64 {
	return func() float64 {
		defer time.Sleep(time.Second)
		return sample()
	}
}

func (b bench) pushes() {
	cold, warm := b.pushing("cold"), b.pushing("warm", "--keep-warm", "5m")
	var setUp sync.WaitGroup
	for _, first := range []func() float64{cold, warm, b.pushing("watched"), b.pushing("synced")} {
		setUp.Go(func() { first() })
	}
	b.floor("bare", true)
	setUp.Wait()
	_, stopWatch := b.inBackground("push", "-p", "watched", "--watch")
	synced, stopDev := b.startDev("synced")

	bare := timing(func() { b.floor("bare", false) })
	all := jittered(kubeletRounds, bare, cold, thenSettling(warm),
		thenSettling(func() float64 { return b.edit("watched", func() {}) }))
	floor := all[0]
	stopWatch()
	row("Push after a one-line edit, until served", all[1], "s", "the floor", floor, 1.15)
	row("The same with `--keep-warm`", all[2], "s", "the floor", floor, 0.7)
	row("`push --watch`, from saving until served", all[3], "s", "the floor", floor, 0.8)
	row("`dev`, a static file, from saving until served", inTurn(rounds, synced.savingPage)[0],
		"s", "the floor", floor, 0.1)
	stopDev()

	all = inTurn(rounds, timing(func() {
		if output := b.epinio("push", "-p", "cold"); !strings.Contains(output, "Nothing has changed") {
			panic(output)
		}
	}), timing(func() { b.run("kubectl", "get", "pods") }))
	row("Push with nothing changed", all[0], "s", "`kubectl get pods`", all[1], 3)
}

func (b bench) firstPushes() {
	count := 0
	newName := func(prefix string) string {
		count++
		return fmt.Sprint(prefix, count)
	}
	all := jittered(12,
		func() float64 { return b.pushing(newName("site"))() },
		timing(func() { b.floor(newName("bare"), true) }))
	row("First push, until served", all[0], "s", "the floor with a new volume", all[1], 1.25)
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
		exactly(float64(10-succeeded.Load())), "pushes", "failed, of", exactly(10), 0.01)
}

func (b bench) startUp() {
	all := inTurn(30,
		timing(func() { b.run("kubectl", "version", "--client") }),
		timing(func() { b.run("kubectl-epinio", "version", "--client") }),
		timing(func() { b.run("kubectl-epinio", "__complete", "app", "show", "") }))
	row("Start-up of the binary", all[1], "s", "`kubectl version --client`", all[0], 1.5)
	row("Completion of an app's name", all[2], "s", "the same", all[0], 1.5)
}
