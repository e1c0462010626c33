package epinio_test

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

func TestABuildBindingNeedsAType(t *testing.T) {
	inMemory(t, func(w *world) {
		push := shop(t, "one", "staging: {bindings: [npmrc]}")
		w.fails(3, "npmrc", errorOf(w.Apps().Push(w.ctx, push)))

		w.ok(w.Configurations().Create(w.ctx, "npmrc", map[string][]byte{".npmrc": []byte("fund=false")}))
		w.fails(2, "has no key named type", errorOf(w.Apps().Push(w.ctx, push)))

		typed := epinio.UpdateConfigurationOptions{Set: map[string][]byte{"type": []byte("npmrc")}}
		w.ok(w.Configurations().Update(w.ctx, "npmrc", typed))
		w.took(w.ok(w.Apps().Push(w.ctx, push)), "create-app build-image deploy")
	})
}

func TestABuildpackThatTheBuilderLacksIsRefused(t *testing.T) {
	inMemory(t, func(w *world) {
		const project = "[_]\nschema-version = '0.2'\n[[io.buildpacks.group]]\nid = 'example/cobol'\n"
		push := epinio.PushOptions{Name: "shop", Dir: folder(t, "index.html", "one", "project.toml", project)}
		w.fails(2, `names the buildpack "example/cobol"`, errorOf(w.Apps().Push(w.ctx, push)))
		w.equal(namesOf[*corev1.Secret](w), "[]")
	})
}

func TestAPushCanBeRepeatedAfterItsBuildPodIsEvicted(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one")
		before := w.serving("shop")
		time.AfterFunc(time.Second/2, func() {
			for _, pod := range memcluster.List[*corev1.Pod](w.cluster, w.Namespace()) {
				if pod.Labels[names.ComponentLabel] == string(names.Staging) && pod.Status.Phase == corev1.PodPending {
					w.cluster.Remove(pod)
				}
			}
		})
		w.fails(6, "was deleted or evicted", errorOf(w.Apps().Push(w.ctx, shop(t, "two"))))
		w.equal(w.serving("shop").Image, before.Image)
		w.took(w.push("two"), "build-image deploy")
	})
}

// warmJobs names those that wait for a build.
func (w *world) warmJobs() []string {
	var warm []string
	for _, job := range memcluster.List[*batchv1.Job](w.cluster, w.Namespace()) {
		if job.Annotations[names.StandbyAnnotation] != "" {
			warm = append(warm, job.Name)
		}
	}
	return warm
}

func TestAWarmBuildIsTakenOnlyIfItFits(t *testing.T) {
	const withBinding = "staging: {bindings: [npmrc]}"
	for name, c := range map[string]struct {
		between func(*world)
		isTaken bool
	}{
		"by the next push":        {func(*world) {}, true},
		"after a new variable":    {func(w *world) { w.ok(w.set("A", "1")) }, true},
		"not near its end":        {func(*world) { time.Sleep(10*time.Minute + time.Second) }, false},
		"not with other settings": {func(w *world) { w.setting("httpProxy", "http://proxy.test") }, false},
		"not with other values in a binding": {func(w *world) {
			set := epinio.UpdateConfigurationOptions{Set: map[string][]byte{"token": []byte("new")}}
			w.ok(w.Configurations().Update(w.ctx, "npmrc", set))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.ok(w.Configurations().Create(w.ctx, "npmrc", map[string][]byte{"type": []byte("npmrc")}))
				first := shop(t, "one", withBinding)
				first.KeepWarm = new(10 * time.Minute)
				w.ok(w.Apps().Push(w.ctx, first))
				w.said("The next build's pod waits for 10m")
				warm, before := w.warmJobs(), w.serving("shop")
				w.equal(len(warm), "1")

				c.between(w)
				w.took(w.push("two", withBinding), "build-image deploy")
				jobs := namesOf[*batchv1.Job](w)
				w.equal(len(jobs), "1")
				w.equal(jobs[0] == warm[0], fmt.Sprint(c.isTaken))
				w.equal(w.warmJobs(), "[]")
				w.equal(w.serving("shop").Image != before.Image, "true")
			})
		})
	}
}

func TestTheSettingKeepsOneBuildWarmWhateverAPushComesTo(t *testing.T) {
	inMemory(t, func(w *world) {
		w.setting("keepWarm", "5m")
		w.push("one")
		w.push("one")
		w.equal(len(w.warmJobs()), "1")

		broken := shop(t, "two")
		save(t, broken.Dir, memcluster.BrokenFile, "")
		w.fails(6, "the build failed", errorOf(w.Apps().Push(w.ctx, broken)))
		w.equal(len(w.warmJobs()), "1")

		cold := shop(t, "three")
		cold.KeepWarm = new(time.Duration(0))
		w.ok(w.Apps().Push(w.ctx, cold))
		w.ok(w.DryRun().Apps().Push(w.ctx, shop(t, "four")))
		w.equal(w.warmJobs(), "[]")
	})
}
