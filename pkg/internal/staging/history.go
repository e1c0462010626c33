package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// failureAnnotation says at once what the Job's status says only seconds later.
const failureAnnotation = "epinio.io/failure"

// A Status is how an app's latest build stands, in upstream's words.
type Status string

// The statuses.
const (
	Active Status = "active"
	Done   Status = "done"
	Failed Status = "failed"
)

// StatusOf judges the latest of an app's Jobs, given the stage id of its newest image.
// It is empty if it was never built.
func StatusOf(builds []batchv1.Job, built string) Status {
	switch job := latest(builds); {
	case job == nil && built == "":
		return ""
	case job == nil, job.Labels[names.StageLabel] == built, job.Status.Succeeded > 0:
		return Done
	case job.Annotations[failureAnnotation] != "", job.Status.Failed > 0:
		return Failed
	default:
		return Active
	}
}

func latest(builds []batchv1.Job) *batchv1.Job {
	builds = slices.DeleteFunc(slices.Clone(builds), func(job batchv1.Job) bool {
		return job.Annotations[names.StandbyAnnotation] != ""
	})
	if len(builds) == 0 {
		return nil
	}
	return new(slices.MaxFunc(builds, func(a, b batchv1.Job) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}))
}

// Log reads the log of an app's latest build.
func Log(ctx context.Context, cluster *kube.Cluster, app string, options kube.LogOptions, emit func(kube.Line)) error {
	builds, err := cluster.BatchV1().Jobs(cluster.Namespace).List(ctx, names.Staging.Of(app))
	if err != nil {
		return err
	}
	var pods []corev1.Pod
	if job := latest(builds.Items); job != nil {
		list, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, jobs.Pods(job.Name))
		if err != nil {
			return err
		}
		pods = list.Items
		if len(pods) == 0 && job.Annotations[failureAnnotation] != "" {
			return fault.NotFound.Errorf("the last build of %s never ran: %s", app, job.Annotations[failureAnnotation])
		}
	}
	if len(pods) == 0 {
		return fault.NotFound.Errorf("there is no build log for %s", app).
			Advise("The log of an app's last build is kept for a week.")
	}
	return cluster.Log(ctx, kube.Container{
		Pod: pods[0].Name, Name: stagingjob.PublishContainer,
	}, options, func(line kube.Line) bool {
		var found bool
		_, line.Text, found = stagingjob.ParseOutcome(line.Text)
		line.Text = dockerfile.Tidy(line.Text)
		if !found || line.Text != "" {
			emit(line)
		}
		return true
	})
}

// cacheGrace is how long a build that has delivered its image may go on saving the cache.
const cacheGrace = 2 * time.Minute

// Clear removes an app's earlier Jobs, and returns when none of their pods uses the volume.
// The caller holds the app's lock, so any that still runs is either saving its cache, or has lost its client.
// The Job that is spared, if any, was started ahead of time for the coming build.
func Clear(ctx context.Context, cluster *kube.Cluster, app, delivered string, spared *Run) error {
	earlier := names.Staging.Of(app)
	if spared != nil {
		earlier.LabelSelector += "," + names.StageLabel + "!=" + spared.id
	}
	pods := cluster.CoreV1().Pods(cluster.Namespace)
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	found := kube.Observe[*corev1.Pod](observer, pods, earlier)
	busy := func(pod *corev1.Pod) bool { return podstatus.Busy(pod, stagingjob.PublishContainer) }

	giveUp := time.Now().Add(cacheGrace)
	savingCache := func(pod *corev1.Pod) bool { return busy(pod) && pod.Labels[names.StageLabel] == delivered }
	err := observer.Until(func() (bool, error) {
		return time.Now().After(giveUp) || !slices.ContainsFunc(found(), savingCache), nil
	})
	if err != nil {
		return err
	}
	if err := cluster.BatchV1().Jobs(cluster.Namespace).DeleteCollection(ctx, kube.Cascade(), earlier); err != nil {
		return err
	}
	err = observer.Until(func() (bool, error) { return !slices.ContainsFunc(found(), busy), nil })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("waiting for the previous build's pod to end: %w", err)
	}
	return err
}

// RemoveVolume deletes an app's stored source and its cache. The volume goes once no pod refers to it.
func RemoveVolume(ctx context.Context, cluster *kube.Cluster, app string) error {
	claims := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace)
	claim, err := claims.Get(ctx, names.Volume(app), metav1.GetOptions{})
	if err == nil && claim.Labels[names.AppLabel] == app {
		err = claims.Delete(ctx, claim.Name, kube.Only(claim))
	}
	return kube.IgnoreNotFound(err)
}
