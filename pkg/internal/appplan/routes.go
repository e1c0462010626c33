package appplan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// AddRoute asks for one more route. If a certificate comes with it, dnsNames are those that it is for.
func AddRoute(text string, dnsNames []string) Request {
	return Request{Action: "route add", ShowsURLs: true, Edit: func(s Stored, d *Draft) error {
		route, err := appspec.ParseRoute(text)
		if err != nil {
			return err
		}
		routes := append(slices.Clone(d.Record.Spec.RoutesAt(d.Place)), route.String())
		d.Record.Spec = d.Record.Spec.Apply(appspec.Change{Routes: &routes}, d.Place)
		if dnsNames == nil {
			return nil
		}
		if s.Settings.Gateway != "" {
			return fault.Invalid.Errorf("routes here belong to a Gateway, which has the certificates").
				Advise("Ask Ops to add yours to the Gateway %s.", s.Settings.Gateway)
		}
		d.NewCertificate = &appspec.Certificate{Secret: names.Certificate(route.Domain), DNSNames: dnsNames}
		if !d.NewCertificate.Covers(route.Domain) {
			return fault.Invalid.Errorf("the certificate is not for %s", route.Domain).
				Advise("It is for: %s", cmp.Or(strings.Join(dnsNames, ", "), "no DNS name"))
		}
		return nil
	}}
}

// RemoveRoute asks for one route less.
func RemoveRoute(text string) Request {
	return Request{Action: "route remove", ToleratesGone: true, Edit: func(s Stored, d *Draft) error {
		route, err := appspec.ParseRoute(text)
		if err != nil {
			return err
		}
		routes := d.Record.Spec.RoutesAt(d.Place)
		if !slices.Contains(routes, route.String()) {
			return fault.NotFound.Errorf("%s has no route %s", s.Name, route).
				Advise("It has: %s", cmp.Or(strings.Join(routes, ", "), "none"))
		}
		d.Record.Spec.Routes = new(appspec.Without(routes, route.String()))
		return nil
	}}
}

// NeedsController reports whether the app newly asks for something that depends on what serves its routes.
func (d Draft) NeedsController(s Stored) bool {
	before := s.Values.Record.Spec.Runtime.EdgeKeys()
	if !s.Values.Deployed() {
		before = nil
	}
	added := appspec.Without(d.Record.Spec.Runtime.EdgeKeys(), before...)
	return len(added) > 0 && len(d.Record.Spec.RoutesAt(d.Place)) > 0
}

// checkEdge refuses what is known not to work, and warns where that cannot be known.
func (p *Plan) checkEdge(s Stored, d Draft, f Facts) error {
	edge, platform := d.Record.Spec.Runtime.Edge, s.Settings
	if !d.NeedsController(s) {
		return nil
	}
	if gateway := appspec.ParseGateway(platform.Gateway); gateway != nil {
		if edge.Sticky {
			p.warnf("sticky has no effect through a Gateway, whose standard has no field for it yet")
		}
		if edge.ForceHTTPS && (gateway.SectionName == "" || platform.GatewayHTTPListener == "") {
			return fault.Invalid.Errorf("force_https needs to know the Gateway's listeners").
				Advise("Ask Ops to name the one for HTTPS in the setting gateway, and the one for HTTP in gatewayHTTPListener.")
		}
		return nil
	}
	switch controller := f.Ingress.controllerOf(cmp.Or(platform.IngressClass, p.record.IngressClass)); {
	case strings.Contains(controller, "traefik") && edge.ForceHTTPS && platform.HTTPSRedirectMiddleware == "":
		return fault.Invalid.Errorf("force_https needs a middleware with Traefik").
			Advise("Ask Ops for one that redirects, and to name it in the setting httpsRedirectMiddleware.")
	case !knownController.MatchString(controller):
		p.warnf("the ingress controller is not known, so %s may have no effect: "+
			"that is set for Traefik, ingress-nginx and ALB", strings.Join(edge.EdgeKeys(), " and "))
	}
	return nil
}

// knownController matches those controllers, and for users who may not read classes their usual names.
var knownController = regexp.MustCompile(`traefik|^k8s\.io/ingress-nginx$|^nginx$|(^|/)alb$`)

// controllerOf returns the controller of a class, or of the default one. If that is not known, it is the class's name.
func (i Ingress) controllerOf(name string) string {
	for _, class := range i.Classes {
		if class.Name == name || name == "" && class.Default {
			return class.Controller
		}
	}
	return name
}
