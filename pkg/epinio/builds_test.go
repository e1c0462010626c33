package epinio_test

import (
	"testing"
	"time"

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
