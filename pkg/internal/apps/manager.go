// Package apps is the shell around the pure core: it reads the cluster, lets package app decide, and writes the result.
//
// Every change takes one path. survey reads, plan merges and checks without writing, and carryOut builds, applies and watches.
package apps

import (
	"context"
	"crypto/rand"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// A Manager acts on the apps of one namespace.
type Manager struct {
	Cluster *kube.Cluster
	Report  progress.Reporter
	// DryRun makes every change stop after its plan.
	DryRun bool
}

// A subject is one app as it is stored.
type subject struct {
	release.Release
	release.Survey
	// stored is the head's content, or for a new app a blank record.
	stored helm.Content[appspec.Values]
}

func (m Manager) subject(name string) (*subject, error) {
	store := helm.Store{Cluster: m.Cluster, Kind: helm.App, Name: names.AppRelease(name), Subject: name}
	return &subject{Release: release.Release{Store: store, Report: m.Report}}, names.Check("app", name)
}

// survey reads an app, which need not exist, and all that decides a change to it.
func (m Manager) survey(ctx context.Context, name string, needed []kube.Permission) (*subject, error) {
	s, err := m.subject(name)
	if err != nil {
		return nil, err
	}
	if s.Survey, err = s.Release.Survey(ctx, needed); err != nil {
		return nil, err
	}
	return s, s.decode()
}

// load reads an app that must exist.
func (m Manager) load(ctx context.Context, name string) (*subject, error) {
	s, err := m.subject(name)
	if err == nil {
		err = s.Load(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, s.decode()
}

func (s *subject) decode() (err error) {
	if s.Exists() {
		s.stored, err = read(s.Head())
		return err
	}
	s.stored = helm.Content[appspec.Values]{}
	s.stored.Values.Record = appspec.Record{Name: s.Subject, Spec: appspec.NewSpec(), Salt: rand.Text()}
	return nil
}

func read(revision helm.Revision) (helm.Content[appspec.Values], error) {
	return helm.Read[appspec.Values](revision, appspec.Format)
}

func (s *subject) record() appspec.Record   { return s.stored.Values.Record }
func (s *subject) running() appspec.Running { return s.stored.Values.Running }

func (s *subject) place() appspec.Place {
	return appspec.Place{Name: s.Subject, Namespace: s.Cluster.Namespace, Domain: s.Settings.Domain}
}
