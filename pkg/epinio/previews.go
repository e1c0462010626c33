package epinio

import (
	"context"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/systems"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Previews acts on the previews of a client's namespace. [Systems.Push] makes them.
type Previews struct{ client *Client }

// Previews returns the calls for previews.
func (c *Client) Previews() Previews { return Previews{c} }

// A SystemPreview is a copy of a system that expires. It has nothing to do with a dry run's [Preview].
type SystemPreview = view.SystemPreview

// A PreviewName says which one is meant.
type PreviewName struct {
	Name string
	// System is needed only if several have a preview of that name. The default is that of the manifest, if Dir has one
	// or Manifest names one.
	System, Dir, Manifest string
}

func (n PreviewName) name() systems.PreviewName {
	return systems.PreviewName{
		Name: n.Name, System: n.System, Manifest: checkout.Options{Dir: n.Dir, Manifest: n.Manifest},
	}
}

// List describes those of every system, in order of name.
func (p Previews) List(ctx context.Context) ([]SystemPreview, error) {
	return p.client.systems().Previews(ctx)
}

// Get describes one.
func (p Previews) Get(ctx context.Context, name PreviewName) (SystemPreview, error) {
	return p.client.systems().Preview(ctx, name.name())
}

// Extend makes one last for a time from now, or with zero as long as a push would. It returns the new end.
func (p Previews) Extend(ctx context.Context, name PreviewName, ttl time.Duration) (time.Time, error) {
	return p.client.systems().ExtendPreview(ctx, name.name(), ttl)
}

// Delete removes one with all its data, and waits for that. If confirm is set and returns an error, nothing is changed.
func (p Previews) Delete(ctx context.Context, name PreviewName, confirm func(SystemPreview) error) error {
	return p.client.systems().DeletePreview(ctx, name.name(), confirm)
}

// ParseTTL reads a time as the manifest has it: 90m, 72h or 7d.
func ParseTTL(text string) (time.Duration, error) { return systemplan.ParseTTL(text) }
