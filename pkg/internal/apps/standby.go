package apps

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

// A standby is the next build's Job, started ahead of time. All its methods do nothing on a nil one.
type standby struct {
	manager Manager
	// build is the latest that was planned, which the next will most likely be like.
	build *staging.Build
	run   *staging.Run
	stop  context.CancelFunc
}

func (s *standby) remember(b staging.Build) {
	if s != nil {
		b.RegistryStarting = false
		s.build = &b
	}
}

func (s *standby) built(image appspec.Image) {
	if s != nil && s.build != nil {
		s.build.Previous = image
	}
}

func (s *standby) prepare(ctx context.Context) {
	if s.run != nil || s.build == nil {
		return
	}
	ctx, s.stop = context.WithCancel(ctx)
	var err error
	if s.run, err = s.build.Standby(ctx, s.manager.Cluster, s.manager.Report); err != nil {
		s.stop()
		s.manager.Report.Warnf("could not start the next build ahead of time: %v", err)
	}
}

// take returns the Job if it is wanted and fits the build. One that does not is left for staging.Clear.
func (s *standby) take(ctx context.Context, b staging.Build, wanted bool) *staging.Run {
	if s == nil || s.run == nil {
		return nil
	}
	run := s.run
	s.run = nil
	if s.stop(); !wanted || !run.Claim(ctx, b) {
		return nil
	}
	return run
}

func (s *standby) dismiss(ctx context.Context) {
	if s.run != nil {
		s.stop()
		s.run.Abandon(ctx)
	}
}
