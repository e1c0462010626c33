package memcluster

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// proxyLag is how far the node's rules are behind a Service's endpoints. It is longer than a pod takes to start.
const proxyLag = 2 * time.Second

// refuses reports whether an address is that of a Service whose endpoints the node does not know yet.
func (c *Cluster) refuses(namespace, address string) bool {
	service, _, _ := strings.Cut(strings.TrimPrefix(address, "http://"), ".")
	slice, found := find[*discoveryv1.EndpointSlice](c, namespace, service)
	return found && len(slice.Endpoints) > 0 && time.Since(slice.ManagedFields[0].Time.Time) < proxyLag
}

func respond(status int, body string) *http.Response {
	recorder := httptest.NewRecorder()
	http.Error(recorder, body, status)
	return recorder.Result()
}

// serveRegistry adds what this cluster has pruned to the registry, which its clones share.
func (c *Cluster) serveRegistry(request *http.Request) (*http.Response, error) {
	image := strings.Replace(strings.TrimPrefix(request.URL.Path, "/v2/"), "/manifests/", "@", 1)
	c.mu.Lock()
	present, known := c.built[image]
	c.mu.Unlock()
	if known && !present {
		response := respond(http.StatusNotFound, "manifest unknown")
		response.Request = request
		return response, nil
	}
	return c.Registry.RoundTrip(request)
}

func (c *Cluster) serveIngress(request *http.Request) (*http.Response, error) {
	switch instances, routed := c.Behind(request.Host, request.URL.Path); {
	case !routed:
		return respond(http.StatusNotFound, "no such route"), nil
	case len(instances) == 0:
		return respond(http.StatusServiceUnavailable, "no instance"), nil
	default:
		return respond(http.StatusOK, instances[0].Image), nil
	}
}

// Behind returns the instances that a request would reach, and whether any Ingress has a route for it.
func (c *Cluster) Behind(host, path string) (instances []Instance, routed bool) {
	for _, ingress := range List[*networkingv1.Ingress](c, "") {
		for _, rule := range ingress.Spec.Rules {
			for _, route := range rule.HTTP.Paths {
				if rule.Host == host && strings.HasPrefix(cmp.Or(path, "/"), route.Path) {
					return c.Serving(ingress.Namespace, route.Backend.Service.Name), true
				}
			}
		}
	}
	return nil, false
}
