package staging

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// A warm Job is a standby with no client. It waits for whoever builds next, until its deadline ends it.

// warmAnnotation has the fingerprint of the build that a warm Job can become.
const warmAnnotation = "epinio.io/warm"

// warmMargin is added to the deadline. A Job that is within it is not taken, lest it be ended at that very moment.
const warmMargin = 15 * time.Second

// fingerprint is the same for builds that can use each other's Job.
func (b Build) fingerprint() string {
	spec := b.spec("0000000000000000")
	spec.Token, spec.Registry.Patience = "", 0
	return appspec.Digest(b.job(spec), b.BoundValues)
}

// KeepWarm leaves the build's Job waiting for some time, in place of any that waits already. It needs no lock.
// It does nothing for an app that has no volume yet.
func (b Build) KeepWarm(ctx context.Context, cluster *kube.Cluster, duration time.Duration) (isWarm bool, _ error) {
	found, err := b.survey(ctx, cluster)
	if err != nil || !found.hasVolume {
		return false, err
	}
	client := cluster.BatchV1().Jobs(b.Namespace)
	for _, job := range found.jobs {
		if job.Annotations[warmAnnotation] == "" {
			continue
		}
		options := kube.Cascade() // unless someone has just taken it
		options.Preconditions = &metav1.Preconditions{ResourceVersion: &job.ResourceVersion}
		if err := client.Delete(ctx, job.Name, options); kube.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return false, err
		}
	}

	spec := b.spec(names.NewID())
	spec.Deadline, spec.Idle = duration+warmMargin, duration+warmMargin
	job := b.job(spec)
	job.Annotations = map[string]string{names.StandbyAnnotation: "true", warmAnnotation: b.fingerprint()}
	job.Spec.TTLSecondsAfterFinished = new(int32(0))
	jobs.JoinVolumes(job, found.pods) // the last build may still be saving its cache
	_, err = jobs.Start(ctx, cluster, jobs.Spec{Job: job, What: "the build"})
	return err == nil, err
}

// takeWarm gives a new run a warm Job, and reports whether one fits.
func (r *Run) takeWarm(ctx context.Context, found earlier) (bool, error) {
	warm := found.warmJob(r.fingerprint())
	if warm == nil {
		return false, nil
	}
	age := found.now.Sub(warm.CreationTimestamp.Time)
	job := jobs.Adopt(ctx, r.cluster, r.jobSpec(warm, true), age)
	deadline, lifetime := int64((age + longestBuild).Seconds()), int64(stagingjob.LogLifetime.Seconds())
	patch := fmt.Appendf(nil,
		`{"metadata":{"annotations":{%q:null,%q:null}},"spec":{"activeDeadlineSeconds":%d,"ttlSecondsAfterFinished":%d}}`,
		names.StandbyAnnotation, warmAnnotation, deadline, lifetime)
	_, err := r.cluster.BatchV1().Jobs(r.Namespace).
		Patch(ctx, warm.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		job.StopWatching()
		return false, kube.IgnoreNotFound(err)
	}
	r.job, r.id, r.token = job, warm.Labels[names.StageLabel], stagingjob.TokenOf(warm)
	return true, nil
}

func (e earlier) warmJob(fingerprint string) *batchv1.Job {
	for _, job := range e.jobs {
		if job.Annotations[warmAnnotation] != fingerprint || job.Spec.ActiveDeadlineSeconds == nil || !e.hasVolume {
			continue
		}
		end := job.CreationTimestamp.Add(time.Duration(*job.Spec.ActiveDeadlineSeconds) * time.Second)
		isWaiting := slices.ContainsFunc(e.pods, func(pod corev1.Pod) bool {
			return metav1.IsControlledBy(&pod, &job) && takesSource(&pod) && isBusy(&pod)
		})
		if isWaiting && job.DeletionTimestamp == nil && end.Sub(e.now) > warmMargin {
			return &job
		}
	}
	return nil
}
