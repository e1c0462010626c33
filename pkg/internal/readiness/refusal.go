package readiness

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

func warningEvents() metav1.ListOptions { return metav1.ListOptions{FieldSelector: "type=Warning"} }

// FindRefusal returns the API server's reason for not letting one of these controllers create pods.
func FindRefusal(events []*corev1.Event, owners []types.UID, since time.Time, kind fault.Kind) *fault.Error {
	for _, event := range events {
		relevant := slices.Contains(owners, event.InvolvedObject.UID) && !event.LastTimestamp.Time.Before(since)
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
	err := kind.Errorf("the cluster refuses %s", what).Showing(words)
	if strings.Contains(words, "quota") {
		return err.Advise("Free some of the namespace's quota (kubectl describe quota), ask for less, or have it raised.")
	}
	return err.Advise("Show this to whoever runs the cluster.")
}
