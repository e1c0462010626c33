package staging

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// standbyAnnotation is on a Job that is no build yet.
const standbyAnnotation = "epinio.io/standby"

// Standby starts a Job ahead of its source. It needs no lock, as the Job leaves the volume alone until Finish.
// The Job is kept waiting until ctx ends, and soon after that ends by itself.
func (b Build) Standby(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (*Run, error) {
	run, err := b.start(ctx, cluster, report, map[string]string{standbyAnnotation: "true"})
	if err != nil {
		return nil, err
	}
	go func() {
		for kube.Pause(ctx, keepAliveEvery); ctx.Err() == nil; kube.Pause(ctx, keepAliveEvery) {
			if pod := run.waitingPod(ctx); pod != nil {
				// If this fails, the Job ends, and the next build starts one of its own.
				_, _ = cluster.Output(ctx, kube.Container{
					Pod: pod.Name, Name: stagingjob.BuildContainer,
				}, stagingjob.KeepAliveCommand()...)
			}
		}
	}()
	return run, nil
}

const keepAliveEvery = 20 * time.Second

func (r *Run) waitingPod(ctx context.Context) *corev1.Pod {
	pods, err := r.cluster.CoreV1().Pods(r.Namespace).List(ctx, jobs.Pods(r.job.Name))
	if err != nil || len(pods.Items) == 0 || pods.Items[0].DeletionTimestamp != nil || r.job.Ended(&pods.Items[0]) {
		return nil
	}
	return &pods.Items[0]
}

// Claim turns a standby into the build b, and reports whether it could: it has to be the very Job that b would start.
func (r *Run) Claim(ctx context.Context, b Build) bool {
	have, want := r.spec(r.id), b.spec(r.id)
	want.Token, want.Registry.Patience = have.Token, have.Registry.Patience
	if !appspec.Same(have, want) || r.waitingPod(ctx) == nil {
		return false
	}
	r.Builder, r.Target = b.Builder, b.Target
	_, err := r.cluster.BatchV1().Jobs(r.Namespace).Patch(ctx, r.job.Name, types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, standbyAnnotation), metav1.PatchOptions{})
	return err == nil
}
