package routes

import (
	"context"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// Controllers finds out what the user may know about the cluster's ingress controllers.
func Controllers(ctx context.Context, cluster *kube.Cluster) (appplan.Ingress, error) {
	var found appplan.Ingress
	var version sync.WaitGroup
	version.Go(func() { found.OnGKE = cluster.IsGKE(ctx) })
	classes, err := cluster.NetworkingV1().IngressClasses().List(ctx, metav1.ListOptions{})
	version.Wait()
	if kube.Unavailable(err) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	found.Listed = true
	for _, class := range classes.Items {
		found.Classes = append(found.Classes, appplan.IngressClass{
			Name: class.Name, Controller: class.Spec.Controller,
			Default: class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true",
		})
	}
	return found, nil
}
