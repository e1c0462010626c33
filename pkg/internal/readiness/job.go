package readiness

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A Job is one with a single pod, which a client follows.
type Job struct {
	*batchv1.Job
	// Expected, if set, tells the refusals to make a container that are answers rather than failures.
	Expected func(corev1.ContainerStatus) bool

	began   time.Time
	cluster *kube.Cluster
	what    string
	kind    fault.Kind
	report  progress.Reporter
}

// StartJob creates a Job. What it is goes into messages, and its failures are of the given kind.
func StartJob(ctx context.Context, cluster *kube.Cluster, job *batchv1.Job, what string, kind fault.Kind, report progress.Reporter) (*Job, error) {
	created, err := cluster.BatchV1().Jobs(cluster.Namespace).Create(ctx, job, metav1.CreateOptions{})
	if IsRefusal(err) {
		return nil, Refused(fault.Explain(err).Kind, what, err.Error())
	} else if err != nil {
		return nil, err
	}
	return &Job{Job: created, began: time.Now(), cluster: cluster, what: what, kind: kind, report: report}, nil
}

// Age is by this machine's clock alone, which may differ from the cluster's.
func (j *Job) Age() time.Duration { return time.Since(j.began) }

// Pods selects a Job's pods.
func Pods(job string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + job}
}

// Await returns the Job's pod once it is as wanted, and fails as soon as it never will be.
func (j *Job) Await(ctx context.Context, wanted func(*corev1.Pod) bool) (*corev1.Pod, error) {
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	pods := kube.Observe[*corev1.Pod](observer, j.cluster.CoreV1().Pods(j.Namespace), Pods(j.Name))
	events := kube.Observe[*corev1.Event](observer, j.cluster.CoreV1().Events(j.Namespace),
		metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(j.UID)})

	var pod *corev1.Pod
	hints := newHinter(j.report, func(ctx context.Context) string {
		if pod == nil {
			return "the Job " + j.Name + " has no pod yet"
		}
		return pendingReason(ctx, j.cluster, pod)
	})
	err := observer.Until(func() (bool, error) {
		hints.consider(ctx)
		found := pods()
		if len(found) == 0 {
			if err := refusal(events(), []types.UID{j.UID}, time.Time{}, j.kind); err != nil {
				return false, err
			}
			if pod != nil || slices.ContainsFunc(events(), func(e *corev1.Event) bool { return e.Reason == "BackoffLimitExceeded" }) {
				return false, j.Deleted()
			}
			return false, nil
		}
		if pod = found[0]; wanted(pod) {
			return true, nil
		}
		if err := startFailure(pod, j.kind, j.Expected); err != nil {
			return false, err
		}
		if pod.DeletionTimestamp != nil || kube.Finished(pod) {
			return false, j.Deleted()
		}
		return false, nil
	})
	return pod, hints.timeout(ctx, err, j.what)
}

// Deleted is the error for a pod that someone or something else has ended.
func (j *Job) Deleted() error {
	return j.kind.Errorf("the pod of %s was deleted or evicted", j.what).Advise("Run the command again.")
}

// Started is for Await: each of the Job's own containers runs or has run.
func (j *Job) Started(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(j.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
		state := kube.Status(pod, container.Name).State
		return state.Running == nil && state.Terminated == nil
	})
}

// Ended is for Await: the Job's first container has ended. A sidecar that was injected may never end.
func (j *Job) Ended(pod *corev1.Pod) bool {
	return kube.Status(pod, j.Spec.Template.Spec.Containers[0].Name).State.Terminated != nil
}

// Delete removes the Job and its pod, even after an interrupt. If that fails, the Job's deadline and TTL do it.
func (j *Job) Delete(ctx context.Context) {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	if err := j.cluster.BatchV1().Jobs(j.Namespace).Delete(ctx, j.Name, kube.Cascade()); err != nil && !apierrors.IsNotFound(err) {
		j.report.Warnf("could not delete the Job %s: %v", j.Name, err)
	}
}
