package memcluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/remotecommand"
)

// A Client is one process of one user. It is a kubeconfig for kube.Connect and epinio.New.
type Client struct {
	// Intercept, if set, is called for each request that writes, and must call send for it to reach the cluster.
	// It may fail the request before or after that.
	Intercept func(w Write, send func()) error

	cluster *Cluster
	user    string
	mapper  *mapper
	killed  atomic.Bool

	mu     sync.Mutex
	writes []Write
}

// A Write is a request that changes the cluster.
type Write struct {
	// Verb is create, update, patch, delete, deletecollection or exec.
	Verb, Resource, Namespace, Name string
	// Object is the one that was stored or deleted, and Replaced the one that was changed. Intercept gets neither.
	Object, Replaced Object
}

func (w Write) String() string { return w.Verb + " " + w.Resource + "/" + w.Name }

// Client returns a new process of Developer or Admin.
func (c *Cluster) Client(user string) *Client {
	client := &Client{cluster: c, user: user, mapper: &mapper{cluster: c}}
	client.mapper.Reset()
	return client
}

// Kill makes it as if the process had died: none of its requests arrives any more. End its context too.
func (c *Client) Kill() { c.killed.Store(true) }

// Writes returns the requests that have changed the cluster, in order.
func (c *Client) Writes() []Write {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

var errKilled = errors.New("the client is dead")

// write passes one request through Intercept, and records it if it has worked, with the objects that do adds.
func (c *Client) write(w Write, do func(*Write) error) error {
	var err error
	send := func() {
		err = do(&w)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.writes = append(c.writes, w)
		}
	}
	if c.Intercept == nil {
		send()
		return err
	}
	failure := c.Intercept(w, send)
	return cmp.Or(failure, err)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// whileAlive fails the requests of a killed client, and those whose context has ended, as a network would.
func (c *Client) whileAlive(next roundTripper) roundTripper {
	return func(request *http.Request) (*http.Response, error) {
		if request.Body != nil {
			defer request.Body.Close()
		}
		if err := request.Context().Err(); err != nil {
			return nil, err
		}
		if c.killed.Load() {
			return nil, errKilled
		}
		return next(request)
	}
}

// ToRESTConfig implements RESTClientGetter.
func (c *Client) ToRESTConfig() (*rest.Config, error) {
	return &rest.Config{Host: "http://cluster.test", Transport: c.whileAlive(c.serve)}, nil
}

// ToRESTMapper implements RESTClientGetter.
func (c *Client) ToRESTMapper() (meta.RESTMapper, error) { return c.mapper, nil }

// ToDiscoveryClient implements RESTClientGetter.
func (c *Client) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	config, err := c.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	return memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(config)), nil
}

// ToRawKubeConfigLoader implements RESTClientGetter.
func (c *Client) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{
		CurrentContext: "memory",
		Contexts:       map[string]*clientcmdapi.Context{"memory": {Cluster: "memory", Namespace: Namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{"memory": {Server: "http://cluster.test"}},
	}, &clientcmd.ConfigOverrides{})
}

// Registries implements kube.InProcess.
func (c *Client) Registries() http.RoundTripper { return c.whileAlive(c.cluster.serveRegistry) }

// Ingress implements kube.InProcess.
func (c *Client) Ingress() http.RoundTripper { return c.whileAlive(c.cluster.serveIngress) }

// Stream implements kube.InProcess.
func (c *Client) Stream(ctx context.Context, address *url.URL, streams remotecommand.StreamOptions) error {
	if c.killed.Load() {
		return errKilled
	}
	r := parsePath(address)
	if r.subresource != "exec" {
		return errors.New("the cluster in memory has no " + r.subresource)
	}
	return c.write(Write{Verb: "exec", Resource: "pods", Namespace: r.namespace, Name: r.name}, func(*Write) error {
		return c.cluster.exec(ctx, r, streams)
	})
}
