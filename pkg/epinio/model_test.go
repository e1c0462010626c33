package epinio_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

var (
	seed      = flag.Uint64("seed", 1, "of the model test")
	sequences = flag.Int("sequences", 2000, "how many the model test runs")
)

const (
	// The model test is split, so that several processors can share it. The split does not change with the machine.
	modelParts      = 4
	longestSequence = 14
)

// TestModel drives the real write path through random sequences of commands, accidents, failures and kills.
//
// A sequence is an earlier one with one more command, so it goes on from a copy of the cluster that the earlier one
// has left. That way each command of each sequence is checked, and none has to run twice.
func TestModel(t *testing.T) {
	t.Parallel()
	commands := modelCommands(t)
	tallies := make([]tally, modelParts)
	t.Cleanup(func() { checkReach(t, tallies) })
	for part := range modelParts {
		t.Run(fmt.Sprint("part ", part), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				m := model{t: t, random: rand.New(rand.NewPCG(*seed, uint64(part))), commands: commands}
				tallies[part] = m.explore(*sequences / modelParts)
			})
		})
	}
}

type model struct {
	t        *testing.T
	random   *rand.Rand
	commands []command
}

// A sequence is what has been done, and the cluster after that.
type sequence struct {
	cluster *memcluster.Cluster
	story   []string
}

func (m model) explore(count int) tally {
	empty := memcluster.New()
	empty.AddNamespace("production")
	known := []sequence{{cluster: empty}}
	reached := tally{}
	for range count {
		// Recent sequences are the long ones, so they are preferred.
		earlier := known[len(known)-1-int(m.random.ExpFloat64()*4)%len(known)]
		if len(earlier.story) >= longestSequence {
			earlier = known[m.random.IntN(len(known))%8]
		}
		next := sequence{earlier.cluster.Clone(), slices.Clone(earlier.story)}
		if m.extend(&next, reached) {
			known = append(known, next)
		}
	}
	return reached
}

// extend adds a command to a sequence and checks it. It reports whether the cluster has changed.
func (m model) extend(s *sequence, reached tally) bool {
	if m.random.IntN(8) == 0 {
		accident := accidents[m.random.IntN(len(accidents))]
		accident.happen(s.cluster)
		s.cluster.Settle()
		s.story = append(s.story, accident.name)
	}
	next := m.draw()
	dry := attempt(s.cluster, next, true, nil, 0)

	var fails *failure
	at := m.random.IntN(2 + 4*len(dry.result.Steps)) // about as many writes as there will be
	if m.random.IntN(5) < 2 {
		fails = &failures[m.random.IntN(len(failures))]
	}
	actual := attempt(s.cluster, next, false, fails, at)
	s.story = append(s.story, fmt.Sprintf("%s%s: exit code %d", next.name, actual.struck, epinio.ExitCode(actual.err)))
	reached.count(actual)

	for _, invariant := range invariants {
		if err := invariant(dry, actual); err != nil {
			m.t.Fatalf("with -seed=%d:\n  %s\n%v\ndry run: %v\n%v\nreal run: %v\n%v\nwrites: %v", *seed,
				strings.Join(s.story, "\n  "), err, dry.err, dry.result.Steps, actual.err, actual.result.Steps, actual.writes)
		}
	}
	return len(actual.writes) > 0
}

func (m model) draw() command {
	for {
		if drawn := m.commands[m.random.IntN(len(m.commands))]; m.random.IntN(3) < drawn.weight {
			return drawn
		}
	}
}

// An outcome is what one run of a command came to.
type outcome struct {
	result epinio.Result
	err    error
	writes []memcluster.Write
	// struck says which failure has struck, if any.
	struck string
}

// attempt runs a command in a process of its own. A failure, if there is one, strikes at the write of that number.
func attempt(cluster *memcluster.Cluster, c command, dryRun bool, fails *failure, at int) outcome {
	var o outcome
	ctx, interrupt := context.WithTimeout(context.Background(), 40*time.Second)
	defer interrupt()
	process := cluster.Client(memcluster.Developer)
	var seen atomic.Int64
	process.Intercept = func(w memcluster.Write, send func()) error {
		isRenewal := w.Resource == "leases" && w.Verb == "patch" // which comes by the clock, and is no step
		if fails == nil || isRenewal || seen.Add(1) != int64(at+1) {
			send()
			return nil
		}
		o.struck = fmt.Sprintf(", %s %s", fails.name, w)
		return fails.strike(send, process, interrupt)
	}
	user, err := epinio.New(process, nil)
	if err != nil {
		return outcome{err: err}
	}
	if dryRun {
		user = user.DryRun()
	}
	o.result, o.err = c.run(ctx, user)
	cluster.Settle()
	o.writes = process.Writes()
	return o
}

// A tally counts how often each kind of step was taken, and how often a command failed or died in it.
type tally map[string]int

func (t tally) count(o outcome) {
	for i, s := range o.result.Steps {
		if o.struck != "" && o.err != nil && i == len(o.result.Steps)-1 {
			t["struck in "+string(s.Kind)]++
		} else {
			t["took "+string(s.Kind)]++
		}
	}
	t[fmt.Sprint("exit code ", epinio.ExitCode(o.err))]++
}

// checkReach keeps the model test from passing because it no longer gets anywhere.
func checkReach(t *testing.T, parts []tally) {
	total := tally{}
	for _, part := range parts {
		for what, count := range part {
			total[what] += count
		}
	}
	t.Logf("%d sequences: %v", *sequences, total)
	for _, kind := range []step.Kind{
		step.MarkVerified, step.Restore, step.MarkFailed, step.Deploy, step.Apply, step.Save, step.Amend, step.Uninstall,
		step.CreateApp, step.BuildImage, step.RebaseImage, step.CopyImage, step.RunRelease, step.DeleteSource,
		step.CreateService, step.AwaitService, step.SaveDataRecord, step.DeleteData, step.AwaitRemoval,
		step.WriteConfiguration, step.DeleteConfiguration, step.RefreshApp, step.UnbindApp,
	} {
		if total["took "+string(kind)] == 0 && !t.Failed() &&
			!slices.ContainsFunc(parts, func(p tally) bool { return p == nil }) {
			t.Errorf("no sequence took the step %s", kind)
		}
	}
}

// TestAKillAtEveryWrite leaves nothing to chance: each command is killed at each of its writes in turn.
// The same command must then do just what its dry run says.
func TestAKillAtEveryWrite(t *testing.T) {
	t.Parallel()
	commands := map[string]command{}
	for _, c := range modelCommands(t) {
		commands[c.name] = c
	}
	for _, story := range [][]string{
		{"push with a service"},
		{"push one", "push with a release command"},
		{"push one", "push two", "app rollback"},
		{"push one", "app restage --no-restart"},
		{"push one", "app promote"},
		{"push one", "app delete"},
		{"service create", "service update --wait"},
		{"push with a service", "service delete --unbind"},
		{"push an image", "configuration create", "configuration bind", "configuration update --set host"},
	} {
		t.Run(strings.Join(story, ", "), func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.cluster.AddNamespace("production")
				for _, name := range story[:len(story)-1] {
					w.check(attempt(w.cluster, commands[name], false, nil, 0).err)
				}
				killAtEveryWrite(w, commands[story[len(story)-1]])
			})
		})
	}
}

func killAtEveryWrite(w *world, c command) {
	for at := 0; ; at++ {
		cluster := w.cluster.Clone()
		killed := attempt(cluster, c, false, &failures[0], at)
		if killed.struck == "" {
			w.check(killed.err)
			return
		}
		dry, again := attempt(cluster, c, true, nil, 0), attempt(cluster, c, false, nil, 0)
		for _, invariant := range invariants {
			if err := cmp.Or(invariant(dry, again), again.err); err != nil {
				w.Fatalf("%s%s, and again: %v\n%v\n%v", c.name, killed.struck, err, dry.result.Steps, again.result.Steps)
			}
		}
	}
}
