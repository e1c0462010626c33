package build

import (
	"context"

	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

// A Standby is the next build's Job, started ahead of time. The unexported methods do nothing on a nil one.
type Standby struct {
	// next is the latest build that was planned, which the coming one will most likely be like.
	next *staging.Build
	job  *staging.Run
	stop context.CancelFunc
}

// Start starts the Job, if a build has been seen and none is waiting yet. It keeps it waiting until ctx ends.
func (s *Standby) Start(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) {
	if s.job != nil || s.next == nil {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	job, err := s.next.Standby(ctx, cluster, report)
	if err != nil {
		stop()
		report.Warnf("could not start the next build ahead of time: %v", err)
		return
	}
	s.job, s.stop = job, stop
}

// Close deletes a Job that is still waiting.
func (s *Standby) Close(ctx context.Context) {
	if s.job != nil {
		s.stop()
		s.job.Abandon(ctx)
	}
}

func (s *Standby) expect(b staging.Build) {
	if s != nil {
		b.RegistryStarting = false
		s.next = &b
	}
}

func (s *Standby) built(image appspec.Image) {
	if s != nil && s.next != nil {
		s.next.Previous = image
	}
}

// take returns the Job if it is wanted and fits the build. One that does not is left for staging.Clear.
func (s *Standby) take(ctx context.Context, locked *kube.Cluster, b staging.Build, wanted bool) *staging.Run {
	if s == nil || s.job == nil {
		return nil
	}
	job := s.job
	s.job = nil
	s.stop()
	if !wanted || !job.Claim(ctx, locked, b) {
		return nil
	}
	return job
}

// keepWarm leaves the next build's Job waiting, if that is asked for. A watch has its own.
func (s FromSource) keepWarm(ctx context.Context, cluster *kube.Cluster, r recipe, newest appspec.Image) {
	duration, report := ptr.Deref(s.KeepWarm, r.app.Settings.KeepWarm), r.app.Report
	if duration <= 0 || s.Standby != nil {
		return
	}
	isWarm := false
	if r.docker == nil || newest.Engine == appspec.Kaniko {
		r.build.Previous = newest
		var err error
		isWarm, err = r.build.KeepWarm(ctx, cluster, duration)
		if err != nil {
			report.Warnf("could not keep the next build warm: %v", err)
			return
		}
	}
	if isWarm {
		report.Notef("The next build's pod waits for %v.", duration)
	} else if s.KeepWarm != nil {
		report.Notef("No build is kept warm, as %s has none of its own in the cluster.", r.build.App)
	}
}
