package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// A task never runs twice at once, so a run that hangs holds up all later ones.

func activeRuns(ctx context.Context, w *release.Writer) ([]batchv1.Job, error) {
	cluster := w.Cluster()
	jobs, err := cluster.BatchV1().Jobs(cluster.Namespace).List(ctx, names.Everything(w.Store.Subject))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(jobs.Items, func(job batchv1.Job) bool {
		owner := metav1.GetControllerOf(&job)
		return owner == nil || owner.Kind != "CronJob" || job.Status.Succeeded+job.Status.Failed > 0
	}), nil
}

func taskOf(run batchv1.Job) string { return run.Spec.Template.Labels[names.ProcessLabel] }

func endTaskRuns(ctx context.Context, w *release.Writer) error {
	runs, err := activeRuns(ctx, w)
	for _, run := range runs {
		w.Report.Notef("Ending the run of the task %s.", taskOf(run))
		deleteErr := w.Cluster().BatchV1().Jobs(run.Namespace).Delete(ctx, run.Name, kube.Only(&run))
		err = errors.Join(err, kube.IgnoreNotFound(deleteErr))
	}
	return err
}

// noteTaskRuns is for before a rollout. It returns what to call if that fails, to limit the runs that began meanwhile.
func noteTaskRuns(ctx context.Context, w *release.Writer, tasks map[string]appspec.Task) (limitNewOnes func()) {
	if len(tasks) == 0 {
		return func() {}
	}
	earlier, err := activeRuns(ctx, w)
	return func() {
		ctx, cancel := kube.CleanupContext(ctx)
		defer cancel()
		if err == nil {
			err = limitTaskRuns(ctx, w, tasks, earlier...)
		}
		if err != nil {
			w.Report.Warnf("a task of the failed version may still be running: %v", err)
		}
	}
}

// limitTaskRuns gives each run of another version a deadline: the time between two runs of its task.
func limitTaskRuns(ctx context.Context, w *release.Writer, tasks map[string]appspec.Task, spared ...batchv1.Job) error {
	runs, err := activeRuns(ctx, w)
	for _, run := range runs {
		if slices.ContainsFunc(spared, func(job batchv1.Job) bool { return job.UID == run.UID }) {
			continue
		}
		interval := tasks[taskOf(run)].Interval(run.CreationTimestamp.Time)
		if interval == 0 || run.Spec.ActiveDeadlineSeconds != nil {
			continue
		}
		w.Report.Notef("A run of the task %s is under way. It is ended if it holds up the next.", taskOf(run))
		patch := fmt.Appendf(nil, `{"spec":{"activeDeadlineSeconds":%d}}`, int64(interval.Seconds()))
		_, patchErr := w.Cluster().BatchV1().Jobs(run.Namespace).
			Patch(ctx, run.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		err = errors.Join(err, kube.IgnoreNotFound(patchErr))
	}
	return err
}
