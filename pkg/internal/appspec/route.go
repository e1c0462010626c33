package appspec

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// A Route is a host and a path prefix, in the shape in which charts get it.
type Route struct {
	ID     string `json:"id"`
	Domain string `json:"domain"`
	Path   string `json:"path"`
	Secret string `json:"secret,omitempty"`
}

var routePath = regexp.MustCompile(`^(/[\w~.@:+,=%-]+)*$`)

// ParseRoute reads [SCHEME://]HOST[/PATH].
func ParseRoute(text string) (Route, error) {
	rest := strings.TrimSpace(text)
	if _, after, ok := strings.Cut(rest, "://"); ok {
		rest = after
	}
	host, path, _ := strings.Cut(rest, "/")
	route := NewRoute(host, "/"+path)
	name, wildcard := strings.CutPrefix(route.Domain, "*.")
	if ascii, err := idna.Lookup.ToASCII(name); err == nil && ascii != name {
		if wildcard {
			ascii = "*." + ascii
		}
		return Route{}, fault.Invalid.Errorf("the host of route %q is not ASCII", text).
			Advise("Write it as DNS has it: %s", NewRoute(ascii, route.Path))
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || net.ParseIP(host) != nil {
		return Route{}, fault.Invalid.Errorf("route %q does not start with a host name", text).
			Advise("Write HOST or HOST/PATH, with no port, such as shop.example.com/api.")
	}
	if !routePath.MatchString(strings.TrimSuffix(route.Path, "/")) {
		return Route{}, fault.Invalid.Errorf("route %q has more than a plain path after its host", text).
			Advise("A path is a prefix: leave out wildcards, spaces and queries.")
	}
	return route, nil
}

// NewRoute returns a route in the one spelling by which routes are compared.
func NewRoute(host, path string) Route {
	host, path = strings.ToLower(host), strings.TrimRight(path, "/")
	return Route{ID: strings.ReplaceAll(host+path, "/", "."), Domain: host, Path: cmp.Or(path, "/")}
}

func (r Route) String() string { return r.Domain + strings.TrimSuffix(r.Path, "/") }

// A Place is an app's name and what else its default route is made of.
type Place struct {
	Name, Namespace, Domain string
	Form                    settings.HostForm
	// Route, if set, is the default route, whatever the rest says.
	Route string
}

// PlaceOf returns an app's place under some settings.
func PlaceOf(name, namespace string, platform settings.Settings) Place {
	return Place{Name: name, Namespace: namespace, Domain: platform.Domain, Form: platform.HostForm}
}

// DefaultRoute has the namespace in it, so that apps of one name do not collide.
func (p Place) DefaultRoute() string {
	switch {
	case p.Route != "":
		return p.Route
	case p.Form == settings.Dot:
		return names.DottedHost(p.Name, p.Namespace) + "." + p.Domain
	case p.Form == settings.Hash:
		return names.HashedHost(p.Name, p.Namespace) + "." + p.Domain
	default:
		return names.Host(p.Name, p.Namespace) + "." + p.Domain
	}
}

// RoutesAt returns the routes that the app asks for.
func (s Spec) RoutesAt(place Place) []string {
	if s.Routes == nil {
		return []string{place.DefaultRoute()}
	}
	return *s.Routes
}

// A RouteClaim is one host and path of an Ingress or an HTTPRoute.
type RouteClaim struct {
	Route, Namespace string
	// Object is its kind and name. App is empty if it belongs to none.
	Object, App string
	// Release is the Helm release that has made it, if any. Another's chart may not label its objects.
	Release string
}

// IsOf reports whether the claim is an app's own.
func (c RouteClaim) IsOf(namespace, app string) bool {
	return c.Namespace == namespace && (c.App == app || c.Release == names.AppRelease(app))
}

// Refusal is the error for another app that wants the route.
func (c RouteClaim) Refusal() error {
	owner := "the " + c.Object
	if c.App != "" {
		owner = "the app " + c.App
	}
	return fault.InUse.Errorf("the route %s is taken by %s in namespace %q", c.Route, owner, c.Namespace).
		Advise("Choose another with --route.")
}

// Rival returns someone else's claim to one of the routes that an app wants.
func Rival(claims []RouteClaim, namespace, app string, wanted []string) (RouteClaim, bool) {
	for _, claim := range claims {
		if !claim.IsOf(namespace, app) && slices.Contains(wanted, claim.Route) {
			return claim, true
		}
	}
	return RouteClaim{}, false
}

// CheckAllow refuses a list of callers that would lock the ingress controller out.
func (s Spec) CheckAllow(place Place, platform settings.Settings) error {
	if s.Runtime.Allow == nil || len(s.RoutesAt(place)) == 0 || IngressNamespace(platform) != "" {
		return nil
	}
	return fault.Invalid.
		Errorf("allow would cut the app's routes off, because it is not known where the ingress controller runs").
		Advise("Ask Ops for the setting ingressNamespace, or give the app no routes (routes: []).")
}
