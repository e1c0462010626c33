package rollout

import (
	"cmp"
	"context"
	"fmt"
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
)

// hintAfter is how long something may take before we say what it is waiting for.
const hintAfter = 10 * time.Second

// passing matches the kubelet's complaints that a later attempt may not repeat. Before Kubernetes 1.32 a back-off
// does not repeat its cause, and the next attempt has to tell.
var passing = regexp.MustCompile(`^Back-off pulling image "[^"]*"$|QPS exceeded|timed out|[Tt]imeout|deadline exceeded|connection reset|EOF|status.*: (429|50\d)|failed to sync`)

// A PullError is the node's refusal to pull an image.
type PullError struct{ Image, Message string }

func (e *PullError) Error() string { return "the node cannot pull the image " + e.Image }

// hopeless returns the evidence, if there is any, that a pod will not start however long we wait.
func hopeless(pod *corev1.Pod, kind fault.Kind, expected func(corev1.ContainerStatus) bool) *fault.Error {
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return kind.Errorf("the node has ended pod %s (%s)", pod.Name, pod.Status.Reason).Showing(pod.Status.Message).Advise("Run the command again.")
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		if waiting == nil || expected != nil && expected(status) || passing.MatchString(waiting.Message) {
			continue
		}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return kind.Errorf("%w", &PullError{status.Image, waiting.Message}).Showing(waiting.Message).
				Advise("Check the name, and that nodes can reach the registry. If it needs a login, pass --registry-secret.")
		case "CreateContainerConfigError", "CreateContainerError":
			return kind.Errorf("the node cannot create container %s", status.Name).Showing(waiting.Message)
		}
	}
	return nil
}

// crash returns the evidence that a container has died instead of becoming ready.
func crash(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, tolerated int32) *fault.Error {
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		death := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		succeeded := death != nil && death.ExitCode == 0 &&
			(i < len(pod.Status.InitContainerStatuses) || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways)
		if death == nil || status.Ready || succeeded || status.RestartCount < tolerated {
			continue
		}
		lines := cluster.LastLines(ctx, kube.Container{Pod: pod.Name, Name: status.Name}, status.State.Terminated == nil)
		if len(lines) == 0 && status.State.Terminated != nil { // it has been restarted meanwhile
			lines = cluster.LastLines(ctx, kube.Container{Pod: pod.Name, Name: status.Name}, true)
		}
		what := "container " + status.Name
		switch {
		case death.Reason == "OOMKilled":
			return fault.RolloutFailed.Errorf("%s ran out of memory at start", what).Showing(lines...).Advise("Raise configuration.memory in epinio.yml.")
		case kube.FailedToStart(death):
			return fault.RolloutFailed.Errorf("%s cannot start", what).Showing(death.Message).Advise("Check its command.")
		}
		return fault.RolloutFailed.Errorf("%s crashed at start, with exit code %d", what, death.ExitCode).Showing(lines...).
			Advise("%s", crashAdvice(death.ExitCode, strings.ToLower(strings.Join(lines, "\n"))))
	}
	return nil
}

func crashAdvice(code int32, log string) string {
	switch {
	case code == 0:
		return "A process must keep running. For work that ends, use 'app run' or a task."
	case code == 82 && strings.Contains(log, "no such file"):
		return "The command, or the shell that it needs, is not in the image. Without a shell, write the command as a list."
	case strings.Contains(log, "permission denied"), strings.Contains(log, "eacces"):
		return "Apps do not run as root, and often not as the owner of their files. Write to /tmp, and listen on $PORT."
	case log == "":
		return "It printed nothing. Check its command and its variables."
	default:
		return "Those are the last lines of its log."
	}
}

func warningEvents() metav1.ListOptions { return metav1.ListOptions{FieldSelector: "type=Warning"} }

// refusal returns the API server's reason for not letting one of these controllers create pods.
func refusal(events []*corev1.Event, owners []types.UID, since time.Time, kind fault.Kind) *fault.Error {
	for _, event := range events {
		if event.Reason == "FailedCreate" && slices.Contains(owners, event.InvolvedObject.UID) && !late(event.Message) && !event.LastTimestamp.Time.Before(since) {
			return Refused(kind, "to create the pod", event.Message)
		}
	}
	return nil
}

// late recognises a refusal that passes: a new namespace's service account, and a new quota's status, take a moment.
func late(message string) bool {
	return strings.Contains(message, `serviceaccount "default" not found`) || strings.Contains(message, "status unknown for quota")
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

// slowness says what a pod that has not started is waiting for. It is empty for a pod that runs.
func slowness(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod) string {
	if pod.Status.Phase != corev1.PodPending {
		return ""
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := cluster.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil || claim.Status.Phase != corev1.ClaimPending {
			continue
		}
		// A claim that waits for its pod to be scheduled is not the cause.
		if event := lastEvent(ctx, cluster, claim.UID); event.Reason != "WaitForFirstConsumer" || len(pod.Status.Conditions) == 0 {
			return fmt.Sprintf("the volume claim %s is not bound yet: %s. The cluster needs a default storage class, or the setting storageClass",
				claim.Name, strings.TrimRight(cmp.Or(event.Message, "no volume was provisioned"), "."))
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			hint := "no node can take the pod yet: " + condition.Message
			if architecture := pod.Spec.NodeSelector[corev1.LabelArchStable]; architecture != "" && strings.Contains(hint, "affinity/selector") {
				hint += " It needs the architecture " + architecture + ", as its image has no other."
			}
			return hint
		}
	}
	return "the pod has not started yet: " + cmp.Or(lastEvent(ctx, cluster, pod.UID).Message, "the node has not said why")
}

func lastEvent(ctx context.Context, cluster *kube.Cluster, about types.UID) corev1.Event {
	events, err := cluster.CoreV1().Events(cluster.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(about)})
	if err != nil || len(events.Items) == 0 {
		return corev1.Event{}
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
