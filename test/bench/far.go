//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const crashingServer = `if (process.env.CRASH) process.exit(1);
require("node:http").createServer((request, response) => response.end()).listen(process.env.PORT);`

// farAway counts round trips in sequence, with a latency added to each request.
func (b bench) farAway() {
	var routes []string
	for i := range 50 {
		routes = append(routes, fmt.Sprintf("r%d-%s.localhost", i, b.Namespace))
	}
	must(errors.Join(b.Write("server/package.json", "{}"), b.Write("server/server.js", crashingServer)))
	b.epinio("push", "-p", "server", "--name", "one")
	b.epinio("push", "-p", "server", "--name", "fifty", "--route", strings.Join(routes, ","))
	push := b.pushing("site")
	push()
	for i := range 9 { // so that each push has an old revision to remove
		b.epinio("app", "env", "set", "site", fmt.Sprint("RUN=", i), "--no-restart")
	}
	push()

	proxy := b.proxy()
	defer proxy.Close()
	trips := func(work func()) func() float64 {
		return func() float64 {
			before := proxy.RoundTrips.Load()
			work()
			return float64(proxy.RoundTrips.Load() - before)
		}
	}
	proxy.Latency.Store(int64(50 * time.Millisecond))
	push() // which fills the cache of the kinds that this address serves
	row("Push after an edit with 50 ms added to each request, to the command's end",
		jittered(10, trips(func() { push() }))[0], "round trips", "the limit", exactly(18), 1)

	set := func(app string) func() float64 {
		return trips(func() { b.epinio("app", "env", "set", app, fmt.Sprint("RUN=", rand.Int())) })
	}
	undo := func(app string) func() float64 {
		return trips(func() {
			if output, _ := b.Epinio(b.ctx, "app", "env", "set", app, "CRASH=1"); !strings.Contains(output, "was undone") {
				panic(output)
			}
		})
	}
	all := jittered(5, set("fifty"), set("one"), undo("fifty"), undo("one"))
	row("`app env set` with 50 routes, the same way", all[0], "round trips", "with one route", all[1], 1.25)
	row("The same with a value that crashes, and its undo", all[2], "round trips", "with one route", all[3], 1.25)
}
