package registry

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	server "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

func TestALocalRegistryIsReachedByItsAddressForThisMachine(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	local := httptest.NewServer(server.New(server.Logger(log.New(io.Discard, "", 0))))
	defer local.Close()
	const forPods = "k3d-registry.localhost:1"
	cluster := &kube.Cluster{Namespace: "team", Interface: fake.NewClientset(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "local-registry-hosting"},
		Data: map[string]string{
			"localRegistryHosting.v1": "host: " + local.Listener.Addr().String() + "\nhostFromClusterNetwork: " + forPods,
		},
	})}
	image := appspec.Image{Pushed: forPods + "/shop:1", PlainHTTP: true}
	found, err := Reach(t.Context(), cluster, image, settings.Settings{})
	if err == nil {
		err = remote.Write(found.Reference, empty.Image, found.Options...)
	}
	if err != nil {
		t.Fatal(err)
	}
}
