package apps

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// routingLabel offers a TLS Secret to the routes of its namespace.
const routingLabel = "epinio.io/routing"

func (p *plan) findCertificates(ctx context.Context) error {
	secrets, err := p.Cluster.CoreV1().Secrets(p.Cluster.Namespace).List(ctx, metav1.ListOptions{LabelSelector: routingLabel})
	if err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		block, _ := pem.Decode(secret.Data[corev1.TLSCertKey])
		certificate, err := x509.ParseCertificate(cmp.Or(block, &pem.Block{}).Bytes)
		if err != nil {
			p.Report.Warnf("the Secret %s has the label %s, but no certificate in %s", secret.Name, routingLabel, corev1.TLSCertKey)
			continue
		}
		p.around.Certificates = append(p.around.Certificates, appspec.Certificate{Secret: secret.Name, DNSNames: certificate.DNSNames})
	}
	return nil
}

// checkRoutes refuses a new route that something else has: in the whole cluster if the user may look there.
func (p *plan) checkRoutes(ctx context.Context) error {
	wanted := appspec.Without(p.next.Spec.RoutesAt(p.place()), p.running().RouteNames()...)
	if len(wanted) > 0 {
		claims, err := routeClaims(ctx, p.Cluster.In(metav1.NamespaceAll), p.Cluster.Namespace)
		if err != nil {
			return err
		}
		for _, claim := range claims {
			if slices.Contains(wanted, claim.route) && (claim.app != p.Subject || claim.namespace != p.Cluster.Namespace) {
				return fault.InUse.Errorf("the route %s is taken by %s in namespace %q", claim.route, claim.owner(), claim.namespace).
					Advise("Choose another with --route.")
			}
		}
	}
	return checkAllow(p.next.Spec, p.place(), p.Settings)
}

func checkAllow(spec appspec.Spec, place appspec.Place, platform settings.Settings) error {
	if spec.Runtime.Allow != nil && len(spec.RoutesAt(place)) > 0 && appspec.IngressNamespace(platform) == "" {
		return fault.Invalid.Errorf("allow would cut the app's routes off, because it is not known where the ingress controller runs").
			Advise("Ask Ops for the setting ingressNamespace, or give the app no routes (routes: []).")
	}
	return nil
}

// A routeClaim is one host and path of an Ingress or an HTTPRoute.
type routeClaim struct{ route, namespace, object, app string }

func (c routeClaim) owner() string {
	if c.app != "" {
		return "the app " + c.app
	}
	return "the " + c.object
}

var httpRoutes = schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"}

// httpRoute is as much of Gateway API's type as we read.
type httpRoute struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Hostnames []string `json:"hostnames"`
		Rules     []struct {
			Matches []struct {
				Path struct {
					Value string `json:"value"`
				} `json:"path"`
			} `json:"matches"`
		} `json:"rules"`
	} `json:"spec"`
}

// routeClaims lists the routes in the cluster's namespace, or where that is forbidden those in the fallback.
func routeClaims(ctx context.Context, cluster *kube.Cluster, fallback string) ([]routeClaim, error) {
	var found [2][]routeClaim
	var group errgroup.Group
	for i, list := range []func(context.Context, *kube.Cluster) ([]routeClaim, error){ingressClaims, gatewayClaims} {
		group.Go(func() (err error) {
			if found[i], err = list(ctx, cluster); apierrors.IsForbidden(err) && cluster.Namespace != fallback {
				found[i], err = list(ctx, cluster.In(fallback))
			}
			if kube.Unavailable(err) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found[:]...), err
}

func claim(object metav1.Object, kind, host, path string) routeClaim {
	c := routeClaim{route: appspec.NewRoute(host, path).String(), namespace: object.GetNamespace(), object: kind + " " + object.GetName()}
	if labels := object.GetLabels(); labels[names.ComponentLabel] == string(names.Application) {
		c.app = labels[names.NameLabel]
	}
	return c
}

func ingressClaims(ctx context.Context, cluster *kube.Cluster) ([]routeClaim, error) {
	list, err := cluster.NetworkingV1().Ingresses(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var claims []routeClaim
	for _, ingress := range list.Items {
		for _, rule := range ingress.Spec.Rules {
			if rule.HTTP == nil {
				continue
			}
			for _, path := range rule.HTTP.Paths {
				claims = append(claims, claim(&ingress, "Ingress", rule.Host, path.Path))
			}
		}
	}
	return claims, nil
}

func gatewayClaims(ctx context.Context, cluster *kube.Cluster) ([]routeClaim, error) {
	list, err := cluster.Dynamic.Resource(httpRoutes).Namespace(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var claims []routeClaim
	for _, item := range list.Items {
		var route httpRoute
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &route); err != nil {
			return nil, err
		}
		for _, host := range route.Spec.Hostnames {
			for _, rule := range route.Spec.Rules {
				for _, match := range rule.Matches { // the API server fills in "/" where there is none
					claims = append(claims, claim(&route, "HTTPRoute", host, match.Path.Value))
				}
			}
		}
	}
	return claims, nil
}
