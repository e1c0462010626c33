package appplan

import (
	"slices"
	"strings"
)

// Ingress is what is known of the cluster's ingress controllers.
type Ingress struct {
	// Listed is false if the user may not list Classes.
	Listed  bool
	Classes []IngressClass
	// OnGKE means that an Ingress with no class becomes one of Google's load balancers.
	OnGKE bool
}

// An IngressClass is one that the cluster has.
type IngressClass struct {
	Name, Controller string
	Default          bool
}

// Unserved is a class that no controller has.
const Unserved = "none"

// ClassFor returns the class for an app's routes where the settings name none. It is empty if that is left to the
// cluster. The stored one was chosen earlier, perhaps by someone who could see more.
func (i Ingress) ClassFor(routes []string, stored string, hasRun bool) string {
	// A cloud's load balancer costs money, and no name under localhost can lead to it.
	onlyLocal := !slices.ContainsFunc(routes, func(route string) bool {
		host, _, _ := strings.Cut(route, "/")
		return !strings.HasSuffix("."+host, ".localhost")
	})
	byDefault := slices.IndexFunc(i.Classes, func(class IngressClass) bool { return class.Default })
	// Its Ingress may be served as it is, or have a class that the cluster has filled in.
	leftToCluster := hasRun && stored == ""
	switch {
	case stored != "" && stored != Unserved && (!i.Listed || i.has(stored)):
		return stored
	case byDefault >= 0 && stored != "": // the cluster fills that in only for a new Ingress
		return i.Classes[byDefault].Name
	case byDefault >= 0, leftToCluster && (i.OnGKE || i.hasOnlyALB()):
		return ""
	case len(i.Classes) == 1 && (!onlyLocal || !i.hasOnlyALB()):
		return i.Classes[0].Name
	case i.OnGKE && onlyLocal:
		return Unserved
	default:
		return ""
	}
}

func (i Ingress) hasOnlyALB() bool {
	return len(i.Classes) == 1 && strings.HasSuffix(i.Classes[0].Controller, "/alb")
}

func (i Ingress) has(name string) bool {
	return slices.ContainsFunc(i.Classes, func(class IngressClass) bool { return class.Name == name })
}

// NeedsIngressClass reports whether it is up to us to choose one.
func (d Draft) NeedsIngressClass(s Stored) bool {
	return s.Settings.IngressClass == "" && s.Settings.Gateway == "" && len(d.Record.Spec.RoutesAt(d.Place)) > 0
}
