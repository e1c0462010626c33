package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// Transient reports whether the same request may work when repeated: no verdict came, or the server was busy.
func Transient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return !permanent(err)
	}
	code := status.Status().Code
	return code == http.StatusGone || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}

// permanent is true of what fails on this machine, before any server has a say.
func permanent(err error) bool {
	_, explained := errors.AsType[*fault.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// client-go keeps only the text of a login plugin's failure.
	return explained || untrusted || err != nil && strings.Contains(err.Error(), "getting credentials: ")
}

// A Backoff spaces out the attempts at something that keeps failing, and in the end gives up.
// The zero value is ready for use.
type Backoff struct {
	pause, total time.Duration
}

const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Second
	giveUpAfter   = 5 * time.Minute
)

// Wait pauses before the next attempt, given how the last one ended. It returns an error if there is to be none.
func (b *Backoff) Wait(ctx context.Context, err error) error {
	switch {
	case err == nil:
		*b = Backoff{}
	case !Transient(err):
		return err
	case b.total >= giveUpAfter:
		return fmt.Errorf("giving up after %v of failures: %w", giveUpAfter, err)
	}
	b.pause = min(max(2*b.pause, shortestPause), longestPause)
	b.total += b.pause
	Pause(ctx, b.pause)
	return context.Cause(ctx)
}

// Retry repeats what can safely be repeated, until it works or there is no point. Its pauses add up to about a minute.
func Retry(ctx context.Context, try func(context.Context) error) error {
	var backoff Backoff
	for {
		err := try(ctx)
		if err == nil || backoff.total > time.Minute || backoff.Wait(ctx, err) != nil {
			return err
		}
	}
}

// An outage tells the user, once, that requests have been failing for a while. They are retried in many places.
type outage struct {
	report progress.Reporter

	mu    sync.Mutex
	since time.Time
	told  bool
}

func (o *outage) watch(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		switch {
		case request.Context().Err() != nil:
		case err == nil && response.StatusCode >= http.StatusInternalServerError:
			o.note(errors.New(response.Status))
		default:
			o.note(err)
		}
		return response, err
	})
}

func (o *outage) note(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case err == nil:
		o.since, o.told = time.Time{}, false
	case o.since.IsZero():
		o.since = time.Now()
	case !o.told && time.Since(o.since) > 5*time.Second:
		o.told = true
		o.report.Hintf("requests to the cluster keep failing, and are tried again: %v", err)
	}
}

// Pause sleeps, unless the context ends first.
func Pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

// CleanupContext returns a context for cleaning up, which outlives an interrupt or a timeout by a few seconds.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
