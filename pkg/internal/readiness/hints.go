package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// hintAfter is how long something may take before we say what it is waiting for.
const hintAfter = 10 * time.Second

// A Hinter says, now and then, what a long wait is for.
type Hinter struct {
	report  progress.Reporter
	next    time.Time
	last    string
	said    time.Time
	explain func(context.Context) string
}

// NewHinter returns a Hinter that asks explain what the wait is for.
func NewHinter(report progress.Reporter, explain func(context.Context) string) *Hinter {
	return &Hinter{report: report, next: time.Now().Add(hintAfter), explain: explain}
}

// Tick reports a hint if one is due. Call it whenever the wait wakes.
func (h *Hinter) Tick(ctx context.Context) {
	if time.Now().Before(h.next) {
		return
	}
	h.next = time.Now().Add(hintAfter)
	if hint := h.explain(ctx); hint != "" && (hint != h.last || time.Since(h.said) > time.Minute) {
		h.last, h.said = hint, time.Now()
		h.report.Hintf("%s", hint)
	}
}

// ExplainTimeout makes a missed deadline say what was being waited for.
func (h *Hinter) ExplainTimeout(ctx context.Context, err error, what string) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	timedOut := fault.TimedOut.Errorf("timed out waiting for %s", what).
		Advise("If it is only slow, allow more time with --timeout.")
	if hint := h.explain(ctx); hint != "" {
		return timedOut.Showing(hint)
	}
	return timedOut
}

// PendingReason says what a pod that has not started is waiting for. It is empty for a pod that runs.
func PendingReason(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod) string {
	if pod.Status.Phase != corev1.PodPending {
		return ""
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := cluster.CoreV1().PersistentVolumeClaims(pod.Namespace).
			Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil || claim.Status.Phase != corev1.ClaimPending {
			continue
		}
		// A claim that waits for its pod to be scheduled is not the cause.
		event := lastEvent(ctx, cluster, claim.UID)
		if event.Reason != "WaitForFirstConsumer" ||
			len(pod.Status.Conditions) == 0 {
			return fmt.Sprintf("the volume claim %s is not bound yet: %s. "+
				"The cluster needs a default storage class, or the setting storageClass",
				claim.Name, strings.TrimRight(cmp.Or(event.Message, "no volume was provisioned"), "."))
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			hint := "no node can take the pod yet: " + condition.Message
			architecture := pod.Spec.NodeSelector[corev1.LabelArchStable]
			if architecture != "" &&
				strings.Contains(hint, "affinity/selector") {
				hint += " It needs the architecture " + architecture + ", as its image has no other."
			}
			return hint
		}
	}
	return "the pod has not started yet: " + cmp.Or(lastEvent(ctx, cluster, pod.UID).Message, "the node has not said why")
}

func lastEvent(ctx context.Context, cluster *kube.Cluster, about types.UID) corev1.Event {
	events, err := cluster.CoreV1().Events(cluster.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "involvedObject.uid=" + string(about),
	})
	if err != nil || len(events.Items) == 0 {
		return corev1.Event{}
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
