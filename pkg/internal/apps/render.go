package apps

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appchart"
	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// A renderer turns an app's values into objects, with the chart that was chosen for one change.
type renderer struct {
	app   surveyed
	chart *helm.Chart
	// overwrite also undoes what was changed by hand.
	overwrite bool
	isUpgrade bool
	generated release.Generated
}

func (s surveyed) newRenderer(
	ctx context.Context, history helm.History, chart *helm.Chart, trial appplan.Plan, mode appplan.Mode,
) (renderer, error) {
	r := renderer{app: s, chart: chart, overwrite: mode == appplan.Overwrite, isUpgrade: !history.NeedsInstall(chart)}
	var err error
	if chart.Digest() != "" { // our own generates nothing at random
		r.generated, err = s.release.FindGenerated(ctx, r.change(trial.Values()), nil)
	}
	inputs := func(v appspec.Values) []any { return []any{v.UserConfig, v.ChartConfig, v.Epinio.Routes, v.Epinio.Env} }
	if !appspec.Same(inputs(trial.Before()), inputs(trial.Values())) {
		r.generated = r.generated.WithoutDerived()
	}
	return r, err
}

func (r renderer) change(values appspec.Values) helm.Change {
	adjust := appchart.Adjuster(r.chart, values.Workload, r.app.survey.Policy)
	if len(r.generated) > 0 {
		adjust = adjust.Then(r.generated.Keep)
	}
	return helm.Change{Chart: r.chart, Values: values, Overwrite: r.overwrite, Adjust: adjust, IsUpgrade: r.isUpgrade}
}

func (r renderer) render(values appspec.Values) (helm.Rendering, error) {
	return r.app.release.Render(r.change(values))
}

// tryOut renders a draft, so that a bad value or a missing permission shows before the build and not after it.
// It adds to the facts what the objects show.
func (r renderer) tryOut(ctx context.Context, history helm.History, trial appplan.Plan, facts *appplan.Facts) error {
	change := r.change(trial.Values())
	rendering, err := r.app.release.Render(change)
	if err != nil {
		return err
	}
	objects := slices.Concat(rendering.Objects, rendering.Hooks)
	err = r.app.release.CheckKinds(change, rendering)
	if err == nil && !r.app.dryRun {
		err = r.app.release.CanApply(ctx, r.app.survey.Access, change, rendering)
	}
	if err == nil {
		err = r.app.release.CheckOwners(ctx, history, rendering)
	}
	if err != nil || r.chart.Digest() == "" {
		return err
	}
	facts.ChartNeedsAccount = appchart.NeedsAccount(objects, r.app.cluster.Namespace)
	facts.TLSHosts = kubeobj.TLSHosts(objects)
	facts.Ignored, err = r.ignoredKeys(trial, rendering.Objects)
	return err
}

// ignoredKeys finds those of the manifest that make no difference to what someone else's chart renders.
func (r renderer) ignoredKeys(plan appplan.Plan, objects []*unstructured.Unstructured) ([]string, error) {
	trials := plan.Trials()
	if len(trials) == 0 {
		return nil, nil
	}
	again, err := r.render(plan.Values())
	if err != nil {
		return nil, err
	}
	var ignored []string
	for _, trial := range trials {
		varied, err := r.render(trial.Values)
		alike := err == nil && len(varied.Objects) == len(objects)
		for i := 0; alike && i < len(objects) && i < len(again.Objects); i++ {
			alike = kubeobj.AlikeButForChance(objects[i].Object, again.Objects[i].Object, varied.Objects[i].Object)
		}
		if alike {
			ignored = append(ignored, trial.Key)
		}
	}
	return ignored, nil
}
