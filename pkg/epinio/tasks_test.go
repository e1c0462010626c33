package epinio_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

func TestAHungRunOfATaskOutlivesNeitherAPushNorAStop(t *testing.T) {
	inMemory(t, func(w *world) {
		const task = "configuration: {tasks: {sync: {schedule: '@hourly', command: " + memcluster.HangingCommand + "}}}"
		w.push("one", task)
		schedule := memcluster.List[*batchv1.CronJob](w.cluster, w.Namespace())[0]
		owner := metav1.NewControllerRef(schedule, batchv1.SchemeGroupVersion.WithKind("CronJob"))
		w.cluster.Put(&batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{
				Name: "run", Namespace: w.Namespace(), Labels: schedule.Spec.JobTemplate.Labels,
				OwnerReferences: []metav1.OwnerReference{*owner},
			},
			Spec: schedule.Spec.JobTemplate.Spec,
		})
		run := func() *batchv1.Job { return memcluster.Get[*batchv1.Job](w.cluster, w.Namespace(), "run") }

		w.push("two", task)
		w.said("It is ended if it holds up the next")
		w.equal(*run().Spec.ActiveDeadlineSeconds, "3600")
		w.ok(w.Apps().Stop(w.ctx, "shop"))
		w.equal(run() == nil, "true")
	})
}
