package kube_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

// connectAsKubectl connects over loopback, with kubectl's own discovery cache in a new folder.
func connectAsKubectl(t *testing.T, to *memcluster.Cluster) *kube.Cluster {
	t.Helper()
	config, err := to.Client(memcluster.Developer).ToRESTConfig()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: config.Transport,
	})
	t.Cleanup(server.Close)

	flags := genericclioptions.NewConfigFlags(true)
	flags.APIServer = &server.URL
	flags.CacheDir = new(t.TempDir())
	flags.KubeConfig = new(filepath.Join(t.TempDir(), "empty"))
	if err := os.WriteFile(*flags.KubeConfig, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	cluster, err := kube.Connect(flags, nil)
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func TestDiscoveryFindsAKindThatIsNewerThanKubectlsCache(t *testing.T) {
	inMemory := memcluster.New()
	cluster := connectAsKubectl(t, inMemory)
	if served, err := cluster.Serves(schema.GroupKind{Group: "apps", Kind: "Deployment"}); err != nil || !served {
		t.Fatalf("filling the cache: served is %t, and the error %v", served, err)
	}
	inMemory.Put(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": map[string]any{"name": "monitors.example.com"},
		"spec": map[string]any{
			"group": "example.com", "names": map[string]any{"kind": "Monitor", "plural": "monitors"},
		},
	}})

	discovery, err := cluster.ToDiscoveryClient()
	if err != nil {
		t.Fatal(err)
	}
	groups, err := discovery.ServerGroups()
	if err != nil {
		t.Fatal(err)
	}
	if versions := metav1.ExtractGroupVersions(groups); !slices.Contains(versions, "example.com/v1") {
		t.Errorf("example.com/v1 is not among %v", versions)
	}
}
