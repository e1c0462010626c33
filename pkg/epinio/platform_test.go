package epinio_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/platform"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

func (w *world) platform(user string) *platform.Platform {
	cluster, err := kube.Connect(w.cluster.Client(user), nil)
	w.check(err)
	return platform.Of(cluster, nil)
}

func (w *world) installPlatform() {
	_, err := w.platform(memcluster.Admin).Apply(w.ctx, settings.Edit{}, false)
	w.check(err)
}

// publishOffer puts a service's entry into the namespace as kubectl would, so that it may have any field.
func (w *world) publishOffer(name, spec string) {
	w.installPlatform()
	const start = "apiVersion: application.epinio.io/v1\nkind: Service\nmetadata: {name: %s, namespace: %s}\n%s"
	objects, err := kubeobj.Parse(fmt.Sprintf(start, name, w.Namespace(), spec))
	w.check(err)
	w.cluster.Put(objects[0])
}

func TestThePlatformIsInstalledChangedAndRemoved(t *testing.T) {
	inMemory(t, func(w *world) {
		apply := func(edit settings.Edit) bool {
			changed, err := w.platform(memcluster.Admin).Apply(w.ctx, edit, false)
			w.check(err)
			return changed
		}
		domain := settings.Edit{Set: map[string]string{"domain": "apps.test"}}
		w.fails(4, "only a cluster admin", errorOf(w.platform(memcluster.Developer).Apply(w.ctx, domain, false)))
		w.fails(3, "is not installed", errorOf(w.platform(memcluster.Admin).Apply(w.ctx, domain, true)))
		w.equal([]bool{apply(domain), apply(domain)}, "[true false]")

		offer, err := w.ServiceOffers().Get(w.ctx, "valkey")
		w.check(err)
		w.equal([]any{offer.Namespace, w.push("one").URLs}, "[epinio [http://shop-team.apps.test]]")

		w.equal(apply(settings.Edit{Unset: []string{"domain"}}), "true")
		w.equal(w.ok(w.Apps().Upgrade(w.ctx, "shop")).URLs, "[http://shop-team.localhost]")

		w.check(w.platform(memcluster.Admin).Uninstall(w.ctx))
		w.equal([]int{
			len(memcluster.List[*corev1.Namespace](w.cluster, "")), len(w.cluster.Serving(w.Namespace(), "shop")),
		}, "[1 1]")
		w.fails(3, "is not installed", w.platform(memcluster.Admin).Uninstall(w.ctx))
	})
}

func TestAnEntryThatOpsPublishedOutlivesThePlatform(t *testing.T) {
	inMemory(t, func(w *world) {
		w.publishOffer("own", "spec: {chart: 'builtin:valkey'}")
		w.check(w.platform(memcluster.Admin).Uninstall(w.ctx))
		_, err := w.ServiceOffers().Get(w.ctx, "own")
		w.check(err)
		w.check(w.ServiceOffers().Delete(w.ctx, "own"))
		w.fails(3, "there is no catalog entry", errorOf(w.ServiceOffers().Get(w.ctx, "own")))
	})
}

func TestThePlatformRendersWithTheSettingsThatAreInstalled(t *testing.T) {
	inMemory(t, func(w *world) {
		installed := w.platform(memcluster.Admin)
		w.check(errorOf(installed.Apply(w.ctx, settings.Edit{Set: map[string]string{"domain": "apps.test"}}, false)))
		w.equal(installed.Settings(w.ctx), "[domain=apps.test]")

		admin, err := kube.Connect(w.cluster.Client(memcluster.Admin), nil)
		w.check(err)
		for cluster, want := range map[*kube.Cluster]string{admin: "[true false]", nil: "[false true]"} {
			text, err := platform.Render(w.ctx, cluster, settings.Edit{}, nil)
			w.check(err)
			w.equal([]bool{strings.Contains(text, "apps.test"), strings.Contains(text, "follows, as a comment")}, want)
		}
	})
}

func TestADefaultEntryThatOpsEditedSurvivesAnUpgrade(t *testing.T) {
	inMemory(t, func(w *world) {
		w.installPlatform()
		edited := func() []string {
			names, err := w.platform(memcluster.Admin).Edited(w.ctx)
			w.check(err)
			return names
		}
		w.equal(edited(), "[]")

		// The cluster in memory keeps no managed fields, so the edit brings its own.
		admin, err := kube.Connect(w.cluster.Client(memcluster.Admin), nil)
		w.check(err)
		offers := schema.GroupVersionResource{Group: "application.epinio.io", Version: "v1", Resource: "services"}
		const edit = `{"spec": {"description": "ours"},
			"metadata": {"managedFields": [{"manager": "kubectl-edit", "operation": "Update"}]}}`
		w.check(errorOf(admin.Dynamic.Resource(offers).Namespace(epinio.PlatformNamespace).
			Patch(w.ctx, "valkey", types.MergePatchType, []byte(edit), metav1.PatchOptions{})))
		w.equal(edited(), "[Service valkey]")

		domain := settings.Edit{Set: map[string]string{"domain": "apps.test"}}
		w.check(errorOf(w.platform(memcluster.Admin).Apply(w.ctx, domain, true)))
		offer, err := w.ServiceOffers().Get(w.ctx, "valkey")
		w.check(err)
		w.equal(offer.Spec.Description, "ours")
	})
}
