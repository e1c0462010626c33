package apps

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A Preview is what a dry run found.
type Preview struct {
	// Source is nil unless there is one to push. Of it, only what the volume lacks would travel.
	Source *SourceSummary `json:"source,omitempty"`
	Build  bool           `json:"build"`
	// Services would be created.
	Services []string `json:"services,omitempty"`
	// Changes are those to the app's definition, and Diff those to its objects.
	Changes []string `json:"changes"`
	Diff    string   `json:"diff"`
}

// A SourceSummary is the size of a source.
type SourceSummary struct {
	Files   int            `json:"files"`
	Bytes   int64          `json:"bytes"`
	Largest []source.Share `json:"largest"`
}

func (p *plan) preview(ctx context.Context) (Result, error) {
	preview := &Preview{Build: p.building, Services: p.ordered, Changes: append([]string{}, p.next.Differences(p.record())...)}
	if p.source != nil {
		preview.Source = &SourceSummary{Largest: p.source.Index.Largest(5)}
		preview.Source.Files, preview.Source.Bytes = p.source.Index.Totals()
	}
	result := Result{Effect: Planned, Values: appspec.Values{Record: p.next}, Preview: preview}
	if p.moot || p.saveOnly || p.idle(ctx) {
		return result, nil
	}
	if p.building {
		p.next.Image.Reference = unbuilt
	}
	rendering, err := p.render(p.values())
	if err != nil {
		return result, err
	}
	preview.Diff, err = p.Diff(ctx, release.Comparison{Wanted: rendering.Objects, HandMade: p.overwrite, Variables: p.variables(p.next)})
	return result, err
}

// variables names those of the app before and after a change.
func (s *subject) variables(next appspec.Record) []string {
	all := slices.Collect(maps.Keys(next.Spec.Environment))
	for _, variable := range s.running().Epinio.Env {
		all = append(all, variable.Name)
	}
	return all
}

func (s *subject) previewDeletion(ctx context.Context) (Result, error) {
	diff, err := s.Diff(ctx, release.Comparison{Variables: s.variables(s.record())})
	return Result{Effect: Planned, Values: s.stored.Values, Preview: &Preview{Changes: []string{"deleted, with its source, cache and history"}, Diff: diff}}, err
}

// Sync puts the stored definition back over whatever was changed by hand.
func (m Manager) Sync(ctx context.Context, name string) (Result, error) {
	return m.apply(ctx, name, request{action: "sync", overwrite: true})
}

// Diff compares the live objects with the manifest, as if it were pushed with the image that runs.
// With no manifest for the app, it compares them with the stored definition.
func (m Manager) Diff(ctx context.Context, push Push) (string, error) {
	o, err := push.resolve(m.Report)
	if err != nil {
		return "", err
	}
	r := request{action: "diff", overwrite: true}
	if o.describes(push) {
		r.newestChart = true
		r.edit = func(_ context.Context, p *plan) error {
			p.next.Spec = p.next.Spec.Apply(o.change, p.place())
			return nil
		}
	}
	m.DryRun = true
	result, err := m.apply(ctx, o.name, r)
	if err != nil {
		return "", err
	}
	return result.Preview.Diff, nil
}

// describes reports whether there is a manifest that is about the app. One that merely lies in the working directory may be another's.
func (o order) describes(push Push) bool {
	return push.Manifest != "" || o.manifest.Path != "" && cmp.Or(o.manifest.Name, defaultName(o.change.Origin)) == o.name
}
