package epinio_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

const hangingTask = "configuration: {tasks: {sync: {schedule: '@hourly', command: " + memcluster.HangingCommand + "}}}"

// startRun does what the CronJob's controller would.
func (w *world) startRun(name string) {
	schedule := memcluster.List[*batchv1.CronJob](w.cluster, w.Namespace())[0]
	owner := metav1.NewControllerRef(schedule, batchv1.SchemeGroupVersion.WithKind("CronJob"))
	w.cluster.Put(&batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: w.Namespace(), Labels: schedule.Spec.JobTemplate.Labels,
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: schedule.Spec.JobTemplate.Spec,
	})
}

func (w *world) job(name string) *batchv1.Job {
	return memcluster.Get[*batchv1.Job](w.cluster, w.Namespace(), name)
}

func TestAHungRunOfATaskOutlivesNeitherAPushNorAStop(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", hangingTask)
		w.startRun("run")
		w.push("two", hangingTask)
		w.said("It is ended if it holds up the next")
		w.equal(*w.job("run").Spec.ActiveDeadlineSeconds, "3600")
		w.ok(w.Apps().Stop(w.ctx, "shop"))
		w.equal(w.job("run") == nil, "true")
	})
}

func TestAnUndoLimitsOnlyTheRunsOfTheFailedVersion(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", hangingTask)
		w.startRun("good")
		time.AfterFunc(2*time.Second, func() { w.startRun("bad") })
		crash := map[string]string{memcluster.CrashLaterVariable: "yes"}
		w.fails(7, "undone", errorOf(w.Apps().SetVariables(w.ctx, "shop", crash, epinio.UpdateOptions{})))
		w.equal([]any{w.job("good").Spec.ActiveDeadlineSeconds, *w.job("bad").Spec.ActiveDeadlineSeconds}, "[<nil> 3600]")
	})
}
