package jobs

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// A watch has a Job's pods and events, and if asked for those that tell of any container's start.
type watch struct {
	observer       *kube.Observer
	pods           func() []*corev1.Pod
	events, starts func() []*corev1.Event
	hasSeenPod     bool
}

func (j *Job) newWatch(ctx context.Context, withStarts bool) *watch {
	core, namespace := j.cluster.CoreV1(), j.cluster.Namespace
	w := &watch{observer: kube.NewObserver(ctx)}
	eventsWith := func(field string) func() []*corev1.Event {
		return kube.Observe[*corev1.Event](w.observer, core.Events(namespace), metav1.ListOptions{FieldSelector: field})
	}
	w.pods = kube.Observe[*corev1.Pod](w.observer, core.Pods(namespace), Pods(j.Name))
	w.events = eventsWith("involvedObject.name=" + j.Name)
	if withStarts {
		w.starts = eventsWith("reason=Started")
	}
	return w
}

// watchForOneWait returns the watch that is kept, or else a new one.
func (j *Job) watchForOneWait(ctx context.Context, withStarts bool) (_ *watch, done func()) {
	if j.watch != nil {
		return j.watch, func() {}
	}
	w := j.newWatch(ctx, withStarts)
	return w, w.observer.Close
}

// StopWatching ends the watches that are kept. Later waits have their own.
func (j *Job) StopWatching() {
	if j.watch != nil {
		j.watch.observer.Close()
		j.watch = nil
	}
}

// Await returns the Job's pod once it is as wanted, and fails as soon as it never will be.
func (j *Job) Await(ctx context.Context, wanted func(*corev1.Pod) bool) (*corev1.Pod, error) {
	w, done := j.watchForOneWait(ctx, false)
	defer done()
	return j.await(ctx, w, wanted)
}

// AwaitExec returns the pod once commands can run in one of its containers. The kubelet's events tell that up to a
// second before the pod's status, without which there is no log yet. Events may be lost, so the status counts too.
func (j *Job) AwaitExec(ctx context.Context, container string) (*corev1.Pod, error) {
	w, done := j.watchForOneWait(ctx, true)
	defer done()
	return j.await(ctx, w, func(pod *corev1.Pod) bool {
		return j.Started(pod) || slices.ContainsFunc(w.starts(), func(e *corev1.Event) bool {
			return e.InvolvedObject.UID == pod.UID && e.InvolvedObject.FieldPath == "spec.containers{"+container+"}"
		})
	})
}

func (j *Job) await(ctx context.Context, w *watch, wanted func(*corev1.Pod) bool) (*corev1.Pod, error) {
	var pod *corev1.Pod
	var quota readiness.QuotaWait
	var volume readiness.VolumeWait
	hints := readiness.NewHinter(j.spec.Report, func(ctx context.Context) string {
		if pod == nil {
			return "the Job " + j.Name + " has no pod yet"
		}
		return readiness.PendingReason(ctx, j.cluster, pod)
	})
	err := w.observer.UntilWithin(ctx, func() (bool, error) {
		hints.Tick(ctx)
		found := w.pods()
		if len(found) == 0 {
			refusal := readiness.FindRefusal(w.events(), []types.UID{j.UID}, j.spec.Failure)
			if pod == nil && quota.IsFinal(ctx, j.cluster, refusal) {
				return false, refusal
			}
			gaveUp := slices.ContainsFunc(w.events(), func(e *corev1.Event) bool { return e.Reason == "BackoffLimitExceeded" })
			if w.hasSeenPod || gaveUp {
				return false, j.Deleted()
			}
			return false, nil
		}
		pod, w.hasSeenPod = found[0], true
		if wanted(pod) {
			return true, nil
		}
		if err := readiness.StartFailure(pod, j.spec.Failure, j.spec.Expected); err != nil {
			return false, err
		}
		if pod.DeletionTimestamp != nil || podstatus.Finished(pod) {
			return false, j.Deleted()
		}
		return false, volume.Failure(ctx, j.cluster, j.spec.Failure, pod)
	})
	return pod, hints.ExplainTimeout(ctx, err, j.spec.What)
}
