package appspec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Edge is how requests reach an app.
type Edge struct {
	ForceHTTPS bool `json:"force_https,omitempty" yaml:"force_https,omitempty"`
	// Sticky keeps a client with a cookie on one instance.
	Sticky bool `json:"sticky,omitempty" yaml:"sticky,omitempty"`
	// Protocol is http or grpc.
	Protocol string `json:"protocol,omitempty" yaml:"protocol,omitempty"`
	// Ports are further ones of the web process, by name, for other apps. They have no route.
	Ports map[string]int32 `json:"ports,omitempty" yaml:"ports,omitempty"`
}

// GRPC is the protocol that needs HTTP/2 all the way.
const GRPC = "grpc"

// Metadata is what other tools of the cluster go by.
type Metadata struct {
	Annotations    Marks  `json:"annotations,omitzero" yaml:"annotations,omitempty"`
	Labels         Marks  `json:"labels,omitzero" yaml:"labels,omitempty"`
	ServiceAccount string `json:"service_account,omitempty" yaml:"service_account,omitempty"`
}

// Marks are annotations or labels.
type Marks struct {
	Pods   map[string]string `json:"pods,omitempty" yaml:"pods,omitempty"`
	Routes map[string]string `json:"routes,omitempty" yaml:"routes,omitempty"`
}

const (
	nginx   = "nginx.ingress.kubernetes.io/"
	traefik = "traefik.ingress.kubernetes.io/"
	alb     = "alb.ingress.kubernetes.io/"
)

// ingressAnnotations has those of all three controllers. Each ignores the others', and not every user can see which
// one there is. The user's own come over them, and those of Ops over all.
func (r Runtime) ingressAnnotations(platform settings.Settings) map[string]string {
	all := map[string]string{}
	if r.ForceHTTPS {
		all[nginx+"force-ssl-redirect"] = "true"
		all[alb+"listen-ports"], all[alb+"ssl-redirect"] = `[{"HTTP": 80}, {"HTTPS": 443}]`, "443"
	}
	if r.Sticky {
		all[nginx+"affinity"], all[nginx+"affinity-mode"] = "cookie", "persistent"
		all[alb+"target-group-attributes"] = "stickiness.enabled=true,stickiness.type=lb_cookie"
	}
	if r.Protocol == GRPC {
		all[nginx+"backend-protocol"], all[alb+"backend-protocol-version"] = "GRPC", "GRPC"
	}
	all = merged(merged(all, r.Annotations.Routes), platform.IngressAnnotations)
	if redirect := platform.HTTPSRedirectMiddleware; r.ForceHTTPS && redirect != "" { // a list, which others may use too
		all[traefik+"router.middlewares"] = strings.TrimSuffix(redirect+","+all[traefik+"router.middlewares"], ",")
	}
	return all
}

// serviceAnnotations are Traefik's, which looks for these on the Service.
func (e Edge) serviceAnnotations() map[string]string {
	all := map[string]string{}
	if e.Sticky {
		all[traefik+"service.sticky.cookie"], all[traefik+"service.sticky.cookie.httponly"] = "true", "true"
	}
	if e.Protocol == GRPC {
		all[traefik+"service.serversscheme"] = "h2c"
	}
	return all
}

// EdgeKeys lists those of the manifest's keys that are given, and that depend on the ingress controller.
func (e Edge) EdgeKeys() []string {
	var keys []string
	for key, given := range map[string]bool{
		"force_https": e.ForceHTTPS, "sticky": e.Sticky, "protocol": e.Protocol == GRPC,
	} {
		if given {
			keys = append(keys, key)
		}
	}
	return Set(keys)
}

// CheckAnnotations refuses those that Ops do not allow. Some can reconfigure an ingress controller for everyone.
func (m Metadata) CheckAnnotations(platform settings.Settings) error {
	allowed := platform.AllowedAnnotations
	for _, key := range slices.Sorted(maps.Keys(merged(m.Annotations.Pods, m.Annotations.Routes))) {
		covers := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
		if allowed != nil && !slices.ContainsFunc(allowed, covers) {
			return fault.Invalid.Errorf("the annotation %s is not allowed here", key).
				Advise("The setting allowedAnnotations has these prefixes: %s", cmp.Or(strings.Join(allowed, ", "), "none"))
		}
	}
	return nil
}

func (v *validator) edge(s Spec) {
	r := s.Runtime
	if r.Protocol != "" && r.Protocol != "http" && r.Protocol != GRPC {
		v.Addf("protocol must be http or grpc, not %q", r.Protocol)
	}
	taken := map[int32]bool{80: true, s.Port(): true}
	for _, name := range slices.Sorted(maps.Keys(r.Ports)) {
		switch port := r.Ports[name]; {
		case len(validation.IsValidPortName(name)) > 0 || name == "http":
			v.Addf("%q is not a valid name for a port: use up to 15 lowercase letters, digits and '-', and not http", name)
		case port < 1 || port > 65535 || taken[port]:
			v.Addf("port %s must be from 1 to 65535, and neither 80 nor another of the app's, not %d", name, port)
		default:
			taken[port] = true
		}
	}
}

func (v *validator) metadata(m Metadata) {
	if m.ServiceAccount != "" {
		v.Add(names.Check("service account", m.ServiceAccount))
	}
	v.Add(slices.Concat(
		apivalidation.ValidateAnnotations(m.Annotations.Pods, field.NewPath("annotations.pods")),
		apivalidation.ValidateAnnotations(m.Annotations.Routes, field.NewPath("annotations.routes")),
		metavalidation.ValidateLabels(m.Labels.Pods, field.NewPath("labels.pods")),
		metavalidation.ValidateLabels(m.Labels.Routes, field.NewPath("labels.routes")),
	).ToAggregate())
	all := merged(merged(m.Annotations.Pods, m.Annotations.Routes), merged(m.Labels.Pods, m.Labels.Routes))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if reservedKey.MatchString(key) {
			v.Addf("the label or annotation %s is one that the plugin, Helm or Kubernetes sets", key)
		}
	}
}

var reservedKey = regexp.MustCompile(`^(epinio\.io/|(meta\.)?helm\.sh/|pod-template-hash$|` +
	`app\.kubernetes\.io/(name|component|part-of|managed-by)$|kubectl\.kubernetes\.io/default-container$)`)
