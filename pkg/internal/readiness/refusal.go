package readiness

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

func warningEvents() metav1.ListOptions { return metav1.ListOptions{FieldSelector: "type=Warning"} }

// FindRefusal returns the API server's reason for not letting one of these controllers create pods.
func FindRefusal(events []*corev1.Event, owners []types.UID, kind fault.Kind) *fault.Error {
	for _, event := range events {
		relevant := slices.Contains(owners, event.InvolvedObject.UID)
		if relevant && event.Reason == "FailedCreate" && !isTemporary(event.Message) {
			return Refused(kind, "to create the pod", event.Message)
		}
	}
	return nil
}

// isTemporary recognises a refusal that passes: a new namespace's service account, and a new quota's status, take a
// moment.
func isTemporary(message string) bool {
	return strings.Contains(message, `serviceaccount "default" not found`) ||
		strings.Contains(message, "status unknown for quota")
}

var refusalWords = regexp.MustCompile(`(exceeded|failed) quota|denied (the )?request|is invalid`)

// IsRefusal recognises the verdict of a quota or an admission policy, also where only its text was kept.
func IsRefusal(err error) bool {
	return err != nil && (apierrors.IsInvalid(err) || refusalWords.MatchString(err.Error()))
}

// Refused explains that the cluster refuses something, in the cluster's own words.
func Refused(kind fault.Kind, what, words string) *fault.Error {
	words = echoedValue.ReplaceAllString(words, "$1")
	err := kind.Errorf("the cluster refuses %s", what).Showing(words)
	switch {
	case strings.Contains(words, "quota"):
		return err.Advise("Free some of the namespace's quota, ask for less, or have it raised.\n" +
			"See it: kubectl describe quota")
	case strings.Contains(words, "immutable"), strings.Contains(words, "updates to statefulset spec"):
		return err.Advise("That field cannot change once its object exists. Keep the setting that decides it as it was.")
	case strings.Contains(words, "cannot be used with pathType"):
		return err.Advise("Use a plainer path. Or name ingress-nginx's class in the setting ingressClass, " +
			"which makes such a path acceptable to it.")
	default:
		return err.Advise("Show this to whoever runs the cluster.")
	}
}

// echoedValue matches a whole struct that the API server repeats, in JSON or in Go's syntax, ahead of its reason.
var echoedValue = regexp.MustCompile(`: Invalid value: (?:[\w.\[\]]*\{.*?\}|\[.*?\])` +
	`(: (?:field is immutable|[a-z][^:{}"]*(?:$|,|\]| &&)))`)

// A QuotaWait tells a quota that is used up from one that a pod on its way out is about to free.
// The zero value is ready for use.
type QuotaWait struct{ first, looked, until time.Time }

// quotaGrace is for the quota's controller to recount, and the pod's to try again.
const quotaGrace = 5 * time.Second

// IsFinal reports whether a refusal, which may be nil, will last. Call it whenever the wait wakes.
func (q *QuotaWait) IsFinal(ctx context.Context, cluster *kube.Cluster, refusal *fault.Error) bool {
	if refusal == nil || !strings.Contains(strings.Join(refusal.Evidence, " "), "exceeded quota") {
		*q = QuotaWait{}
		return refusal != nil
	}
	now := time.Now()
	if q.first.IsZero() {
		q.first, q.until = now, now.Add(quotaGrace)
	}
	if now.Sub(q.looked) >= time.Second {
		q.looked = now
		pods, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil || slices.ContainsFunc(pods.Items, isLeaving) {
			q.until = now.Add(2*quotaGrace + now.Sub(q.first)) // controllers double their pauses
		}
	}
	return now.After(q.until)
}

// isLeaving is true of a pod that is being deleted, and of a build that only has its cache left to save.
func isLeaving(pod corev1.Pod) bool {
	built := pod.Labels[names.ComponentLabel] == string(names.Staging) &&
		podstatus.Container(&pod, stagingjob.BuildContainer).State.Terminated != nil
	return !podstatus.Finished(&pod) && (pod.DeletionTimestamp != nil || built)
}
