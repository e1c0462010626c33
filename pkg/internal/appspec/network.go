package appspec

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// A Certificate is a TLS Secret that users offer to routes.
type Certificate struct {
	Secret   string
	DNSNames []string
}

// Covers reports whether browsers would accept it for a host.
func (c Certificate) Covers(host string) bool { return certificateFor(host, []Certificate{c}) != "" }

// certificateFor prefers the one that was given for the host, and then an exact name to a wildcard, which as in
// browsers stands for one label.
func certificateFor(host string, offered []Certificate) string {
	own := slices.IndexFunc(offered, func(c Certificate) bool { return c.Secret == names.Certificate(host) })
	if own >= 0 {
		offered = offered[own : own+1]
	}
	_, parent, _ := strings.Cut(host, ".")
	for _, wanted := range []string{host, "*." + parent} {
		for _, certificate := range offered {
			if slices.ContainsFunc(certificate.DNSNames, func(name string) bool { return strings.EqualFold(name, wanted) }) {
				return certificate.Secret
			}
		}
	}
	return ""
}

func (s Surroundings) routes(r Record) []Route {
	routes := []Route{}
	place := PlaceOf(r.Name, s.Namespace, s.Settings)
	place.Route = r.DefaultRoute
	for _, text := range r.Spec.RoutesAt(place) {
		host, path, _ := strings.Cut(text, "/")
		route := NewRoute(host, "/"+path)
		route.Secret = certificateFor(route.Domain, s.Certificates)
		routes = append(routes, route)
	}
	return routes
}

// hosts groups routes by host, because two Ingresses that ask an issuer for one host's certificate would fight over it.
func hosts(app string, routes []Route, platform settings.Settings) []Host {
	var all []Host
	for _, route := range routes {
		if i := slices.IndexFunc(all, func(h Host) bool { return h.Domain == route.Domain }); i >= 0 {
			all[i].Paths = append(all[i].Paths, route.Path)
			continue
		}
		host := Host{Name: names.Route(app, route.Domain), Domain: route.Domain, Paths: []string{route.Path}}
		switch {
		case platform.Gateway != "": // TLS belongs to the Gateway's listeners
		case route.Secret != "":
			host.TLSSecret = route.Secret
		case platform.TLSIssuer != "":
			host.TLSSecret, host.Issuer = host.Name+"-tls", platform.TLSIssuer
		}
		all = append(all, host)
	}
	return all
}

// ParseGateway reads the setting NAMESPACE/NAME[/LISTENER]. It returns nil for none.
func ParseGateway(setting string) *Gateway {
	namespace, rest, ok := strings.Cut(setting, "/")
	if !ok {
		return nil
	}
	name, listener, _ := strings.Cut(rest, "/")
	return &Gateway{namespace, name, listener}
}

// route adds what the Ingresses or HTTPRoutes need besides their hosts.
func (r *Running) route(runtime Runtime, platform settings.Settings) {
	switch w := &r.Workload; {
	case w.Gateway != nil:
		r.Epinio.Gateway, r.Epinio.Ingress = w.Gateway.Name, platform.IngressClass
		if runtime.ForceHTTPS && platform.GatewayHTTPListener != "" {
			w.RedirectFrom = &Redirect{platform.GatewayHTTPListener, platform.HTTPSPort}
		}
	case len(r.Epinio.Routes) > 0:
		w.IngressAnnotations, w.ServiceAnnotations = runtime.ingressAnnotations(platform), runtime.serviceAnnotations()
	}
}

func (r Running) urls(around Surroundings, forceHTTPS bool) []string {
	platform := around.Settings
	urls := []string{}
	for _, route := range r.Epinio.Routes {
		scheme, port, usual := "http", platform.HTTPPort, uint16(80)
		hasCertificate := r.Epinio.TLSIssuer != "" || route.Secret != "" && r.Workload.Gateway == nil
		if hasCertificate || forceHTTPS || slices.Contains(around.TLSHosts, route.Domain) {
			scheme, port, usual = "https", platform.HTTPSPort, 443
		}
		if port != usual {
			route.Domain = net.JoinHostPort(route.Domain, strconv.Itoa(int(port)))
		}
		urls = append(urls, scheme+"://"+route.String())
	}
	return urls
}

// URLs returns those that the app has once it runs, whether or not it has an image yet.
func (r Record) URLs(around Surroundings) []string {
	running := Running{
		Epinio:   Contract{Routes: around.routes(r), TLSIssuer: around.Settings.TLSIssuer},
		Workload: Workload{Gateway: ParseGateway(around.Settings.Gateway)},
	}
	return running.urls(around, r.Spec.Runtime.ForceHTTPS)
}

// RouteNames returns the running app's routes as users write them.
func (r Running) RouteNames() []string {
	routes := []string{}
	for _, route := range r.Epinio.Routes {
		routes = append(routes, route.String())
	}
	return routes
}

func parseCaller(text string) (Caller, bool) {
	namespace, app, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, app = "", text
	}
	valid := !qualified || names.Check("namespace", namespace) == nil
	if app == "*" {
		return Caller{Namespace: namespace}, valid
	}
	return Caller{namespace, app}, valid && names.Check("app", app) == nil
}

// IngressNamespace is where requests for routes come from, if that is known.
func IngressNamespace(platform settings.Settings) string {
	gateway, _, _ := strings.Cut(platform.Gateway, "/")
	return cmp.Or(platform.IngressNamespace, gateway)
}

func (s Spec) access(routed bool, platform settings.Settings) *Access {
	if s.Runtime.Allow == nil {
		return nil
	}
	access := &Access{Callers: []Caller{}}
	for _, text := range *s.Runtime.Allow {
		caller, _ := parseCaller(text)
		access.Callers = append(access.Callers, caller)
	}
	if namespace := IngressNamespace(platform); routed && namespace != "" {
		access.Callers = append(access.Callers, Caller{Namespace: namespace})
	}
	return access
}

// InternalURL is how other apps of the namespace reach this one. Only our own chart is known to make it so.
func (v Values) InternalURL() string {
	if !v.Deployed() || v.Record.Chart.Digest != "" {
		return ""
	}
	return InternalURL(v.Record.Name)
}

// InternalURL is an app's with the standard chart.
func InternalURL(app string) string { return "http://" + names.Workload(app) }
