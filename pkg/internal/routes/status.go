package routes

import (
	"context"
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// A Status is what controllers have written about the Ingresses and HTTPRoutes of one host.
type Status struct {
	// Refusal has a Gateway's words, if one has refused.
	Refusal string
	// Accepted is true if a controller has taken the host up. Some never say so.
	Accepted bool
}

// routeStatus is as much of the status of both kinds as we read.
type routeStatus struct {
	Status struct {
		LoadBalancer networkingv1.IngressLoadBalancerStatus `json:"loadBalancer"`
		Parents      []struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"parents"`
	} `json:"status"`
}

// StatusOf looks at those of an app's objects that name a host. What it cannot read tells nothing.
func StatusOf(ctx context.Context, cluster *kube.Cluster, objects []*unstructured.Unstructured, host string) Status {
	var status Status
	for _, object := range objects {
		if !kubeobj.IsRoute(object) || !strings.Contains(fmt.Sprint(object.Object["spec"]), host) {
			continue
		}
		var found routeStatus
		live, _ := cluster.Live(ctx, object)
		if live == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &found) != nil {
			continue
		}
		status.Accepted = status.Accepted || len(found.Status.LoadBalancer.Ingress) > 0
		for _, parent := range found.Status.Parents {
			switch accepted := meta.FindStatusCondition(parent.Conditions, "Accepted"); {
			case accepted == nil || accepted.ObservedGeneration < live.GetGeneration() || accepted.Reason == "Pending":
			case accepted.Status == metav1.ConditionFalse:
				status.Refusal = strings.TrimSuffix(fmt.Sprintf("the Gateway refuses the %s (%s): %s",
					kubeobj.Title(live), accepted.Reason, accepted.Message), ": ")
			case accepted.Status == metav1.ConditionTrue:
				status.Accepted = true
			}
		}
	}
	if status.Accepted { // one listener is enough
		status.Refusal = ""
	}
	return status
}
