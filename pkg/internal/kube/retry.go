package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Transient reports whether the same request may work when repeated: no verdict came, or the server was busy.
func Transient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return true
	}
	code := status.Status().Code
	return code == http.StatusGone || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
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
