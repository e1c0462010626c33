// Package jobs starts and follows Jobs that have a single pod: builds, probes and one-off commands.
package jobs

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	// KeepsWatching has the watches begin with the Job and serve all its waits, until StopWatching.
	KeepsWatching bool
}

// A Job is one that has been started.
type Job struct {
	*batchv1.Job

	spec    Spec
	began   time.Time
	cluster *kube.Cluster
	// watch is nil unless one is kept.
	watch *watch
}

// Start creates a Job that may outlive the command. For one that must not, use Run.
func Start(ctx context.Context, cluster *kube.Cluster, spec Spec) (*Job, error) {
	job := Adopt(ctx, cluster, spec, 0)
	var err error
	job.Job, err = cluster.BatchV1().Jobs(cluster.Namespace).Create(ctx, spec.Job, metav1.CreateOptions{})
	if err == nil {
		return job, nil
	}
	job.StopWatching()
	if readiness.IsRefusal(err) {
		return nil, readiness.Refused(fault.Explain(err).Kind, spec.What, err.Error())
	}
	return nil, err
}

// Adopt is Start for a Job that has existed for some time.
func Adopt(ctx context.Context, cluster *kube.Cluster, spec Spec, age time.Duration) *Job {
	job := &Job{Job: spec.Job, spec: spec, began: time.Now().Add(-age), cluster: cluster}
	if spec.KeepsWatching {
		job.watch = job.newWatch(ctx, true)
	}
	return job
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
	j.StopWatching()
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	err := j.cluster.BatchV1().Jobs(j.Namespace).Delete(ctx, j.Name, kube.Cascade())
	if kube.IgnoreNotFound(err) != nil {
		j.spec.Report.Warnf("could not delete the Job %s: %v", j.Name, err)
	}
}
