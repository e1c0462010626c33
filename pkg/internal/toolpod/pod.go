package toolpod

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A Pod has the tools, for as long as its client lives.
type Pod struct {
	// Bucket can be used only if the spec has one.
	Tools, Bucket Shell

	cluster   *kube.Cluster
	name      string
	job       *jobs.Job
	stopBeat  context.CancelFunc
	beating   sync.WaitGroup
	restoring bool
}

// Start returns a pod that must be closed.
func Start(ctx context.Context, cluster *kube.Cluster, spec Spec, report progress.Reporter) (*Pod, error) {
	wanted := spec.job()
	if err := jobs.FollowVolumes(ctx, cluster, wanted); err != nil {
		return nil, err
	}
	job, err := jobs.Start(ctx, cluster, jobs.Spec{
		Job: wanted, What: "the data's tools", Failure: fault.Failed, Report: report,
	})
	if err != nil {
		return nil, err
	}
	started, err := job.Await(ctx, job.Started)
	if err == nil && !podstatus.Busy(started, toolsContainer) {
		err = fault.Failed.Errorf("the tools do not run in the image %s", spec.Image).
			Showing(podstatus.Container(started, toolsContainer).State.Terminated.Message).
			Advise("It needs sh, and the tools of BusyBox or coreutils. The entry can name another as operations.image.")
	}
	if err != nil {
		job.Delete(ctx)
		return nil, err
	}
	p := &Pod{
		Tools:   newShell(cluster, kube.Container{Pod: started.Name, Name: toolsContainer}, report),
		Bucket:  newShell(cluster, kube.Container{Pod: started.Name, Name: bucketContainer}, report),
		cluster: cluster, name: started.Name, job: job,
	}
	ctx, p.stopBeat = context.WithCancel(ctx)
	p.beating.Go(func() { p.beat(ctx, 15*time.Second, func(string) {}) })
	return p, nil
}

// beat tells the pod that its client lives. One that is missed does no harm.
func (p *Pod) beat(ctx context.Context, interval time.Duration, answered func(string)) {
	quiet := p.Tools
	quiet.report = nil
	for kube.Pause(ctx, interval); ctx.Err() == nil; kube.Pause(ctx, interval) {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		answer, _ := quiet.Run(attempt, "alive")
		cancel()
		answered(answer)
	}
}

// Watching does some work, and meanwhile reports how much of a file the pod has written. Size may be 0.
func (p *Pod) Watching(ctx context.Context, size int64, work func() (string, error)) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() {
		p.beat(ctx, 2*time.Second, func(answer string) {
			if done, err := strconv.ParseInt(answer, 10, 64); err == nil {
				p.Tools.report.Send(progress.Event{Kind: progress.Transfer, Done: done, Total: size})
			}
		})
	})
	return work()
}

// Received is the name under which the pod has the file that is to be restored.
func (p *Pod) Received() string { return ".partial-client-" + p.name + "-in" }

// Close removes the pod, unless a restore is under way there.
func (p *Pod) Close(ctx context.Context) {
	p.stopBeat()
	p.beating.Wait()
	if !p.restoring {
		p.job.Delete(ctx)
	}
}
