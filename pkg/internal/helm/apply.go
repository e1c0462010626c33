package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A Change is a new revision.
type Change struct {
	Chart *Chart
	// Values is anything that marshals to a JSON object.
	Values      any
	Description string
	// Outcome is Unverified, unless there is nothing to watch.
	Outcome revisions.Outcome
	// Overwrite also undoes what was changed by hand.
	Overwrite bool
	// IsUpgrade is what Render tells the templates. Apply knows by itself.
	IsUpgrade bool
	// HoldRoutes leaves the routes that serve as they are, until SwitchRoutes.
	HoldRoutes bool
	// Adopt takes over objects that exist already, whoever made them.
	Adopt  bool
	Adjust Adjuster
	// Written, if set, is called once the objects are in the cluster. That is two round trips before Apply returns.
	Written func([]*unstructured.Unstructured, error)
}

func toMap(values any) (map[string]any, error) {
	encoded, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	var result map[string]any
	return result, kubejson.Unmarshal(encoded, &result) // unlike encoding/json, it keeps integers
}

// Apply renders a change and writes its objects. It does not wait for them. Render has checked the values.
func (s Store) Apply(ctx context.Context, after History, change Change) (Revision, error) {
	revision, err := s.apply(ctx, after, change)
	if !errors.Is(err, driver.ErrReleaseExists) {
		return revision, err
	}
	// The program helm, which does not know our lock, has added a revision since the history was read.
	after, err = s.History(ctx)
	if err != nil {
		return Revision{}, err
	}
	return s.apply(ctx, after, change)
}

func (s Store) apply(ctx context.Context, after History, change Change) (Revision, error) {
	config, err := s.configuration(ctx)
	if err != nil {
		return Revision{}, err
	}
	config.Capabilities, err = change.Chart.capabilities(s.Cluster)
	if err != nil {
		return Revision{}, err
	}
	values, err := toMap(change.Values)
	if err != nil {
		return Revision{}, err
	}
	loaded, err := change.Chart.load()
	if err != nil {
		return Revision{}, err
	}
	if err := s.keepArchive(ctx, change.Chart); err != nil {
		return Revision{}, err
	}
	client := config.KubeClient.(*applier)
	client.overwrite, client.holdRoutes = change.Overwrite, change.HoldRoutes
	client.readsEarly = change.Chart.archive == nil
	defer client.reading.Wait()
	storage := &hookAdjuster{Driver: config.Releases.Driver, adjust: change.Adjust}
	config.Releases.Driver = storage
	client.written = sync.OnceFunc(func() {
		if change.Written != nil {
			change.Written(kubeobj.Parse(storage.manifest))
		}
	})

	var release *helmrelease.Release
	if after.NeedsInstall(change.Chart) {
		release, err = s.install(config, after, change, loaded, values)
	} else {
		config.Releases.Driver = withKnownHead(config.Releases.Driver, after.Head())
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace = s.Cluster.Namespace
		upgrade.Labels = s.labelsFor(change)
		upgrade.ResetValues, upgrade.SkipSchemaValidation = true, true
		upgrade.Description = change.Description
		upgrade.Timeout = hookTimeout
		upgrade.PostRenderer, upgrade.TakeOwnership = change.Adjust, change.Adopt
		release, err = upgrade.Run(s.Name, loaded, values)
	}
	if err != nil {
		return Revision{}, err
	}
	client.written() // an installation has not said so yet
	return fromHelm(release), nil
}

func (s Store) labelsFor(change Change) map[string]string {
	return map[string]string{
		kindLabel: string(s.Kind), subjectLabel: s.Subject,
		outcomeLabel: string(cmp.Or(change.Outcome, revisions.Unverified)), savedLabel: "false",
		partialLabel: "false",
	}
}

func (s Store) install(
	config *action.Configuration, after History, change Change, loaded *chart.Chart, values map[string]any,
) (*helmrelease.Release, error) {
	if after.Exists() {
		head, err := after.Head().decode()
		if err != nil {
			return nil, err
		}
		config.Releases.Driver = reinstaller{config.Releases.Driver, head}
	}
	install := action.NewInstall(config)
	install.Replace = after.Exists()
	install.ReleaseName = s.Name
	install.Namespace = s.Cluster.Namespace
	install.Labels = s.labelsFor(change)
	install.Description = change.Description
	install.Timeout = hookTimeout
	install.PostRenderer, install.TakeOwnership = change.Adjust, change.Adopt
	install.SkipSchemaValidation = true
	var err error
	install.SkipCRDs, err = s.hasAllKinds(change.Chart, values)
	if err != nil {
		return nil, err
	}
	release, err := install.Run(loaded, values)
	for _, earlier := range after {
		if err == nil && earlier.Status == revisions.StatusDeployed { // an upgrade would do this itself
			err = supersede(config, earlier)
		}
	}
	return release, err
}

// hasAllKinds reports whether the chart's folder crds has nothing new. Helm would try to create each definition,
// which most users may not even try.
func (s Store) hasAllKinds(c *Chart, values map[string]any) (bool, error) {
	if len(c.stored.CRDObjects()) == 0 {
		return true, nil
	}
	loaded, err := c.load()
	if err == nil {
		err = chartutil.ProcessDependenciesWithMerge(loaded, values)
	}
	if err != nil {
		return false, err
	}
	missing, err := missingDefinitions(s.Cluster, loaded)
	return len(missing) == 0, err
}

func supersede(config *action.Configuration, revision Revision) error {
	release, err := revision.decode()
	if err != nil {
		return err
	}
	release.Info.Status = helmrelease.StatusSuperseded
	return config.Releases.Update(release)
}
