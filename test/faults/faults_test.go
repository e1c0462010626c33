//go:build cluster

// Package faults interrupts commands at seeded random moments, and checks that nothing is lost and nobody is stuck.
package faults

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

var (
	count = flag.Int("faults", 6, "how many faults to inject")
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
	output, err := t.Run(t.t.Context(), "kubectl", "exec", "svc-store-0", "--",
		"sh", "-c", `valkey-cli --no-auth-warning -a "$VALKEY_PASSWORD" `+command)
	t.must(err)
	return strings.TrimSpace(output)
}

// A result is what came of one round.
type result struct {
	command, fault, outcome string
	// waited is how long the same command, run again, was held up by what the first had left.
	waited time.Duration
}

// tooLate is the outcome of a fault that found its command ended. It does not count.
const tooLate = "too late"

type tally struct {
	counts      map[string]int
	longestWait time.Duration
}

func (t *tally) add(r result) {
	t.longestWait = max(t.longestWait, r.waited)
	t.counts[r.outcome]++
	if r.outcome != tooLate {
		t.counts[r.command]++
		t.counts[r.fault]++
	}
}

func TestFaults(t *testing.T) {
	cluster, err := testbed.Connect()
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	tally := tally{counts: map[string]int{}}
	t.Cleanup(func() {
		t.Logf("survived: %v; the longest wait: %v", tally.counts, tally.longestWait.Round(time.Second))
	})
	teams := min(8, (*count+5)/6)
	var all sync.WaitGroup
	for n := range teams {
		all.Go(func() {
			t.Run(fmt.Sprint("team", n), func(t *testing.T) {
				team := newTeam(t, cluster, rand.New(rand.NewPCG(*seed, uint64(n))))
				for round, struck := 0, 0; n+struck*teams < *count; round++ {
					if round > 3**count {
						t.Fatal("the commands keep ending before their faults")
					}
					r := team.round(round)
					if r.outcome != tooLate {
						struck++
					}
					mu.Lock()
					tally.add(r)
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

// next returns the nth command of the team's cycle, and about how long it takes.
func (t *team) next(n int) (name string, args []string, window time.Duration) {
	switch n % 6 {
	case 0:
		t.previous.revision = t.epinio("app", "show", "site", "-o", "jsonpath={.revision}")
		t.previous.text = t.serving
		t.serving = fmt.Sprint("round ", n)
		t.must(t.Write("site/index.html", t.serving))
		return "push", []string{"push", "-p", "site"}, 6 * time.Second
	case 1:
		t.serving = t.previous.text
		return "rollback", []string{"app", "rollback", "site", t.previous.revision}, 2 * time.Second
	case 2:
		return "service update", []string{
			"service", "update", "store", "--wait", "--set", fmt.Sprintf("memory=%dMi", 100+n),
		}, 3 * time.Second
	case 3:
		return "service delete", []string{"service", "delete", "store", "--keep-data"}, time.Second
	case 4:
		return "service create", []string{"service", "create", "valkey", "store", "--wait"}, 2 * time.Second
	default:
		t.must(t.Write("fresh/index.html", "fresh"))
		return "first push", []string{"push", "-p", "fresh"}, 10 * time.Second
	}
}

// round strikes the next command once, runs it again, and checks the namespace.
func (t *team) round(n int) result {
	before := t.serving
	name, args, window := t.next(n)
	// Half of the pushes get one of the faults that can strike nothing else.
	forPushes := args[0] == "push" && t.random.IntN(2) == 0
	possible := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.onlyPushes != forPushes })
	chosen, moment := possible[t.random.IntN(len(possible))], time.Duration(t.random.Int64N(int64(window)))
	t.afterwards = func() {}
	r := result{command: name, fault: chosen.name, outcome: t.strike(args, chosen, moment)}
	t.must(t.Serves("site", testbed.HangLimit, before, t.serving))

	r.waited = t.again(args)
	if r.waited > 30*time.Second {
		t.t.Fatalf("%s was held up for %v", name, r.waited)
	}
	t.must(t.Serves("site", testbed.HangLimit, t.serving))
	t.wantVariable("KEPT", "yes")
	t.afterwards()
	if name != "service delete" {
		if got := t.valkey("get row"); got != "kept" {
			t.t.Fatalf("the stored row is now %q", got)
		}
	}
	if name == "first push" {
		t.must(t.Serves("fresh", testbed.HangLimit, "fresh"))
		t.epinio("app", "delete", "fresh")
	}
	t.must(testbed.Retry(testbed.HangLimit, 500*time.Millisecond, t.findOrphans))
	return r
}

// again runs a command that must succeed, and returns how long it waited for the lock.
func (t *team) again(args []string) (waited time.Duration) {
	command := t.Command(t.t.Context(), "kubectl", slices.Concat([]string{"epinio"}, args, []string{"--timeout=3m"})...)
	pipe, err := command.StdoutPipe()
	command.Stderr = command.Stdout
	t.must(errors.Join(err, command.Start()))
	var output []string
	var since time.Time
	for lines := bufio.NewScanner(pipe); lines.Scan(); output = append(output, lines.Text()) {
		if strings.Contains(lines.Text(), "which is held by") {
			since = time.Now()
		} else if !since.IsZero() && waited == 0 {
			waited = time.Since(since)
		}
	}
	if err := command.Wait(); err != nil {
		t.t.Fatalf("%s, run again: %v\n%s", strings.Join(args, " "), err, strings.Join(output, "\n"))
	}
	return waited
}

func (t *team) strike(args []string, chosen fault, moment time.Duration) (outcome string) {
	ctx, cancel := context.WithTimeout(t.t.Context(), 4*time.Minute)
	defer cancel()
	var output strings.Builder
	command := t.Command(ctx, "kubectl",
		slices.Concat([]string{"epinio"}, args, []string{"--kubeconfig", t.proxied, "--timeout=3m"})...)
	command.Stdout, command.Stderr = &output, &output
	t.must(command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			t.t.Fatalf("%s failed with no fault: %v\n%s", strings.Join(args, " "), err, &output)
		}
		return tooLate
	case <-time.After(moment):
	}
	chosen.strike(t, command.Process)
	err := <-ended
	t.proxy.ExpireWatches.Store(false)
	t.proxy.NoWebSockets.Store(false)
	t.t.Logf("%s, %s after %v: %v", strings.Join(args, " "), chosen.name, moment.Round(time.Millisecond), err)
	if exit, failed := errors.AsType[*exec.ExitError](err); ctx.Err() != nil ||
		failed && exit.ExitCode() == 8 || strings.Contains(output.String(), "goroutine ") {
		t.t.Fatalf("the command hung or crashed:\n%s", &output)
	} else if failed {
		return "ended the command"
	}
	return "did not end the command"
}

func (t *team) findOrphans() error {
	output, err := t.Run(t.t.Context(), "kubectl", "get", "leases,jobs,secrets", "-o",
		`jsonpath={range .items[*]}{.kind} {.metadata.name} {.status.active} `+
			`{.metadata.labels.status} {.metadata.labels.epinio\.io/outcome}{"\n"}{end}`)
	if orphan := regexp.MustCompile(`Lease .*|Job \S+ 1.*|.*(pending|uninstalling|unverified).*`).
		FindString(output); orphan != "" || strings.Count(output, "Job ") > 1 {
		return fmt.Errorf("something was left behind: %s\n%s", orphan, output)
	}
	return err
}
