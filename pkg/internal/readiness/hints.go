package readiness

import (
	"context"
	"errors"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// hintAfter is how long something may take before we say what it is waiting for.
const hintAfter = 10 * time.Second

// A Hinter says, now and then, what a long wait is for.
type Hinter struct {
	report  progress.Reporter
	next    time.Time
	last    string
	said    time.Time
	explain func(context.Context) string
}

// NewHinter returns a Hinter that asks explain what the wait is for.
func NewHinter(report progress.Reporter, explain func(context.Context) string) *Hinter {
	return &Hinter{report: report, next: time.Now().Add(hintAfter), explain: explain}
}

// Tick reports a hint if one is due. Call it whenever the wait wakes.
func (h *Hinter) Tick(ctx context.Context) {
	if time.Now().Before(h.next) {
		return
	}
	h.next = time.Now().Add(hintAfter)
	if hint := h.explain(ctx); hint != "" && (hint != h.last || time.Since(h.said) > time.Minute) {
		h.last, h.said = hint, time.Now()
		h.report.Hintf("%s", hint)
	}
}

// ExplainTimeout makes a missed deadline say what was being waited for.
func (h *Hinter) ExplainTimeout(ctx context.Context, err error, what string) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	timedOut := fault.TimedOut.Errorf("timed out waiting for %s", what).
		Advise("If it is only slow, allow more time with --timeout.")
	if hint := h.explain(ctx); hint != "" {
		return timedOut.Showing(hint)
	}
	return timedOut
}
