package epinio_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// TestAKillAtEveryWrite leaves nothing to chance: each command is killed at each of its writes in turn.
// The same command must then do just what its dry run says.
func TestAKillAtEveryWrite(t *testing.T) {
	t.Parallel()
	commands := commandsByName(t)
	for _, story := range [][]string{
		{"push with a service"},
		{"push one", "push with a release command"},
		{"push one", "push two", "app rollback 2"},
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
				last := commands[story[len(story)-1]]
				afterEachKill(w, last, func(cluster *memcluster.Cluster) error { return rehearseAndRun(cluster, last) })
			})
		})
	}
}

func TestAKilledGarbageCollectionDoesNotBlockTheNext(t *testing.T) {
	commands := commandsByName(t)
	for _, name := range []string{"app prune", "app delete"} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.setting("registry", "") // so the built-in one is started
				w.push("one")
				afterEachKill(w, commands[name], func(cluster *memcluster.Cluster) error {
					err := rehearseAndRun(cluster, commands[name])
					if left := memcluster.List[*coordinationv1.Lease](cluster, w.Namespace()); err == nil && len(left) > 0 {
						return fmt.Errorf("the Lease %s is left", left[0].Name)
					}
					return err
				})
			})
		})
	}
}

// The record of a killed unbinding says that it is done, while the pods may still have the binding.
func TestAKilledUnbindingIsNotTakenForDone(t *testing.T) {
	commands := commandsByName(t)
	withService := []string{"push with a service"}
	withConfiguration := []string{"push an image", "configuration create", "configuration bind"}
	for _, c := range []struct {
		story                []string
		killed, next, secret string
	}{
		{withService, "service unbind", "service unbind", "svc-db"},
		{withService, "service unbind", "service delete --unbind", "svc-db"},
		{withService, "service delete --unbind", "service delete --unbind", "svc-db"},
		{withConfiguration, "configuration unbind", "configuration unbind", "mail"},
		{withConfiguration, "configuration unbind", "configuration delete --unbind", "mail"},
	} {
		t.Run(c.killed+", "+c.next, func(t *testing.T) {
			inMemory(t, func(w *world) {
				for _, name := range c.story {
					w.check(attempt(w.cluster, commands[name], false, nil, 0).err)
				}
				w.equal(look(w.cluster).needsSecret(c.secret), "true")
				afterEachKill(w, commands[c.killed], func(cluster *memcluster.Cluster) error {
					if err := rehearseAndRun(cluster, commands[c.next]); err != nil && epinio.ExitCode(err) != 3 {
						return err
					}
					if look(cluster).needsSecret(c.secret) {
						return fmt.Errorf("after %s, the app is still bound", c.next)
					}
					return nil
				})
			})
		})
	}
}

// A dry run cannot see the objects that a repair will write, so the plan must not rest on them.
func TestADryRunForeseesTheRepairOfAService(t *testing.T) {
	commands := commandsByName(t)
	inMemory(t, func(w *world) {
		w.check(attempt(w.cluster, commands["service create"], false, nil, 0).err)
		update := commands["service update --wait"]
		w.check(attempt(w.cluster, update, false, nil, 0).err)
		for at, struck := 0, true; struck; at++ {
			cluster := w.cluster.Clone()
			killed := attempt(cluster, commands["service delete --keep-data"], false, &failures[0], at)
			struck = killed.struck != ""
			dry, actual := attempt(cluster, update, true, nil, 0), attempt(cluster, update, false, nil, 0)
			if err := checkDryRun(dry, actual); err != nil {
				w.Fatalf("a deletion%s: %v\n%v\n%v", killed.struck, err, dry.result.Steps, actual.result.Steps)
			}
		}
	})
}

// A pushed image cannot be rebased, and the one before it need not be. So "nothing to do" rests on the repair.
func TestARebaseWithNothingToDoMakesTheRepairThatItReports(t *testing.T) {
	commands := commandsByName(t)
	inMemory(t, func(w *world) {
		w.push("one")
		afterEachKill(w, commands["push an image"], func(cluster *memcluster.Cluster) error {
			rebase := commands["app rebase"]
			dry := attempt(cluster, rebase, true, nil, 0)
			return checkDryRun(dry, attempt(cluster, rebase, false, nil, 0))
		})
	})
}

// TestADeletionAfterAKillLeavesNothing has the killed push drop a process and a route, which Helm then forgets.
func TestADeletionAfterAKillLeavesNothing(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "configuration: {processes: {worker: {}}, routes: [a.test]}")
		next := push("push", 1, shop(t, "one", "configuration: {routes: [b.test]}"))
		for at, struck := 0, true; struck; at++ {
			cluster := w.cluster.Clone()
			killed := attempt(cluster, next, false, &failures[0], at)
			struck = killed.struck != ""
			w.ok(w.connect(cluster.Client(memcluster.Developer)).Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{}))
			if left := memcluster.List[*networkingv1.Ingress](cluster, w.Namespace()); len(left) > 0 {
				w.Fatalf("a push%s, and then a deletion, leave the Ingress %s", killed.struck, left[0].Name)
			}
		}
	})
}

// The kill may come while Helm is writing or deleting the objects.
func TestAVersionThatHasServedOutlivesAKillAndAnotherCommand(t *testing.T) {
	for name, killed := range map[string]command{
		"push": push("push", 1, shop(t, "three", "configuration: {processes: {worker: {}}}")),
		"app delete": {run: func(ctx context.Context, c *epinio.Client) (epinio.Result, error) {
			return c.Apps().Delete(ctx, "shop", epinio.DeleteAppOptions{})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.push("one")
				image := w.push("two").Image
				start, finished := w.cluster, 0
				for at, struck := 0, true; struck; at++ {
					w.cluster = start.Clone()
					w.Client = w.connect(w.cluster.Client(memcluster.Developer))
					struck = attempt(w.cluster, killed, false, &failures[0], at).struck != ""
					served := cmp.Or(look(w.cluster).image(), image)
					result, err := w.set("A", "1")
					if name == "app delete" && epinio.ExitCode(err) == 3 { // it is gone
						continue
					}
					w.check(err)
					w.equal(w.serving("shop").Image, served)
					if step.Contains(result.Steps, step.Finish) {
						finished++
					}
				}
				if finished == 0 {
					w.Fatal("no kill has left a revision to finish")
				}
			})
		})
	}
}

func commandsByName(t *testing.T) map[string]command {
	commands := map[string]command{}
	for _, c := range modelCommands(t) {
		commands[c.name] = c
	}
	return commands
}

// afterEachKill kills a command at each of its writes in turn, each time in a copy of the cluster.
func afterEachKill(w *world, c command, next func(cluster *memcluster.Cluster) error) {
	for at := 0; ; at++ {
		cluster := w.cluster.Clone()
		killed := attempt(cluster, c, false, &failures[0], at)
		if killed.struck == "" {
			w.check(killed.err)
			return
		}
		if err := next(cluster); err != nil {
			w.Fatalf("%s%s: %v", c.name, killed.struck, err)
		}
	}
}

// rehearseAndRun returns the command's error, or what its dry run has got wrong.
func rehearseAndRun(cluster *memcluster.Cluster, c command) error {
	dry, actual := attempt(cluster, c, true, nil, 0), attempt(cluster, c, false, nil, 0)
	if err := checkDryRun(dry, actual); err != nil {
		return fmt.Errorf("%s: %w\n%v\n%v", c.name, err, dry.result.Steps, actual.result.Steps)
	}
	return actual.err
}
