//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

// A devRun is "dev" at work in a folder.
type devRun struct {
	bench
	folder, host string
}

func (b bench) startDev(folder string) (_ devRun, stop func()) {
	output, stop := b.inBackground("dev", "-p", folder)
	line, err := output.ReadString('\n')
	must(err)
	address, err := url.Parse(strings.TrimSpace(line))
	must(err)
	return devRun{b, folder, address.Hostname()}, stop
}

// save returns the seconds from writing a file until the page in it is served.
func (d devRun) save(file, format string) float64 {
	time.Sleep(200*time.Millisecond + rand.N(50*time.Millisecond))
	page := fmt.Sprint(rand.Int())
	return timed(func() {
		must(d.Write(d.folder+"/"+file, fmt.Sprintf(format, page)))
		must(testbed.AwaitPage(d.host, page, 5*time.Millisecond))
	})
}

func (d devRun) savingPage() float64 { return d.save("index.html", "%s") }

const (
	nodeServer = `const server = require("node:http").createServer((request, response) => response.end("%s"));
server.listen(process.env.PORT);
process.on("SIGTERM", () => server.close());`

	// nodeStart prints the seconds from starting that server until it accepts a connection.
	nodeStart = `const began = performance.now();
const child = require("node:child_process").spawn("node", ["server.js"], {env: {...process.env, PORT: 9000}});
const call = () => require("node:net").connect(9000).on("error", () => setTimeout(call, 3)).on("connect", () => {
  console.log((performance.now() - began) / 1000);
  child.kill("SIGKILL");
  process.exit();
});
call();`
)

func (b bench) dev() {
	b.plant("large", 20_000)
	must(errors.Join(b.Write("large/index.html", ""), b.Write("small/index.html", ""),
		b.Write("node/package.json", "{}"), b.Write("node/server.js", nodeServer)))
	runs := map[string]devRun{}
	for _, folder := range []string{"node", "small", "large"} {
		b.epinio("push", "-p", folder)
		run, stop := b.startDev(folder)
		defer stop()
		runs[folder] = run
	}
	settle()

	restart := func() float64 { return runs["node"].save("server.js", nodeServer) }
	all := inTurn(4*rounds, runs["large"].savingPage, runs["small"].savingPage)
	row("`dev`, one file edited among 20,000", all[0], "s", "in a tree of one file", all[1], 1.5)
	all = inTurn(rounds, restart, func() float64 {
		output := b.epinio("app", "exec", "node", "--", "node", "-e", nodeStart)
		seconds, err := strconv.ParseFloat(strings.TrimSpace(output), 64)
		must(err)
		return seconds
	})
	row("`dev`, a Node file with a restart", all[0], "s", "Node's own start, and 0.15 s", all[1].plus(0.15), 1)

	var sent, failed float64
	var calling sync.WaitGroup
	done := make(chan struct{})
	calling.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ; sent++ {
			select {
			case <-done:
				return
			case <-tick:
			}
			if status, _, _ := testbed.Get(runs["node"].host); status != http.StatusOK {
				failed++
			}
		}
	})
	inTurn(rounds-1, restart)
	close(done)
	calling.Wait()
	row(fmt.Sprintf("%d such restarts, with a request every 20 ms", rounds),
		exactly(failed), "requests", "failed, of", exactly(sent), 0)
}
