package epinio_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

func TestAPushBuildsOnlyWhenItsInputsChange(t *testing.T) {
	inMemory(t, func(w *world) {
		options := shop(t, "one")
		first := w.ok(w.Apps().Push(w.ctx, options))
		w.took(first, "create-app build-image deploy")
		w.equal(first.URLs, "[http://shop-team.localhost]")
		w.equal(w.serving("shop").Image, first.Image)

		same := w.ok(w.Apps().Push(w.ctx, options))
		w.took(same, "")
		w.equal([]any{same.Effect, same.Changed}, "[unchanged false]")
		w.took(w.push("one"), "amend") // from a colleague's folder

		edited := w.push("two")
		w.took(edited, "build-image deploy")
		if edited.Image == first.Image || w.serving("shop").Image != edited.Image {
			t.Errorf("after an edit, %s serves in place of %s", w.serving("shop").Image, edited.Image)
		}
		w.took(w.push("two", "configuration: {memory: 256Mi}"), "deploy")

		options.ClearCache = true
		w.took(w.ok(w.Apps().Push(w.ctx, options)), "build-image deploy")
	})
}

func TestAnUnhealthyAppIsBuiltAgain(t *testing.T) {
	inMemory(t, func(w *world) {
		image := w.push("one").Image
		w.cluster.Remove(memcluster.Get[*appsv1.Deployment](w.cluster, w.Namespace(), "shop"))
		w.took(w.push("one"), "build-image deploy")
		w.equal(w.serving("shop").Image, image)
	})
}

func TestAFailedChangeLeavesThePreviousVersionServing(t *testing.T) {
	inMemory(t, func(w *world) {
		image := w.push("one").Image
		w.fails(7, "crashing, as told", errorOf(w.set(memcluster.CrashVariable, "yes")))

		soon, cancel := context.WithTimeout(w.ctx, 30*time.Second)
		defer cancel()
		hang := map[string]string{memcluster.HangVariable: "yes"}
		w.fails(8, "The change was undone", errorOf(w.Apps().SetVariables(soon, "shop", hang, epinio.UpdateOptions{})))
		w.said("nothing answers on port 8080")

		broken := epinio.PushOptions{Name: "shop", Dir: folder(t, memcluster.BrokenFile, "")}
		w.fails(6, "the source is broken", errorOf(w.Apps().Push(w.ctx, broken)))
		w.equal(w.serving("shop"), fmt.Sprintf("{%s map[PORT:8080]}", image))

		history, err := w.Apps().History(w.ctx, "shop")
		w.check(err)
		var lines []string
		for _, revision := range history {
			lines = append(lines, revision.Action+": "+revision.Outcome)
		}
		w.equal(lines, "[push: saved push: deployed env set: failed undo: deployed env set: failed undo: deployed]")
		app, err := w.Apps().Show(w.ctx, "shop")
		w.check(err)
		w.equal([]any{app.State, app.StatusMessage}, "[running the last build failed]")
	})
}

func TestAFailedFirstVersionStaysForItsLogs(t *testing.T) {
	inMemory(t, func(w *world) {
		crashing := shop(t, "one", "configuration: {release: migrate, environment: {CRASH: yes}}")
		w.fails(7, "crashed at start", errorOf(w.Apps().Push(w.ctx, crashing)))
		w.equal(w.logs(epinio.LogOptions{}), "[crashing, as told]")
		// Its release command may have been the cause, so that runs again.
		w.took(w.ok(w.Apps().UnsetVariables(w.ctx, "shop", []string{"CRASH"}, epinio.UpdateOptions{})),
			"run-release-command deploy")
	})
}

func (w *world) logs(options epinio.LogOptions) []string {
	var lines []string
	w.check(w.Apps().Logs(w.ctx, "shop", options, func(line epinio.LogLine) { lines = append(lines, line.Text) }))
	return lines
}

func TestTheReleaseCommandRunsOnceForEachImage(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "configuration: {release: migrate}")
		w.said("-- migrate")
		w.ok(w.Apps().Restage(w.ctx, "shop", epinio.RestageOptions{})) // which gives the same image
		if slices.ContainsFunc(w.events, func(e epinio.Event) bool { return strings.Contains(e.Text, "migrate") }) {
			t.Error("it ran again for the same image")
		}
		image := w.serving("shop").Image
		w.fails(7, "the release command failed",
			errorOf(w.Apps().Push(w.ctx, shop(t, "two", "configuration: {release: 'false'}"))))
		w.equal(w.serving("shop").Image, image)
		w.equal(len(memcluster.List[*batchv1.Job](w.cluster, w.Namespace())), "1") // the build's
	})
}

func TestRollbackBringsBackImageAndVariables(t *testing.T) {
	inMemory(t, func(w *world) {
		first := w.push("one", "configuration: {environment: {A: old}}")
		w.fails(3, "no earlier version", errorOf(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{})))
		w.push("two", "configuration: {environment: {A: new}, release: migrate}")
		w.took(w.ok(w.Apps().Rollback(w.ctx, "shop", epinio.RollbackOptions{})), "deploy")
		w.equal(w.serving("shop"), fmt.Sprintf("{%s map[A:old PORT:8080]}", first.Image))

		w.fails(5, "newer than the version that runs", errorOf(w.Apps().Restage(w.ctx, "shop", epinio.RestageOptions{})))
		w.cluster.Remove(memcluster.Get[*corev1.PersistentVolumeClaim](w.cluster, w.Namespace(), "epinio-source-shop"))
		w.fails(3, "is not stored", errorOf(w.Apps().Restage(w.ctx, "shop", epinio.RestageOptions{})))
	})
}

func TestASavedChangeWaitsForARestart(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		saved := w.ok(
			w.Apps().SetVariables(w.ctx, "shop", map[string]string{"BP_A": "1"}, epinio.UpdateOptions{NoRestart: true}))
		w.said("are for the build")
		w.equal([]any{saved.Effect, saved.Waiting, w.serving("shop").Variables}, "[saved true map[PORT:8080]]")
		w.ok(w.Apps().Restart(w.ctx, "shop"))
		w.equal(w.serving("shop").Variables, "map[BP_A:1 PORT:8080]")
	})
}

func TestOldRevisionsAndWhatOnlyTheyNeedArePruned(t *testing.T) {
	inMemory(t, func(w *world) {
		w.setting("registry", "") // so the built-in one is started
		var images []string
		for i := range 6 {
			images = append(images, w.push(strconv.Itoa(i)).Image)
		}
		w.said("one is started in this namespace")
		for i := range 8 {
			w.ok(w.set("N", strconv.Itoa(i)))
		}
		w.equal(w.revisions(), "[3 4 5 6 10 11 12 13 14 15]")
		secrets := slices.DeleteFunc(namesOf[*corev1.Secret](w), func(name string) bool {
			return !strings.HasPrefix(name, "shop-env")
		})
		w.equal(len(secrets), "1")
		w.equal([]bool{w.cluster.CanPull(images[0]), w.cluster.CanPull(images[1])}, "[false true]")

		w.ok(w.Apps().Prune(w.ctx, "shop", epinio.PruneOptions{Keep: 2}))
		w.equal(w.revisions(), "[6 10 11 12 13 14 15]")
		w.equal([]bool{w.cluster.CanPull(images[3]), w.cluster.CanPull(images[4])}, "[false true]")
	})
}

func TestGarbageCollectionGivesWayToAClientAtWork(t *testing.T) {
	inMemory(t, func(w *world) {
		w.setting("registry", "") // so the built-in one is started
		w.push("one")
		other, err := kube.Connect(w.cluster.Client(memcluster.Developer), nil)
		w.check(err)
		_, lock, err := other.Lock(w.ctx, registry.LockRequest("a colleague"), nil)
		w.check(err)
		defer lock.Release(w.ctx)
		w.fails(5, "no space can be freed now", errorOf(w.Apps().Prune(w.ctx, "shop", epinio.PruneOptions{})))
		w.check(lock.Lost())
	})
}

func (w *world) revisions() []int {
	history, err := w.Apps().History(w.ctx, "shop")
	w.check(err)
	var numbers []int
	for _, revision := range history {
		numbers = append(numbers, revision.Revision)
	}
	return numbers
}

func TestDeleteLeavesNothingOfTheApp(t *testing.T) {
	inMemory(t, func(w *world) {
		image := w.push("one", "configuration: {environment: {TOKEN: hidden}}").Image
		planned := w.ok(w.DryRun().Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{}))
		if diff := planned.Preview.Diff; !strings.Contains(diff, "-kind: Deployment") || strings.Contains(diff, "aGlkZGVu") {
			t.Errorf("the dry run shows:\n%s", diff)
		}
		w.took(w.ok(w.Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{Images: true})),
			"delete-images delete-source uninstall await-removal")
		w.equal(slices.Concat(namesOf[*corev1.Secret](w), namesOf[*corev1.Pod](w), namesOf[*batchv1.Job](w),
			namesOf[*corev1.PersistentVolumeClaim](w), namesOf[*coordinationv1.Lease](w), namesOf[*corev1.Service](w)), "[]")
		w.equal(w.cluster.Registry.Has(image), "false")
		w.fails(3, "there is no app", errorOf(w.Apps().Delete(w.ctx, "shop", epinio.DeleteAppOptions{})))
	})
}

func TestRebaseTakesOnlyANewerRunImage(t *testing.T) {
	inMemory(t, func(w *world) {
		old := w.push("one", "configuration: {release: migrate}").Image
		w.took(w.ok(w.Apps().Rebase(w.ctx, "shop", epinio.RebaseOptions{})), "")
		w.cluster.Registry.PatchRunImage("patched")
		items, err := w.Inventory(w.ctx)
		w.check(err)
		w.equal([]any{items[0].Buildpacks, *items[0].NewerBase}, "[[test/static@1] true]")
		rebased := w.ok(w.Apps().Rebase(w.ctx, "shop", epinio.RebaseOptions{}))
		w.took(rebased, "rebase-image deploy")
		w.equal([]bool{rebased.Image == old, w.serving("shop").Image == rebased.Image}, "[false true]")
	})
}

func TestBadInputIsRefusedBeforeAnyWrite(t *testing.T) {
	for name, c := range map[string]struct {
		manifest string
		code     int
		text     string
	}{
		"a taken route":           {"configuration: {routes: [other-team.localhost]}", 5, "taken by the app other"},
		"a missing configuration": {"configuration: {configurations: [absent]}", 3, "there is no configuration"},
		"an unknown chart value":  {"configuration: {settings: {nonsense: 1}}", 2, "nonsense"},
		"an unknown service":      {"services: {db: {catalog: absent}}", 3, "there is no catalog entry"},
		"too little memory":       {"configuration: {memory: 512}", 2, "at least 8Mi"},
		"a missing pull Secret":   {"staging: {registry_secret: absent}", 3, "is not in namespace"},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.ok(w.Apps().Push(w.ctx, epinio.PushOptions{Name: "other", Image: memcluster.PlainImage}))
				process := w.cluster.Client(memcluster.Developer)
				w.fails(c.code, c.text, errorOf(w.connect(process).Apps().Push(w.ctx, shop(t, "one", c.manifest))))
				w.equal(process.Writes(), "[]")
			})
		})
	}
}

func TestChangesAtOnceTakeTurnsAndNoneIsLost(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		var group errgroup.Group
		for _, variable := range []string{"A", "B", "C"} {
			group.Go(func() error { return errorOf(w.set(variable, "1")) })
		}
		w.check(group.Wait())
		w.said("Waiting for app shop, which is held by dev")
		w.equal(w.serving("shop").Variables, "map[A:1 B:1 C:1 PORT:8080]")
	})
}

func TestADryRunWaitsForARolloutAndALookDoesNot(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Apps().Push(w.ctx, epinio.PushOptions{Name: "shop", Image: memcluster.PlainImage}))
		slow := w.cluster.Client(memcluster.Developer)
		applied, proceed := make(chan struct{}), make(chan struct{})
		slow.Intercept = func(write memcluster.Write, send func()) error {
			send()
			if write.Resource == "deployments" {
				close(applied)
				<-proceed
			}
			return nil
		}
		var group errgroup.Group
		group.Go(func() error { return errorOf(w.connect(slow).Apps().Scale(w.ctx, "shop", epinio.Web, 2)) })
		<-applied

		began := time.Now()
		diff, err := w.Apps().Diff(w.ctx, epinio.DiffOptions{Name: "shop"})
		w.check(err)
		w.took(w.ok(w.Apps().Rebase(w.ctx, "shop", epinio.RebaseOptions{SkipUnbuilt: true})), "")
		w.equal([]any{diff, time.Since(began)}, "[ 0s]")

		time.AfterFunc(time.Minute, func() { close(proceed) })
		w.took(w.ok(w.DryRun().Apps().Scale(w.ctx, "shop", epinio.Web, 2)), "")
		w.said("Waiting for app shop, which is held by dev")
		w.check(group.Wait())
	})
}

func TestAClientThatHasLostItsLockWritesNothing(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		asleep := w.cluster.Client(memcluster.Developer)
		awake := make(chan struct{})
		asleep.Intercept = func(write memcluster.Write, send func()) error {
			if write.Verb == "patch" && write.Resource == "leases" || write.Verb == "deletecollection" {
				<-awake
			}
			send()
			return nil
		}
		pushed := make(chan error)
		go func() { pushed <- errorOf(w.connect(asleep).Apps().Push(w.ctx, shop(t, "asleep"))) }()
		time.Sleep(time.Second)
		w.ok(w.set("BY", "colleague"))
		serving := w.serving("shop")
		close(awake)
		w.fails(5, "lost the lock on app shop", <-pushed)
		w.equal(w.serving("shop"), fmt.Sprint(serving))
	})
}

func TestPromoteAndImportRunTheSameImageElsewhere(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Configurations().Create(w.ctx, "mail", map[string][]byte{"HOST": []byte("smtp")}))
		w.push("one", "configuration: {environment: {STAGE: test}, configurations: [mail]}")
		_, digest, _ := strings.Cut(w.serving("shop").Image, "@")
		w.cluster.AddNamespace("production")
		w.cluster.AddNamespace("copy")

		promoted := w.ok(w.Apps().Promote(w.ctx, "shop", w.InNamespace("production")))
		w.took(promoted, "create-app copy-image deploy")
		w.took(w.ok(w.Apps().Promote(w.ctx, "shop", w.InNamespace("production"))), "")
		w.equal(w.cluster.Serving("production", "shop"), "[{"+promoted.Image+" map[PORT:8080]}]")

		out := t.TempDir()
		_, err := w.Apps().Export(w.ctx, "shop", epinio.ExportOptions{Folder: out, Format: "manifests", IncludeSecrets: true})
		w.check(err)
		elsewhere := w.InNamespace("copy")
		const steps = "write-configuration create-app copy-image deploy"
		w.took(w.ok(elsewhere.DryRun().Apps().Import(w.ctx, out, "", epinio.AppOptions{})), steps)
		imported := w.ok(elsewhere.Apps().Import(w.ctx, out, "", epinio.AppOptions{}))
		w.took(imported, steps)
		w.equal(w.cluster.Serving("copy", "shop")[0].Variables, "map[HOST:smtp MAIL_HOST:smtp PORT:8080 STAGE:test]")
		w.equal([]bool{strings.HasSuffix(promoted.Image, digest), strings.HasSuffix(imported.Image, digest)}, "[true true]")
	})
}

func TestLookingAtARunningApp(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "configuration: {environment: {API_TOKEN: hidden, GREETING: hello}}")
		w.equal(w.logs(epinio.LogOptions{}), "[listening]")
		w.equal(w.logs(epinio.LogOptions{Build: true}), "[===> ANALYZING ===> RECEIVING ===> BUILDING]")

		masked, maskedErr := w.Apps().Variables(w.ctx, "shop")
		shown, shownErr := w.ShowSecrets().Apps().Variables(w.ctx, "shop")
		one, oneErr := w.Apps().Variable(w.ctx, "shop", "API_TOKEN")
		w.check(errors.Join(maskedErr, shownErr, oneErr))
		w.equal([]any{masked[0].Value == "hidden", masked[1].Value, shown[0].Value, one.Value}, "[false hello hidden hidden]")

		var output strings.Builder
		streams := epinio.Streams{Stdout: &output}
		w.check(w.Apps().Run(w.ctx, "shop", epinio.RunOptions{Command: []string{"seed"}, Streams: streams}))
		w.check(w.Apps().Exec(w.ctx, "shop", epinio.ExecOptions{Command: []string{"look"}, Streams: streams}))
		w.equal(output.String(), "/cnb/lifecycle/launcher -- seed\n/cnb/lifecycle/launcher -- look\n")
		w.fails(1, "exited with code 1", w.Apps().Run(w.ctx, "shop", epinio.RunOptions{Command: []string{"false"}}))

		dir := t.TempDir()
		described, err := w.Apps().Manifest(w.ctx, "shop", dir)
		w.check(cmp.Or(err, os.WriteFile(filepath.Join(dir, "epinio.yml"), []byte(described.Text), 0o600)))
		diff, err := w.Apps().Diff(w.ctx, epinio.DiffOptions{Dir: dir})
		w.check(err)
		w.equal(diff, "")
	})
}

// A watch needs the file system's own events, which virtual time cannot wait for. So this one test runs on real time.
func TestWatchPushesEachSave(t *testing.T) {
	t.Parallel()
	w := &world{T: t, ctx: t.Context(), cluster: memcluster.New()}
	w.Client = w.connect(w.cluster.Client(memcluster.Developer))
	options := shop(t, "one")
	ctx, stop := context.WithTimeout(w.ctx, 5*time.Minute)
	defer stop()
	var images []string
	w.check(w.Apps().Watch(ctx, options, epinio.WatchOptions{Pushed: func(result epinio.Result, err error) {
		w.check(err)
		images = append(images, result.Image)
		if len(images) == 2 {
			stop()
		}
		w.check(os.WriteFile(filepath.Join(options.Dir, "index.html"), []byte("two"), 0o644))
	}}))
	w.equal([]any{len(slices.Compact(images)), w.serving("shop").Image == images[1]}, "[2 true]")
	w.equal(len(namesOf[*batchv1.Job](w)), "1") // the standby has gone with the watch
}
