// Package jobs starts and follows Jobs that have a single pod: builds, probes and one-off commands.
package jobs

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// A Spec is a Job to start, and how to speak of it.
type Spec struct {
	Job *batchv1.Job
	// What the Job is for, as messages put it: "the build".
	What string
	// Failure is the kind of error for a pod that cannot start.
	Failure fault.Kind
	// Expected, if set, picks out container errors that the caller wants to see, and that are therefore no failure.
	Expected func(corev1.ContainerStatus) bool
	Report   progress.Reporter
}

// A Job is one that has been started.
type Job struct {
	*batchv1.Job

	spec    Spec
	began   time.Time
	cluster *kube.Cluster
}

// Start creates a Job that may outlive the command. For one that must not, use Run.
func Start(ctx context.Context, cluster *kube.Cluster, spec Spec) (*Job, error) {
	created, err := cluster.BatchV1().Jobs(cluster.Namespace).Create(ctx, spec.Job, metav1.CreateOptions{})
	if readiness.IsRefusal(err) {
		return nil, readiness.Refused(fault.Explain(err).Kind, spec.What, err.Error())
	} else if err != nil {
		return nil, err
	}
	return &Job{Job: created, spec: spec, began: time.Now(), cluster: cluster}, nil
}

// Run starts a Job, lets follow wait for it and read its result, and deletes it however that ends.
func Run(ctx context.Context, cluster *kube.Cluster, spec Spec, follow func(*Job) error) error {
	job, err := Start(ctx, cluster, spec)
	if err != nil {
		return err
	}
	defer job.Delete(ctx)
	return follow(job)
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
	return j.await(ctx, observer, wanted)
}

// AwaitExec returns the pod once commands can run in it. The kubelet's events tell that up to a second before the pod's
// status, without which there is no log yet. Events may be lost, so the status counts too.
func (j *Job) AwaitExec(ctx context.Context) (*corev1.Pod, error) {
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	starts := kube.Observe[*corev1.Event](observer, j.cluster.CoreV1().Events(j.Namespace),
		metav1.ListOptions{FieldSelector: "reason=Started"})
	return j.await(ctx, observer, func(pod *corev1.Pod) bool {
		isUnannounced := func(container corev1.Container) bool {
			return !slices.ContainsFunc(starts(), func(e *corev1.Event) bool {
				return e.InvolvedObject.UID == pod.UID && e.InvolvedObject.FieldPath == "spec.containers{"+container.Name+"}"
			})
		}
		return j.Started(pod) || !slices.ContainsFunc(j.Spec.Template.Spec.Containers, isUnannounced)
	})
}

func (j *Job) await(ctx context.Context, observer *kube.Observer, wanted func(*corev1.Pod) bool) (*corev1.Pod, error) {
	pods := kube.Observe[*corev1.Pod](observer, j.cluster.CoreV1().Pods(j.Namespace), Pods(j.Name))
	events := kube.Observe[*corev1.Event](observer, j.cluster.CoreV1().Events(j.Namespace),
		metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(j.UID)})

	var pod *corev1.Pod
	var quota readiness.QuotaWait
	var volume readiness.VolumeWait
	hints := readiness.NewHinter(j.spec.Report, func(ctx context.Context) string {
		if pod == nil {
			return "the Job " + j.Name + " has no pod yet"
		}
		return readiness.PendingReason(ctx, j.cluster, pod)
	})
	err := observer.Until(func() (bool, error) {
		hints.Tick(ctx)
		found := pods()
		if len(found) == 0 {
			refusal := readiness.FindRefusal(events(), []types.UID{j.UID}, j.spec.Failure)
			if pod == nil && quota.IsFinal(ctx, j.cluster, refusal) {
				return false, refusal
			}
			gaveUp := slices.ContainsFunc(events(), func(e *corev1.Event) bool { return e.Reason == "BackoffLimitExceeded" })
			if pod != nil || gaveUp {
				return false, j.Deleted()
			}
			return false, nil
		}
		pod = found[0]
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

// Deleted is the error for a pod that someone or something else has ended.
func (j *Job) Deleted() error {
	return j.spec.Failure.Errorf("the pod of %s was deleted or evicted", j.spec.What).Advise("Run the command again.")
}

// Started is for Await: each of the Job's own containers runs or has run.
func (j *Job) Started(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(j.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
		state := podstatus.Container(pod, container.Name).State
		return state.Running == nil && state.Terminated == nil
	})
}

// Ended is for Await: the Job's first container has ended. A sidecar that was injected may never end.
func (j *Job) Ended(pod *corev1.Pod) bool {
	return podstatus.Container(pod, j.Spec.Template.Spec.Containers[0].Name).State.Terminated != nil
}

// Delete removes the Job and its pod, even after an interrupt. If that fails, the Job's deadline and TTL do it.
func (j *Job) Delete(ctx context.Context) {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	err := j.cluster.BatchV1().Jobs(j.Namespace).Delete(ctx, j.Name, kube.Cascade())
	if kube.IgnoreNotFound(err) != nil {
		j.spec.Report.Warnf("could not delete the Job %s: %v", j.Name, err)
	}
}
