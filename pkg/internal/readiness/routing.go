package readiness

import (
	"context"
	"fmt"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// RoutingDelay is how long nodes are given to follow a change of a Service's endpoints. A node refuses connections
// until it has, and no API tells when that is. By default, kube-proxy writes its rules at most once a second.
const RoutingDelay = 3 * time.Second

// AwaitRouting returns when pods can connect to a Service whose own pods are ready. That is at once, unless they have
// only just got ready.
func AwaitRouting(ctx context.Context, cluster *kube.Cluster, service string) error {
	timed, now, err := cluster.WithClock()
	if err != nil {
		return err
	}
	left := RoutingDelay // if the endpoints cannot be read, they may have changed just now
	if found, err := timed.DiscoveryV1().EndpointSlices(cluster.Namespace).List(ctx, slicesOf(service)); err == nil {
		left = routingDelayLeft(found.Items, now())
	}
	kube.Pause(ctx, left)
	if ctx.Err() != nil {
		return fmt.Errorf("%s has started, but nodes may not lead to it yet: %w", service, context.Cause(ctx))
	}
	return nil
}

func slicesOf(service string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service}
}

// routingDelayLeft takes the time by the API server's clock, which also dates the changes.
func routingDelayLeft(found []discoveryv1.EndpointSlice, now time.Time) time.Duration {
	var changed time.Time
	var anyReady bool
	for _, slice := range found {
		anyReady = anyReady || slices.ContainsFunc(slice.Endpoints, takesTraffic)
		for _, write := range slice.ManagedFields {
			if write.Time != nil && write.Time.After(changed) {
				changed = write.Time.Time
			}
		}
	}
	if len(found) > 0 && !anyReady { // an operator may say that it is ready before the endpoints do
		return RoutingDelay
	}
	over := changed.Add(time.Second + RoutingDelay) // the date of a change is rounded down to the second
	return min(max(over.Sub(now), 0), RoutingDelay)
}

func takesTraffic(endpoint discoveryv1.Endpoint) bool {
	return ptr.Deref(endpoint.Conditions.Ready, true)
}
