package epinio_test

import (
	"cmp"
	"context"
	"errors"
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
	sequences = flag.Int("sequences", 160, "how many the model test runs")
	ownSteps  = flag.Int("own-steps", 6, "how many steps of a sequence are its own, on average; 30 for all")
)

const (
	// The model test is split, so that several processors can share it. The split does not change with the machine.
	modelParts     = 4
	sequenceLength = 30
	// commandLimit is each command's --timeout.
	commandLimit = time.Minute
)

// TestModel drives the real write path through random sequences of commands, accidents, failures and kills.
//
// A sequence may start as the one before it did. It then goes on from a copy of the cluster as that one had it, so that
// each step of each sequence is checked, and none has to run twice.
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
	memory  memory
}

func (m model) explore(count int) tally {
	reached := tally{}
	var path []sequence // the last sequence, after each of its steps
	for range count {
		if shared := sequenceLength - m.drawOwnSteps(); shared <= 0 || path == nil {
			path = []sequence{m.start()}
		} else {
			path = path[:shared+1]
		}
		for len(path) <= sequenceLength {
			last := path[len(path)-1]
			next := sequence{last.cluster.Clone(), slices.Clone(last.story), last.memory.clone()}
			m.extend(&next, reached)
			path = append(path, next)
		}
		m.checkWayOut(path[sequenceLength])
	}
	return reached
}

// drawOwnSteps mostly gives a few, and now and then a whole new sequence.
func (m model) drawOwnSteps() int {
	if m.random.IntN(2*sequenceLength) < *ownSteps || *ownSteps >= sequenceLength {
		return sequenceLength
	}
	return 1 + m.random.IntN(*ownSteps)
}

// start returns a cluster that has some things of other people's, and in half of all cases no registry.
func (m model) start() sequence {
	s := sequence{cluster: memcluster.New()}
	s.cluster.AddNamespace("production")
	for _, object := range othersObjects() {
		s.cluster.Put(object)
	}
	if m.random.IntN(2) == 0 {
		setSetting(s.cluster, "registry", "")
		s.story = []string{"no registry is set"}
	}
	return s
}

// checkWayOut wants that whatever has happened, the app can still be stopped or deleted.
func (m model) checkWayOut(s sequence) {
	name := []string{"app stop", "app delete"}[m.random.IntN(2)]
	c := m.commands[slices.IndexFunc(m.commands, func(c command) bool { return c.name == name })]
	err := attempt(s.cluster.Clone(), c, false, nil, 0).err
	if err != nil && !strings.Contains(err.Error(), `there is no app "shop"`) {
		m.t.Fatalf("with -seed=%d:\n  %s\n%s is no way out: %v", *seed, strings.Join(s.story, "\n  "), name, err)
	}
}

// extend adds a command to a sequence, perhaps after an accident, and checks it.
func (m model) extend(s *sequence, reached tally) {
	if m.random.IntN(6) == 0 {
		accident := accidents[m.random.IntN(len(accidents))]
		accident.happen(s.cluster)
		s.cluster.Settle()
		s.story = append(s.story, accident.name)
	}
	before := look(s.cluster)
	s.memory.notice(before)
	next := m.draw(before)
	if next.name == "app rebase" && m.random.IntN(4) > 0 { // which otherwise seldom has anything to do
		runImagePatched.happen(s.cluster)
		s.story = append(s.story, runImagePatched.name)
	}
	dry := attempt(s.cluster, next, true, nil, 0)
	var fails *failure
	at := m.random.IntN(3 + 5*len(dry.result.Steps)) // about as many writes as there will be
	if m.random.IntN(5) < 2 {
		fails = &failures[m.random.IntN(len(failures))]
	}
	actual := attempt(s.cluster, next, false, fails, at)
	s.story = append(s.story, fmt.Sprintf("%s%s: exit code %d", next.name, actual.struck, epinio.ExitCode(actual.err)))
	reached.count(actual)
	if before.hasDev() {
		reached[besideDev]++
	}

	t := transition{command: next, dry: dry, outcome: actual, before: before, after: look(s.cluster), memory: s.memory}
	s.memory.learn(t)
	s.memory.notice(t.after) // before an accident can hide it
	t.memory.releases = s.memory.releases
	if err := cmp.Or(checkDryRun(dry, actual), t.check()); err != nil {
		_, advice := epinio.Explain(cmp.Or(actual.err, errors.New("")))
		m.t.Fatalf("with -seed=%d:\n  %s\n%v\ndry run: %v\n%v\nreal run: %v\n%s\n%v\nwrites: %v", *seed,
			strings.Join(s.story, "\n  "), err, dry.err, dry.result.Steps,
			actual.err, advice, actual.result.Steps, actual.writes)
	}
}

// draw prefers a push while there is no app, and seldom acts on a service that is not there, since most
// commands would only say so.
func (m model) draw(now snapshot) command {
	needsPush := !now.values.Deployed() && m.random.IntN(2) == 0
	needsUnbind := !now.spec().Bindings().IsEmpty() && m.random.IntN(10) == 0 // chance alone seldom gets there
	for {
		drawn := m.commands[m.random.IntN(len(m.commands))]
		if needsUnbind && !needsPush && !strings.HasSuffix(drawn.name, "--unbind") {
			continue
		}
		if now.database == nil && drawn.is("service") && !drawn.is("service create") && m.random.IntN(4) > 0 {
			continue
		}
		if m.random.IntN(3) < drawn.weight && (!needsPush || drawn.is("push")) {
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
	struck   string
	timedOut bool
}

// attempt runs a command in a process of its own. A failure, if there is one, strikes at the write of that number.
func attempt(cluster *memcluster.Cluster, c command, dryRun bool, fails *failure, at int) outcome {
	var o outcome
	ctx, interrupt := context.WithTimeout(context.Background(), commandLimit)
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
	o.timedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
	cluster.Settle()
	o.writes = process.Writes()
	return o
}

// A tally counts how often each kind of step was taken, and how often a command failed or died in it.
type tally map[string]int

const besideDev = "ran beside a dev"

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
	if t.Failed() || slices.ContainsFunc(parts, func(p tally) bool { return p == nil }) {
		return
	}
	if total[besideDev] == 0 {
		t.Errorf("no command %s", besideDev)
	}
	for _, kind := range []step.Kind{
		step.MarkVerified, step.Restore, step.MarkFailed, step.Deploy, step.Apply, step.Save, step.Amend, step.Uninstall,
		step.CreateApp, step.BuildImage, step.RebaseImage, step.CopyImage, step.RunRelease, step.DeleteSource,
		step.CreateService, step.AwaitService, step.SaveDataRecord, step.DeleteData, step.AwaitRemoval,
		step.WriteConfiguration, step.DeleteConfiguration, step.RefreshApp, step.UnbindApp,
		step.LimitTaskRuns, step.PruneImages,
		step.TakeBackup, step.RestoreData, step.ChangePassword,
	} {
		if total["took "+string(kind)] == 0 {
			t.Errorf("no sequence took the step %s", kind)
		}
	}
}
