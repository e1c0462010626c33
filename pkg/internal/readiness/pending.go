package readiness

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// PendingReason says what a pod that has not started is waiting for. It is empty for a pod that runs.
func PendingReason(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod) string {
	if pod.Status.Phase != corev1.PodPending {
		return ""
	}
	for _, claim := range unboundClaims(ctx, cluster, pod) {
		// A claim that waits for its pod to be scheduled is not the cause.
		switch event := newest(eventsAbout(ctx, cluster, claim.UID), ""); {
		case event.Type == corev1.EventTypeWarning, event.Reason == "FailedBinding":
			return fmt.Sprintf("the volume claim %s is not bound yet: %s", claim.Name, event.Message)
		case event.Reason != "WaitForFirstConsumer" || len(pod.Status.Conditions) == 0:
			return "the cluster is making a volume for the volume claim " + claim.Name
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			hint := "no node can take the pod yet: " + condition.Message
			architecture := pod.Spec.NodeSelector[corev1.LabelArchStable]
			if architecture != "" && strings.Contains(hint, "affinity/selector") {
				hint += " It needs the architecture " + architecture + ", as its image has no other."
			}
			return hint
		}
	}
	events := eventsAbout(ctx, cluster, pod.UID)
	switch event := newest(events, ""); event.Reason {
	case "", "Scheduled", "SuccessfulAttachVolume", "Pulled", "Created", "Started":
		return "the node is starting the pod"
	case "Pulling":
		return "the node is " + strings.Replace(event.Message, "Pulling", "pulling the", 1)
	default:
		// The kubelet follows the cause of a failed pull with events that only say that it has failed.
		causes := slices.DeleteFunc(events, func(e corev1.Event) bool {
			return !strings.HasPrefix(e.Message, "Failed to pull")
		})
		return "the pod has not started yet: " + cmp.Or(newest(causes, "").Message, event.Message)
	}
}

func unboundClaims(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := cluster.CoreV1().PersistentVolumeClaims(pod.Namespace).
			Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err == nil && claim.Status.Phase == corev1.ClaimPending {
			claims = append(claims, claim)
		}
	}
	return claims
}

// A VolumeWait tells a volume that is slow to come from one that never will. The zero value is ready for use.
type VolumeWait struct{ next time.Time }

// volumeGrace leaves time for a claim to be matched with a volume that exists already.
const volumeGrace = 3 * time.Second

var unknownClass = regexp.MustCompile(`storageclass\.storage\.k8s\.io "(.*)" not found`)

// Failure returns the evidence, if there is any, that one of the pods will never get its volume.
// Call it whenever the wait wakes.
func (v *VolumeWait) Failure(ctx context.Context, cluster *kube.Cluster, kind fault.Kind, pods ...*corev1.Pod) error {
	waiting := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
	if waiting < 0 || time.Now().Before(v.next) {
		return nil
	}
	first := v.next.IsZero()
	v.next = time.Now().Add(volumeGrace)
	if first {
		return nil
	}
	const remedy = "Ops can make a storage class the default, or name one in the setting storageClass.\n" +
		"See them: kubectl get storageclass"
	for _, claim := range unboundClaims(ctx, cluster, pods[waiting]) {
		event := newest(eventsAbout(ctx, cluster, claim.UID), "")
		if claim.Spec.StorageClassName == nil && event.Reason == "FailedBinding" {
			return kind.Errorf("the cluster has no default storage class, so the volume claim %s gets no volume", claim.Name).
				Showing(event.Message).Advise(remedy)
		}
		if class := unknownClass.FindStringSubmatch(event.Message); class != nil {
			return kind.Errorf("there is no storage class %q, so the volume claim %s gets no volume", class[1], claim.Name).
				Showing(event.Message).Advise(remedy)
		}
	}
	return nil
}

// eventsAbout returns none if they cannot be read, as they only serve to explain.
func eventsAbout(ctx context.Context, cluster *kube.Cluster, object types.UID) []corev1.Event {
	events, err := cluster.CoreV1().Events(cluster.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "involvedObject.uid=" + string(object),
	})
	if err != nil {
		return nil
	}
	return events.Items
}

// newest returns the last event with a reason, or with the empty one of any. It is empty if there is none.
func newest(events []corev1.Event, reason string) corev1.Event {
	var last corev1.Event
	for _, event := range events {
		later := cmp.Or(event.LastTimestamp.Compare(last.LastTimestamp.Time), cmp.Compare(event.Name, last.Name)) > 0
		if later && (reason == "" || event.Reason == reason) {
			last = event
		}
	}
	return last
}
