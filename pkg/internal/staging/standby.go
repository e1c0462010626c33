package staging

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// Standby starts a Job ahead of its source. It needs no lock, as the Job leaves the volume alone until Finish.
// The Job is kept waiting until ctx ends, and soon after that ends by itself.
func (b Build) Standby(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (*Run, error) {
	emptyVolume, err := b.ensureVolume(ctx, cluster)
	if err != nil {
		return nil, err
	}
	run := b.newRun(cluster, report)
	run.emptyVolume = emptyVolume
	if err := run.create(ctx, true); err != nil {
		return nil, err
	}
	go run.keepAlive(ctx, cluster)
	return run, nil
}

// keepAlive has the Job go on waiting for its source until ctx ends. If that fails, the Job ends, and says why.
func (r *Run) keepAlive(ctx context.Context, cluster *kube.Cluster) {
	for kube.Pause(ctx, keepAliveEvery); ctx.Err() == nil; kube.Pause(ctx, keepAliveEvery) {
		if pod := r.waitingPod(ctx, cluster); pod != nil {
			builder := kube.Container{Pod: pod.Name, Name: stagingjob.BuildContainer}
			_, _ = cluster.Output(ctx, builder, r.keepAliveCommand()...)
		}
	}
}

func (b Build) keepAliveCommand() []string {
	if b.Kaniko {
		return stagingjob.KanikoKeepAliveCommand()
	}
	return stagingjob.KeepAliveCommand()
}

const keepAliveEvery = 20 * time.Second

func (r *Run) waitingPod(ctx context.Context, cluster *kube.Cluster) *corev1.Pod {
	pods, err := cluster.CoreV1().Pods(r.Namespace).List(ctx, jobs.Pods(r.job.Name))
	if err != nil || len(pods.Items) == 0 || !takesSource(&pods.Items[0]) {
		return nil
	}
	return &pods.Items[0]
}

// Claim turns a standby into the build b, and reports whether it could: it must be the same Job that b would start.
// From then on it writes through the connection that holds the app's lock.
func (r *Run) Claim(ctx context.Context, locked *kube.Cluster, b Build) bool {
	if r.fingerprint() != b.fingerprint() || r.waitingPod(ctx, locked) == nil {
		return false
	}
	r.Builder, r.Target = b.Builder, b.Target
	r.cluster = locked
	_, err := r.cluster.BatchV1().Jobs(r.Namespace).Patch(ctx, r.job.Name, types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, names.StandbyAnnotation), metav1.PatchOptions{})
	return err == nil
}
