// Package appstore reads apps from their releases, for the commands that change them and those that only look.
package appstore

import (
	"cmp"
	"context"
	"errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// Release returns an app's release, which need not exist.
func Release(cluster *kube.Cluster, name string, report progress.Reporter) (release.Release, error) {
	return release.Release{
		Store:    helm.Store{Cluster: cluster, Kind: helm.App, Name: names.AppRelease(name), Subject: name},
		Report:   report.ForApp(cluster.Namespace, name),
		Features: appspec.Features.Names(),
	}, names.Check("app", name)
}

// An App is one as it was stored when it was read.
type App struct {
	History helm.History
	// Values are those of the newest revision that is ours.
	Values appspec.Values
}

// Load reads an app that must exist.
func Load(ctx context.Context, cluster *kube.Cluster, name string) (App, error) {
	r, err := Release(cluster, name, nil)
	if err != nil {
		return App{}, err
	}
	history, err := r.Load(ctx)
	if err != nil {
		return App{}, err
	}
	values, err := Values(history.Own())
	return App{history, values}, err
}

// LoadDeployed is Load for an app that must have been deployed.
func LoadDeployed(ctx context.Context, cluster *kube.Cluster, name string) (App, error) {
	app, err := Load(ctx, cluster, name)
	if err == nil && !app.Values.Deployed() {
		return App{}, appplan.NotDeployed(name)
	}
	return app, err
}

// LoadForCopy reads an app that must exist, with its surroundings, in order to write it out in another form.
// It refuses one that uses features which this plugin does not know, since the copy would lack them.
func LoadForCopy(ctx context.Context, r release.Release) (App, release.Survey, error) {
	survey, err := r.Survey(ctx, nil)
	if err != nil {
		return App{}, survey, err
	}
	if !survey.History.Exists() {
		return App{}, survey, r.NotFound()
	}
	values, err := Values(survey.History.Head())
	return App{survey.History, values}, survey, cmp.Or(err, r.CheckChangeable(survey.History))
}

// Values decodes one revision.
func Values(revision helm.Revision) (appspec.Values, error) {
	content, err := helm.Read[appspec.Values](revision)
	return content.Values, err
}

// Versions decodes every revision, apart from those that were made by hand.
func Versions(history helm.History) ([]appplan.Version, error) {
	var versions []appplan.Version
	for _, revision := range history {
		values, err := Values(revision)
		if errors.Is(err, helm.ErrNoRecord) {
			continue
		} else if err != nil {
			return nil, err
		}
		versions = append(versions, appplan.Version{Info: revision.Info, Values: values})
	}
	return versions, nil
}
