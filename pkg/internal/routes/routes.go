// Package routes reads which hosts and paths are taken, and which certificates are offered to them.
package routes

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// routingLabel offers a TLS Secret to the routes of its namespace.
const routingLabel = "epinio.io/routing"

// Certificates lists those that users offer to the routes of the namespace.
func Certificates(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) ([]appspec.Certificate, error) {
	secrets, err := cluster.CoreV1().Secrets(cluster.Namespace).List(ctx, metav1.ListOptions{LabelSelector: routingLabel})
	if err != nil {
		return nil, err
	}
	var found []appspec.Certificate
	for _, secret := range secrets.Items {
		block, _ := pem.Decode(secret.Data[corev1.TLSCertKey])
		certificate, err := x509.ParseCertificate(cmp.Or(block, &pem.Block{}).Bytes)
		if err != nil {
			report.Warnf("the Secret %s has the label %s, but no certificate in %s",
				secret.Name, routingLabel, corev1.TLSCertKey)
			continue
		}
		position := len(found)
		if strings.HasPrefix(secret.Name, names.CertificatePrefix) { // one that was given for a route comes first
			position = 0
		}
		found = slices.Insert(found, position, appspec.Certificate{Secret: secret.Name, DNSNames: certificate.DNSNames})
	}
	return found, nil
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

// Claims lists the routes in the cluster's namespace. Whole is false if the user may not see all of them.
func Claims(ctx context.Context, cluster *kube.Cluster) (claims []appspec.RouteClaim, whole bool, err error) {
	var ingresses, gateways []appspec.RouteClaim
	var ingressErr, gatewayErr error
	var both sync.WaitGroup
	both.Go(func() { ingresses, ingressErr = ingressClaims(ctx, cluster) })
	both.Go(func() { gateways, gatewayErr = gatewayClaims(ctx, cluster) })
	both.Wait()
	// A cluster also refuses to list a kind that it does not have.
	whole = !apierrors.IsForbidden(ingressErr) && (!apierrors.IsForbidden(gatewayErr) || !hasGatewayAPI(cluster))
	for _, failure := range []error{ingressErr, gatewayErr} {
		if !kube.Unavailable(failure) {
			err = cmp.Or(err, failure)
		}
	}
	return slices.Concat(ingresses, gateways), whole, err
}

// hasGatewayAPI says yes if the cluster does not tell.
func hasGatewayAPI(cluster *kube.Cluster) bool {
	served, err := cluster.Serves(schema.GroupKind{Group: httpRoutes.Group, Kind: "HTTPRoute"})
	return served || err != nil
}

func claim(object metav1.Object, kind, host, path string) appspec.RouteClaim {
	c := appspec.RouteClaim{
		Route: appspec.NewRoute(host, path).String(), Namespace: object.GetNamespace(), Object: kind + " " + object.GetName(),
		Release: object.GetAnnotations()[names.ReleaseAnnotation],
	}
	if labels := object.GetLabels(); labels[names.ComponentLabel] == string(names.Application) {
		c.App = labels[names.NameLabel]
	}
	return c
}

func ingressClaims(ctx context.Context, cluster *kube.Cluster) ([]appspec.RouteClaim, error) {
	list, err := cluster.NetworkingV1().Ingresses(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var claims []appspec.RouteClaim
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

func gatewayClaims(ctx context.Context, cluster *kube.Cluster) ([]appspec.RouteClaim, error) {
	list, err := cluster.Dynamic.Resource(httpRoutes).Namespace(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var claims []appspec.RouteClaim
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
