package release

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// A Writer is a release whose lock is held. Its cluster refuses every write once the lock may have been lost.
type Writer struct {
	Release
	// History follows each write.
	History helm.History

	// waited is true if someone else had the lock first.
	waited bool
	// kept is the abandoned revision that the repair has let stand, if there was one. It has had no probation.
	kept int
}

// Cluster is the connection for all else that is written under the lock.
func (w *Writer) Cluster() *kube.Cluster { return w.Store.Cluster }

// LockRequest is for the release's Lease. Others are told who holds it, and why.
func (r Release) LockRequest(user, action string) kube.LockRequest {
	host, _ := os.Hostname()
	return kube.LockRequest{
		Lease: names.Lease(r.Store.Name), Labels: map[string]string{names.ManagedByLabel: "epinio"},
		Subject: r.String(), Holder: fmt.Sprintf("%s on %s (%s)", user, host, action),
	}
}

// withLock takes the release's Lease for the time of some work. The work's context ends if the Lease is lost.
func (r Release) withLock(ctx context.Context, user, action string, work func(context.Context, *Writer) error) error {
	ctx, lock, err := r.Store.Cluster.Lock(ctx, r.LockRequest(user, action), r.Report)
	if err != nil {
		return err
	}
	defer lock.Release(ctx)

	w := &Writer{Release: r, waited: lock.Waited}
	w.Store.Cluster = lock.Cluster
	err = w.reload(ctx)
	if err == nil {
		err = work(ctx, w)
	}
	if lost := lock.Lost(); err != nil && lost != nil {
		return lost // whatever went wrong followed from that
	}
	return err
}

func (w *Writer) reload(ctx context.Context) error {
	history, err := w.Store.History(ctx)
	if err == nil {
		w.History = history
	}
	return err
}

// Apply writes a revision and does not wait for it. If it cannot be written whole, the previous one is put back.
func (w *Writer) Apply(ctx context.Context, change helm.Change) error {
	if err := w.apply(ctx, change); err != nil {
		return w.undo(ctx, err, Rollout{})
	}
	return nil
}

func (w *Writer) apply(ctx context.Context, change helm.Change) error {
	revision, err := w.Store.Apply(ctx, w.History, change)
	if err != nil {
		return explainRefusal(err)
	}
	w.History = append(w.History, revision)
	if len(w.History) > 1 {
		w.replaceStuckPods(ctx, revision)
	}
	return nil
}

func (w *Writer) replaceStuckPods(ctx context.Context, revision helm.Revision) {
	objects, err := revision.Objects()
	if err == nil {
		err = readiness.ReplaceStuckPods(ctx, w.Cluster(), objects)
	}
	if err != nil && ctx.Err() == nil {
		w.Report.Warnf("%v; if one holds up the update, delete it: kubectl delete pod NAME", err)
	}
}

// Save stores new values as a revision, and touches no object.
func (w *Writer) Save(ctx context.Context, values any, description string) error {
	revision, err := w.Store.Save(ctx, w.History.Head(), values, description)
	if err == nil {
		w.History = append(w.History, revision)
	}
	return err
}

// Amend replaces the values of the newest revision.
func (w *Writer) Amend(ctx context.Context, values any) error {
	return w.replaceHead(w.Store.Amend(ctx, w.History.Head(), values))
}

func (w *Writer) replaceHead(head helm.Revision, err error) error {
	if err == nil {
		w.History[len(w.History)-1] = head
	}
	return err
}

// Prune deletes the revisions that are beyond the history's limit, apart from some to keep.
func (w *Writer) Prune(ctx context.Context, keep ...int) error {
	return w.DeleteRevisions(ctx, w.History.Infos().Surplus(keep...))
}

// DeleteRevisions takes revisions out of the history.
func (w *Writer) DeleteRevisions(ctx context.Context, numbers []int) error {
	for _, number := range numbers {
		if err := w.Store.DeleteRevision(ctx, number); err != nil {
			return err
		}
		w.History = slices.DeleteFunc(slices.Clone(w.History), func(r helm.Revision) bool { return r.Number == number })
	}
	return nil
}

// explainRefusal classifies Helm's errors, which often keep only the text of the API server's.
func explainRefusal(err error) error {
	switch kind := fault.Explain(err).Kind; {
	case kind == fault.Interrupted, kind == fault.TimedOut, kind == fault.InUse:
		return err
	case strings.Contains(err.Error(), "exists and cannot be imported"):
		return fault.InUse.Errorf("an object that the chart needs belongs to something else").Showing(err.Error()).
			Advise("Choose another name, or delete that object.")
	case readiness.IsRefusal(err):
		return readiness.Refused(fault.RolloutFailed, "the change", err.Error())
	case strings.Contains(err.Error(), "is forbidden"):
		return fault.Forbidden.Errorf("you lack a permission").Showing(err.Error()).
			Advise("Ask whoever runs the cluster to allow this.")
	default:
		return err
	}
}
