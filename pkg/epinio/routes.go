package epinio

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
)

// RouteOptions say what comes with a route.
type RouteOptions struct {
	// CertificateFile and KeyFile are PEM files for the route's host. With no KeyFile, the first has the key too.
	CertificateFile, KeyFile string
}

// AddRoute gives an app one more route, HOST or HOST/PATH. For one that it has, this renews the certificate.
func (a Apps) AddRoute(ctx context.Context, name, route string, options RouteOptions) (Result, error) {
	var pair routes.KeyPair
	if file := cmp.Or(options.CertificateFile, options.KeyFile); file != "" {
		var err error
		pair, err = routes.ReadKeyPair(file, cmp.Or(options.KeyFile, file))
		if err != nil {
			return Result{Name: name}, err
		}
	}
	return a.change(ctx, name, apps.Change{Request: appplan.AddRoute(route, pair.DNSNames), Certificate: pair})
}

// RemoveRoute takes a route from an app. A certificate stays, since other apps of the namespace may use it.
func (a Apps) RemoveRoute(ctx context.Context, name, route string) (Result, error) {
	return a.apply(ctx, name, appplan.RemoveRoute(route))
}

// Routes lists those that an app serves.
func (a Apps) Routes(ctx context.Context, name string) ([]Route, error) {
	return a.client.status().Routes(ctx, name)
}
