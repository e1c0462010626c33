package staging

import (
	"cmp"
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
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

// RemoveVolume deletes an app's stored source and its cache. The volume goes once no pod refers to it.
func RemoveVolume(ctx context.Context, cluster *kube.Cluster, app string) error {
	claims := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace)
	claim, err := claims.Get(ctx, names.Volume(app), metav1.GetOptions{})
	if err == nil && claim.Labels[names.AppLabel] == app {
		err = claims.Delete(ctx, claim.Name, kube.Only(claim))
	}
	return kube.IgnoreNotFound(err)
}
