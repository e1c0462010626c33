package epinio

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/export"
)

// ExportOptions say what to export, and where. At least one of Folder and Registry is set.
type ExportOptions struct {
	// Format is "helm", which is the default, "manifests" or "flux".
	Folder, Format string
	// Image is the address that you will load the image to, for the export to refer to.
	Image string
	// IncludeSecrets adds the values of variables, configurations and services.
	// WithServices adds the charts and values of bound services, without their data.
	IncludeSecrets, WithServices bool

	// Registry is HOST[/PATH], below which the image and the chart are published. RegistrySecret has its login.
	Registry, RegistrySecret                     string
	ImageName, ImageTag, ChartName, ChartVersion string
}

// Export takes an app out, in a form that needs no part of Epinio. It returns the addresses of what it has published.
func (a Apps) Export(ctx context.Context, name string, options ExportOptions) ([]string, error) {
	if err := a.client.refuseDryRun("an export"); err != nil {
		return nil, err
	}
	options.Format = cmp.Or(options.Format, export.Helm)
	return export.Export(ctx, a.client.apps(), name, export.Options(options))
}

// Import makes the export in a folder an ordinary app. The empty name means the exported one's.
func (a Apps) Import(ctx context.Context, folder, name string, app AppOptions) (Result, error) {
	result, err := export.Import(ctx, a.client.apps(), folder, name, app.change())
	return appResult(name, result, err)
}

// Promote runs an app's image in another client's namespace too, with no build. Commands, processes and tasks come
// along. The target keeps its own environment, routes, bindings and size. It is a dry run if either client is one.
func (a Apps) Promote(ctx context.Context, name string, to *Client) (Result, error) {
	result, err := export.Promote(ctx, a.client.cluster, name, a.client.towards(to))
	return appResult(name, result, err)
}

// towards returns another client's manager, with what this one was told about how to change apps.
func (c *Client) towards(to *Client) apps.Manager {
	target := to.apps()
	target.DryRun = to.dryRun || c.dryRun
	target.Message = cmp.Or(to.message, c.message)
	target.Probation = cmp.Or(to.probation, c.probation)
	return target
}
