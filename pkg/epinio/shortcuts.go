package epinio

import (
	"cmp"
	"context"

	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// Pushed is the outcome of [Client.Push].
type Pushed struct {
	Name string
	// Image is by digest.
	Image string
	URLs  []string
	// InternalURL is how other apps of the namespace reach it. It is empty with a chart other than the standard one.
	InternalURL string
	// Changed is false if the app already was as the push asked.
	Changed bool
}

// Push is [Apps.Push], except that an empty Dir means the working directory.
func (c *Client) Push(ctx context.Context, options PushOptions) (Pushed, error) {
	options.Dir = cmp.Or(options.Dir, ".")
	r, err := c.Apps().Push(ctx, options)
	if err != nil {
		return Pushed{}, err
	}
	return Pushed{Name: r.Name, Image: r.Image, URLs: r.URLs, InternalURL: r.InternalURL, Changed: r.Changed}, nil
}

// Render is [RenderApp], except that an empty Dir means the working directory.
func Render(
	ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderOptions, report func(Event),
) (Rendering, error) {
	options.Dir = cmp.Or(options.Dir, ".")
	return RenderApp(ctx, kubeconfig, options, report)
}

// Get is [Apps.Show].
func (c *Client) Get(ctx context.Context, name string) (App, error) { return c.Apps().Show(ctx, name) }

// List is [Apps.List].
func (c *Client) List(ctx context.Context) ([]App, error) { return c.Apps().List(ctx) }

// ListAll is [Apps.List] in [AllNamespaces].
func (c *Client) ListAll(ctx context.Context) ([]App, error) {
	return c.InNamespace(AllNamespaces).List(ctx)
}
