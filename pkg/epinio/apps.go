package epinio

import (
	"context"
	"path/filepath"

	"github.com/epinio/kubectl-epinio/pkg/internal/image"
)

// Apps acts on the apps of a client's namespace.
type Apps struct{ client *Client }

// Apps returns the calls for apps.
func (c *Client) Apps() Apps { return Apps{c} }

// Get describes one app as List does.
func (a Apps) Get(ctx context.Context, name string) (App, error) {
	return a.client.status().Get(ctx, name)
}

// Show is Get with the instances' usage and recent warnings, as far as the cluster tells them.
func (a Apps) Show(ctx context.Context, name string) (App, error) {
	return a.client.status().Show(ctx, name)
}

// List describes the apps in order of name, with a number of requests that does not grow with them.
func (a Apps) List(ctx context.Context) ([]App, error) { return a.client.status().List(ctx) }

// Names lists the apps without reading them.
func (a Apps) Names(ctx context.Context) ([]string, error) { return a.client.status().Names(ctx) }

// History lists an app's revisions, oldest first.
func (a Apps) History(ctx context.Context, name string) ([]Revision, error) {
	return a.client.status().History(ctx, name)
}

// Events lists what the cluster still remembers about an app's objects and instances, oldest first.
func (a Apps) Events(ctx context.Context, name string) ([]AppEvent, error) {
	return a.client.status().Events(ctx, name)
}

// WatchList passes on what List returns, at once and whenever that changes, until the context ends.
func (a Apps) WatchList(ctx context.Context, emit func([]App)) error {
	return a.client.status().WatchList(ctx, emit)
}

// SBOMs returns the bills of materials of the image that an app runs.
func (a Apps) SBOMs(ctx context.Context, name string) ([]SBOM, error) {
	return a.client.status().SBOMs(ctx, name)
}

// Components lists what bills of materials name, once each, whichever format they are in.
func Components(sboms []SBOM) []Component { return image.Components(sboms) }

// A Manifest is an app's definition as an epinio.yml.
type Manifest struct {
	Text string
	// HasVariables means that the text holds their values, which may be secret.
	HasVariables bool
}

// Manifest describes an app as a file to be saved in the folder dir. Pushing that file changes nothing.
func (a Apps) Manifest(ctx context.Context, name, dir string) (Manifest, error) {
	folder, err := filepath.Abs(dir)
	if err != nil {
		return Manifest{}, err
	}
	described, err := a.client.status().Manifest(ctx, name, folder)
	if err != nil {
		return Manifest{}, err
	}
	text, err := described.Text()
	return Manifest{Text: text, HasVariables: len(described.Configuration.Environment) > 0}, err
}
