// Package services creates, changes, describes and deletes instances of the catalog's services. Each is one Helm
// release. Package serviceplan makes the decisions; this one gathers their facts and carries out their steps.
package services

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
)

// A Manager acts on the services of one namespace.
type Manager struct {
	Cluster *kube.Cluster
	Report  progress.Reporter
	// DryRun makes every change stop after its plan.
	DryRun bool
	// OwnerIfNew, if set, is the Job of the preview that new services belong to.
	OwnerIfNew *metav1.OwnerReference
}

// An instance is one service, as it was stored when it was read.
type instance struct {
	name    string
	release release.Release
	history helm.History
	// content is that of the newest revision that is ours, and empty if there is none.
	content helm.Content[serviceplan.Values]
}

func (i instance) cluster() *kube.Cluster     { return i.release.Store.Cluster }
func (i instance) releaseName() string        { return i.release.Store.Name }
func (i instance) record() serviceplan.Record { return i.content.Values.Record }

// finished is false if no revision was ever written whole.
func (i instance) finished() bool { return slices.ContainsFunc(i.history, helm.Revision.Whole) }

// release returns a service's release, which need not exist.
func (m Manager) release(name string) (release.Release, error) {
	return release.Release{
		Store:    helm.Store{Cluster: m.Cluster, Kind: helm.Service, Name: names.ServiceRelease(name), Subject: name},
		Report:   m.Report.ForService(m.Cluster.Namespace, name),
		Restarts: 2, // a server may well die once or twice while its peers start
		Features: serviceplan.Features.Names(), OwnerIfNew: m.OwnerIfNew,
	}, names.Check("service", name)
}

func newInstance(r release.Release, history helm.History) (instance, error) {
	i := instance{name: r.Store.Subject, release: r, history: history}
	if !history.Exists() {
		return i, nil
	}
	var err error
	i.content, err = helm.Read[serviceplan.Values](history.Own())
	return i, err
}

// load reads an instance that must exist.
func (m Manager) load(ctx context.Context, name string) (instance, error) {
	r, err := m.release(name)
	if err != nil {
		return instance{}, err
	}
	history, err := r.Load(ctx)
	if err != nil {
		return instance{}, err
	}
	return newInstance(r, history)
}

// survey reads a service's release, which need not exist, and the surroundings that decide a change to it.
func (m Manager) survey(ctx context.Context, name string) (release.Release, release.Survey, error) {
	r, err := m.release(name)
	if err != nil {
		return r, release.Survey{}, err
	}
	var needed []kube.Permission
	if !m.DryRun {
		needed = release.Permissions()
	}
	survey, err := r.Survey(ctx, needed)
	return r, survey, err
}

// Record returns what is stored of an instance.
func (m Manager) Record(ctx context.Context, name string) (serviceplan.Record, error) {
	i, err := m.load(ctx, name)
	return i.record(), err
}

// Find is Record for a caller that may create the instance. Finished is false if its first revision was never
// written whole, so that only ordering it again can make it start.
func (m Manager) Find(ctx context.Context, name string) (record serviceplan.Record, finished bool, err error) {
	i, err := m.load(ctx, name)
	return i.record(), i.finished(), err
}

// Await returns when an instance is ready, has its connection details, and can be connected to.
func (m Manager) Await(ctx context.Context, name string) error {
	i, err := m.load(ctx, name)
	if err != nil {
		return err
	}
	return i.await(ctx)
}

func (i instance) await(ctx context.Context) error {
	secrets, err := i.record().ConnectionSecrets(i.cluster().Namespace)
	if err != nil {
		return err
	}
	if head := i.history.Head(); head.Partial {
		return fault.RolloutFailed.Errorf("the service %s was not set up to the end", i.name).Showing(i.content.Description).
			Advise("Try that again, with other settings if need be: kubectl epinio service update %s --wait", i.name)
	}
	waiting := i.release.Report.Beginf("Waiting for %s", i.name)
	if err := i.release.Await(ctx, i.history.Head(), secrets...); err != nil {
		return fmt.Errorf("service %s: %w", i.name, err)
	}
	if err := i.awaitRouting(ctx); err != nil {
		return err
	}
	waiting.Endf("%s is ready", i.name)
	return nil
}

// awaitRouting returns when pods can connect to an instance that is ready, at the address that apps are given.
func (i instance) awaitRouting(ctx context.Context) error {
	services, err := i.endpoints(ctx)
	if err != nil || len(services) == 0 {
		return err
	}
	return readiness.AwaitRouting(ctx, i.cluster(), services[0].Name)
}
