//go:build linux

// Package faults interrupts commands at seeded random moments, and checks that nothing is lost and nobody is stuck.
package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

var (
	count = flag.Int("faults", 5, "how many faults to inject")
	seed  = flag.Uint64("seed", 1, "decides the faults and their moments")
)

// A team is one namespace, with an app on the built-in registry, and a service that holds a value.
type team struct {
	*testbed.User
	t        *testing.T
	random   *rand.Rand
	proxy    *testbed.Proxy
	proxied  string // a kubeconfig
	serving  string
	previous struct{ revision, text string }
	// afterwards is a further check that the present fault wants.
	afterwards func()
}

// A fault strikes a running command.
type fault struct {
	name       string
	onlyPushes bool
	strike     func(*team, *os.Process)
}

var faults = []fault{
	{"SIGKILL", false, func(_ *team, p *os.Process) { _ = p.Kill() }},
	{"Ctrl-C", false, func(_ *team, p *os.Process) { _ = p.Signal(os.Interrupt) }},
	{"cut", false, func(t *team, _ *os.Process) { t.proxy.Cut() }},
	{"stall", false, func(t *team, _ *os.Process) { t.proxy.Stall(4 * time.Second) }},
	{"429", false, func(t *team, _ *os.Process) { t.answer(http.StatusTooManyRequests) }},
	{"503", false, func(t *team, _ *os.Process) { t.answer(http.StatusServiceUnavailable) }},
	{"expired watches", false, func(t *team, _ *os.Process) { t.proxy.ExpireWatches.Store(true); t.proxy.Cut() }},
	{"sleep", true, (*team).sleep},
	{"no WebSockets", true, func(t *team, _ *os.Process) { t.proxy.NoWebSockets.Store(true); t.proxy.Cut() }},
	{"build pod deleted", true, func(t *team, _ *os.Process) { t.deletePods("staging") }},
	{"registry restarted", true, func(t *team, _ *os.Process) { t.deletePods("registry") }},
}

func (t *team) answer(status int32) {
	t.proxy.Status.Store(status)
	time.Sleep(2 * time.Second)
	t.proxy.Status.Store(0)
}

func (t *team) deletePods(component string) {
	t.must(t.CoreV1().Pods(t.Namespace).DeleteCollection(t.t.Context(), metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: "app.kubernetes.io/component=" + component}))
}

// sleep closes the laptop's lid while a colleague changes the app. What they were told is done must outlast the waking client.
func (t *team) sleep(p *os.Process) {
	_ = p.Signal(syscall.SIGSTOP)
	value := fmt.Sprint(t.random.Uint32())
	t.epinio("app", "env", "set", "site", "COLLEAGUE="+value)
	_ = p.Signal(syscall.SIGCONT)
	t.afterwards = func() { t.wantVariable("COLLEAGUE", value) }
}

func (t *team) must(err error) {
	t.t.Helper()
	if err != nil {
		t.t.Fatal(err)
	}
}

func (t *team) epinio(args ...string) string {
	t.t.Helper()
	output, err := t.Epinio(t.t.Context(), append(args, "--timeout=3m")...)
	t.must(err)
	return strings.TrimSpace(output)
}

func (t *team) wantVariable(name, want string) {
	if got := t.epinio("app", "env", "show", "site", name); got != want {
		t.t.Fatalf("the variable %s is %q, and was %q", name, got, want)
	}
}

func (t *team) valkey(command string) string {
	output, err := t.Run(t.t.Context(), "kubectl", "exec", "svc-store-0", "--", "sh", "-c", `valkey-cli --no-auth-warning -a "$VALKEY_PASSWORD" `+command)
	t.must(err)
	return strings.TrimSpace(output)
}

func TestFaults(t *testing.T) {
	cluster, err := testbed.Connect()
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() { t.Logf("faults that were survived: %v", tally) })
	teams := min(8, (*count+4)/5)
	var all sync.WaitGroup
	for n := range teams {
		all.Go(func() {
			t.Run(fmt.Sprint("team", n), func(t *testing.T) {
				team := newTeam(t, cluster, rand.New(rand.NewPCG(*seed, uint64(n))))
				for round := 0; n+round*teams < *count; round++ {
					keys := team.round(round)
					mu.Lock()
					for _, key := range keys {
						tally[key]++
					}
					mu.Unlock()
				}
			})
		})
	}
	all.Wait()
}

func newTeam(t *testing.T, cluster *testbed.Cluster, random *rand.Rand) *team {
	team := &team{t: t, random: random, serving: "first"}
	var err error
	team.User, err = cluster.NewUser(t.Context(), "faults")
	team.must(err)
	t.Cleanup(team.Leave)
	team.proxy, err = cluster.NewProxy()
	team.must(err)
	t.Cleanup(team.proxy.Close)
	team.proxied = filepath.Join(team.Folder, "proxied")
	team.must(errors.Join(
		cluster.WriteKubeconfig(team.proxied, "dev", team.Namespace, team.proxy.Redirect),
		cluster.CoreV1().ConfigMaps(team.Namespace).Delete(t.Context(), "epinio-settings", metav1.DeleteOptions{}),
		team.Write("site/index.html", team.serving)))
	team.epinio("service", "create", "valkey", "store")
	team.epinio("push", "-p", "site", "-e", "KEPT=yes")
	team.epinio("service", "create", "valkey", "store", "--wait")
	team.valkey("set row kept")
	return team
}

// round strikes the next of five commands once, runs it again, and checks the namespace. It returns what to count.
func (t *team) round(n int) []string {
	before := t.serving
	var args []string
	window := 2 * time.Second
	switch n % 5 {
	case 0:
		t.previous.revision, t.previous.text = t.epinio("app", "show", "site", "-o", "jsonpath={.revision}"), before
		t.serving, args, window = fmt.Sprint("round ", n), []string{"push", "-p", "site"}, 5*time.Second
		t.must(t.Write("site/index.html", t.serving))
	case 1:
		t.serving, args = t.previous.text, []string{"app", "rollback", "site", t.previous.revision}
	case 2:
		args = []string{"service", "update", "store", "--wait", "--set", fmt.Sprintf("memory=%dMi", 100+n)}
	case 3:
		args, window = []string{"service", "delete", "store", "--keep-data"}, time.Second
	case 4:
		args = []string{"service", "create", "valkey", "store", "--wait"}
	}
	possible := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.onlyPushes && n%5 != 0 })
	chosen, moment := possible[t.random.IntN(len(possible))], time.Duration(t.random.Int64N(int64(window)))
	t.afterwards = func() {}
	outcome := t.strike(args, chosen, moment)
	t.must(t.Serves("site", 20*time.Second, before, t.serving))

	t.epinio(args...)
	t.must(t.Serves("site", 20*time.Second, t.serving))
	t.wantVariable("KEPT", "yes")
	t.afterwards()
	if n%5 != 3 {
		if got := t.valkey("get row"); got != "kept" {
			t.t.Fatalf("the stored row is now %q", got)
		}
	}
	t.must(testbed.Retry(30*time.Second, 500*time.Millisecond, t.findOrphans))
	return []string{"all", chosen.name, outcome}
}

func (t *team) strike(args []string, chosen fault, moment time.Duration) (outcome string) {
	ctx, cancel := context.WithTimeout(t.t.Context(), 4*time.Minute)
	defer cancel()
	var output strings.Builder
	command := t.Command(ctx, "kubectl", slices.Concat([]string{"epinio"}, args, []string{"--kubeconfig", t.proxied, "--timeout=3m"})...)
	command.Stdout, command.Stderr = &output, &output
	t.must(command.Start())
	time.Sleep(moment)
	chosen.strike(t, command.Process)
	err := command.Wait()
	t.proxy.ExpireWatches.Store(false)
	t.proxy.NoWebSockets.Store(false)
	t.t.Logf("%s, %s after %v: %v", strings.Join(args, " "), chosen.name, moment.Round(time.Millisecond), err)
	if exit, failed := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || failed && exit.ExitCode() == 8 || strings.Contains(output.String(), "goroutine ") {
		t.t.Fatalf("the command hung or crashed:\n%s", &output)
	} else if failed {
		return "ended the command"
	}
	return "did not end the command"
}

func (t *team) findOrphans() error {
	output, err := t.Run(t.t.Context(), "kubectl", "get", "leases,jobs,secrets", "-o",
		`jsonpath={range .items[*]}{.kind} {.metadata.name} {.status.active} {.metadata.labels.status} {.metadata.labels.epinio\.io/outcome}{"\n"}{end}`)
	if orphan := regexp.MustCompile(`Lease .*|Job \S+ 1.*|.*(pending|uninstalling|unverified).*`).FindString(output); orphan != "" || strings.Count(output, "Job ") > 1 {
		return fmt.Errorf("something was left behind: %s\n%s", orphan, output)
	}
	return err
}
