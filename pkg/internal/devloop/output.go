package devloop

import (
	"context"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/urlcheck"
)

// A follower shows a pod's log. It can be started over without repeating a line.
type follower struct {
	stop    context.CancelFunc
	running sync.WaitGroup
	// shown is the time of the last line.
	shown time.Time
}

func (f *follower) close() {
	if f.stop != nil {
		f.stop()
	}
	f.running.Wait()
}

// follow shows the pod's log, and tells where it serves. That is repeated after a lost connection, which may have ended
// the log and a local port.
func (s *session) follow(ctx context.Context) error {
	f, pod := &s.follower, s.pod
	f.close()
	ctx, f.stop = context.WithCancel(ctx)
	f.running.Go(func() {
		after := f.shown
		_ = s.Cluster.Log(ctx, pod.App, kube.LogOptions{Follow: true}, func(line kube.Line) bool { // a loss is seen anyway
			if line.Time.After(after) {
				f.shown = line.Time
				s.Log(console.LogLine{Line: line, Instance: "dev"})
			}
			return true
		})
	})
	if len(s.network.URLs) > 0 {
		return nil
	}
	local, err := s.Cluster.Tunnel(ctx, pod.App.Pod, pod.Port)
	if err == nil {
		s.Report.Notef("The app has no route, so dev is served on this machine alone.")
		s.Report.Send(progress.Event{Kind: progress.URL, Text: "http://" + local})
	}
	return err
}

// announce reports the URLs once, when they answer. A process that does not start holds the requests, and must not hold
// up the save that mends it.
func (s *session) announce(ctx context.Context) {
	if s.isAnnounced {
		return
	}
	s.isAnnounced = true
	urls, check := s.network.URLs, urlcheck.Check{
		Cluster: s.Cluster, App: s.app.DevName, Objects: s.network.Objects, HasInstances: true,
		Patience: 30 * time.Second, IsNew: true,
	}
	s.announcing.Go(func() {
		verdicts := check.Run(ctx, urls)
		if ctx.Err() != nil {
			return
		}
		for _, verdict := range verdicts {
			if verdict.Outcome == urlcheck.Misled || verdict.Outcome == urlcheck.Refused {
				s.Report.Warnf("%s does not lead to the pod: %s", verdict.URL, verdict.Reason)
			}
			s.Report.Send(progress.Event{Kind: progress.URL, Text: verdict.URL})
		}
		s.Report.Notef("Watching for changes. Press Ctrl-C to stop.")
	})
}
