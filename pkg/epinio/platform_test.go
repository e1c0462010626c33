package epinio_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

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
