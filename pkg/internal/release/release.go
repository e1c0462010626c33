// Package release changes a Helm release safely, whether it holds an app, a service or the platform: one writer at a
// time, each revision watched until it runs, a failed one undone, and an abandoned one settled by whoever comes next.
package release

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// A Release is the one of an app, a service or the platform. It need not exist. Only a Writer changes it.
type Release struct {
	Store  helm.Store
	Report progress.Reporter
	// Restarts is how often a new container may die before the revision counts as failed.
	Restarts int32
	// Features are those that this plugin knows for the release's record.
	Features []string
	// OwnerIfNew, if set, is the Job of the preview that the release is to belong to, unless it exists.
	OwnerIfNew *metav1.OwnerReference
}

func (r Release) String() string { return string(r.Store.Kind) + " " + r.Store.Subject }

// Load reads the history of a release that must exist.
func (r Release) Load(ctx context.Context) (helm.History, error) {
	history, err := r.Store.History(ctx)
	if err == nil && !history.Exists() {
		return nil, r.NotFound()
	}
	return history, err
}

// NotFound is the error for a release that does not exist.
func (r Release) NotFound() error {
	s := r.Store
	return fault.NotFound.Errorf("there is no %s %q in namespace %q", s.Kind, s.Subject, s.Cluster.Namespace).
		Advise("See those that there are: kubectl epinio %s list", s.Kind)
}

// CheckChangeable refuses a release whose record would lose something if this plugin wrote it again.
func (r Release) CheckChangeable(history helm.History) error {
	if !history.Exists() {
		return nil
	}
	content, err := helm.Read[struct{}](history.Own())
	if errors.Is(err, helm.ErrNoRecord) { // so there is nothing to lose
		return nil
	} else if err != nil {
		return err
	}
	return content.Header.CheckChangeable("the "+r.String(), r.Features)
}

// Render runs a change's templates for the release, and writes nothing.
func (r Release) Render(change helm.Change) (helm.Rendering, error) {
	return change.Render(r.Store.Cluster, r.Store.Name, r.Store.Cluster.Namespace)
}

// HasLease reports whether the release's Lease exists: someone is at work on it, or was killed before their end.
func (r Release) HasLease(ctx context.Context) bool {
	cluster := r.Store.Cluster
	leases, err := cluster.CoordinationV1().Leases(cluster.Namespace).List(ctx, kube.Named(names.Lease(r.Store.Name)))
	return err == nil && len(leases.Items) > 0
}

func (r Release) wait(revision helm.Revision, secrets []string) (readiness.Wait, error) {
	objects, err := revision.Objects()
	return r.waitFor(objects, secrets), err
}

func (r Release) waitFor(objects []*unstructured.Unstructured, secrets []string) readiness.Wait {
	return readiness.Wait{What: r.String() + " to be ready", Objects: objects, Secrets: secrets, Restarts: r.Restarts}
}

// Await returns when a revision's objects are ready and the named Secrets exist.
func (r Release) Await(ctx context.Context, revision helm.Revision, secrets ...string) error {
	wait, err := r.wait(revision, secrets)
	if err != nil {
		return err
	}
	return readiness.Await(ctx, r.Store.Cluster, wait, r.Report)
}

// NotReady looks once at what Await waits for. It says what is not ready, and returns "" if all is.
func (r Release) NotReady(ctx context.Context, revision helm.Revision, secrets ...string) (string, error) {
	wait, err := r.wait(revision, secrets)
	if err != nil {
		return "", err
	}
	return readiness.Check(ctx, r.Store.Cluster, wait)
}
