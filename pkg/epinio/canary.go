package epinio

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
)

// SetCanary changes the percentage of the requests, from 0 to 99, that an app's canary gets. [PushOptions] start one.
func (a Apps) SetCanary(ctx context.Context, name string, percent int32) (Result, error) {
	return a.apply(ctx, name, appplan.SetCanary(percent))
}

// FinishCanary rolls the canary's version out to all of the app's processes, and then removes the canary.
func (a Apps) FinishCanary(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.FinishCanary())
}

// AbortCanary sends all requests to the stable version again, and removes the canary.
func (a Apps) AbortCanary(ctx context.Context, name string) (Result, error) {
	return a.apply(ctx, name, appplan.AbortCanary())
}
