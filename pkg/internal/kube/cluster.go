// Package kube holds what every subject needs from Kubernetes: a connection, watches, streams, logs and locks.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A Cluster is a connection as one user, to one namespace. It is also a RESTClientGetter.
type Cluster struct {
	kubernetes.Interface
	Dynamic   dynamic.Interface
	Context   string
	Namespace string

	config *rest.Config
	source genericclioptions.RESTClientGetter
}

// InProcess is a kubeconfig whose cluster lives in this process, as in tests.
// Its REST config leads to the API server, and these methods to what that cannot.
type InProcess interface {
	// Stream takes the place of a WebSocket to a pod's exec or attach.
	Stream(ctx context.Context, url *url.URL, streams Streams) error
	// Registries takes the place of the network, for requests to registries.
	Registries() http.RoundTripper
	// Ingress takes the place of the network, for requests to apps' URLs.
	Ingress() http.RoundTripper
}

// SamePlace reports whether another connection has the same context, server and namespace.
func (c *Cluster) SamePlace(other *Cluster) bool {
	return c.Context == other.Context && c.config.Host == other.config.Host && c.Namespace == other.Namespace
}

// RegistryTransport is nil, unless the cluster's registries are not reached over the network.
func (c *Cluster) RegistryTransport() http.RoundTripper {
	if inProcess, ok := c.source.(InProcess); ok {
		return inProcess.Registries()
	}
	return nil
}

// IngressTransport is nil, unless apps' URLs are not reached over the network.
func (c *Cluster) IngressTransport() http.RoundTripper {
	if inProcess, ok := c.source.(InProcess); ok {
		return inProcess.Ingress()
	}
	return nil
}

// KnownNamespaces lists those that the kubeconfig's contexts name on this cluster.
func (c *Cluster) KnownNamespaces() []string {
	config, err := c.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil
	}
	var namespaces []string
	for _, context := range config.Contexts {
		if cluster := config.Clusters[context.Cluster]; cluster != nil && cluster.Server == c.config.Host {
			namespaces = append(namespaces, cmp.Or(context.Namespace, metav1.NamespaceDefault))
		}
	}
	return namespaces
}

// Connect reads the kubeconfig. It makes no request.
func Connect(source genericclioptions.RESTClientGetter, report progress.Reporter) (*Cluster, error) {
	loader := source.ToRawKubeConfigLoader()
	config, err := source.ToRESTConfig()
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot use the kubeconfig: %w", err).
			Advise("Check it with: kubectl config get-contexts")
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1 // the API server has its own flow control, and ours would only add waiting
	config.WarningHandler = &warnings{report: report}
	config.Wrap((&outage{report: report}).watch)
	cluster := Cluster{Context: contextName(source, config), Namespace: namespace, source: source}
	return cluster.using(config)
}

func contextName(source genericclioptions.RESTClientGetter, config *rest.Config) string {
	if flags, ok := source.(*genericclioptions.ConfigFlags); ok && flags.Context != nil && *flags.Context != "" {
		return *flags.Context
	}
	if raw, err := source.ToRawKubeConfigLoader().RawConfig(); err == nil && raw.CurrentContext != "" {
		return raw.CurrentContext
	}
	return config.Host
}

func (c Cluster) using(config *rest.Config) (*Cluster, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	c.config = config
	c.Interface, err = kubernetes.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	c.Dynamic, err = dynamic.NewForConfigAndClient(config, client)
	return &c, err
}

// In returns the same connection for another namespace. The empty one means all.
func (c Cluster) In(namespace string) *Cluster {
	c.Namespace = namespace
	return &c
}

// guarded returns a connection that asks allow before each write.
func (c Cluster) guarded(allow func() error) (*Cluster, error) {
	return c.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		isExec := strings.HasSuffix(request.URL.Path, "/exec") // over a WebSocket, that is a GET
		if request.Method != http.MethodGet || isExec {
			if err := allow(); err != nil {
				return nil, err
			}
		}
		return next.RoundTrip(request)
	})
}

// Bound returns a connection whose requests end with ctx, for libraries that pass no context of their own.
func (c Cluster) Bound(ctx context.Context) (*Cluster, error) {
	return c.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Context().Done() == nil {
			request = request.WithContext(ctx)
		}
		return next.RoundTrip(request)
	})
}

// WithClock returns a connection, and the time by the cluster's clock as its latest answer has given it.
func (c Cluster) WithClock() (*Cluster, func() time.Time, error) {
	var ahead atomic.Int64
	timed, err := c.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			ahead.Store(int64(time.Until(date)))
		}
		return response, nil
	})
	return timed, func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }, err
}

func (c Cluster) through(handle func(*http.Request, http.RoundTripper) (*http.Response, error)) (*Cluster, error) {
	config := rest.CopyConfig(c.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return handle(request, next) })
	})
	return c.using(config)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// ToRESTConfig implements RESTClientGetter.
func (c Cluster) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.config), nil }

// ToDiscoveryClient implements RESTClientGetter. It leaves kubectl's cache on disk to the mapper, which has a lock for
// it: two goroutines must not fill that cache at once. It may also be hours old, and lack the kinds of a new operator.
func (c Cluster) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return memory.NewMemCacheClient(c.Discovery()), nil
}

// ToRESTMapper implements RESTClientGetter.
func (c Cluster) ToRESTMapper() (meta.RESTMapper, error) { return c.source.ToRESTMapper() }

// ToRawKubeConfigLoader implements RESTClientGetter.
func (c Cluster) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return c.source.ToRawKubeConfigLoader()
}

// warnings passes on each of the API server's warnings once.
type warnings struct {
	report progress.Reporter
	seen   sync.Map
}

func (w *warnings) HandleWarningHeader(_ int, _, text string) {
	if _, seen := w.seen.LoadOrStore(text, true); !seen {
		w.report.Warnf("the cluster says: %s", text)
	}
}
