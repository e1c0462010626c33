package apps

import (
	"context"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appchart"
	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
)

// A renderer turns an app's values into objects, with the chart that was chosen for one change.
type renderer struct {
	app   surveyed
	chart *helm.Chart
	// overwrite also undoes what was changed by hand.
	overwrite bool
}

func (r renderer) change(values appspec.Values) helm.Change {
	adjust := appchart.Adjuster(r.chart, values.Workload, r.app.survey.Policy)
	return helm.Change{Chart: r.chart, Values: values, Overwrite: r.overwrite, Adjust: adjust}
}

func (r renderer) render(values appspec.Values) (helm.Rendering, error) {
	return r.change(values).Render(r.app.cluster, r.app.release.Store.Name, r.app.cluster.Namespace)
}

// tryOut renders a draft once, so that a bad value or a missing permission shows before the build and not after it.
// It reports whether the chart leaves a ServiceAccount for us to create.
func (r renderer) tryOut(
	ctx context.Context, stored appplan.Stored, draft appplan.Draft, facts appplan.Facts,
) (needsAccount bool, err error) {
	values, err := appplan.TrialValues(stored, draft, facts)
	if err != nil {
		return false, err
	}
	rendering, err := r.render(values)
	if err != nil {
		return false, err
	}
	objects := slices.Concat(rendering.Objects, rendering.Hooks)
	if !r.app.dryRun {
		err = r.app.release.CanApply(ctx, r.app.survey.Access, objects)
	}
	return r.chart.Digest() != "" && appchart.NeedsAccount(objects, stored.Namespace), err
}
