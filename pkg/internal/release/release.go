// Package release changes a release safely, whether it holds an app or a service: one writer at a time, each revision
// watched until it runs, a failed one undone, and an abandoned one finished by whoever comes next.
package release

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// A Release is a store with its history as it was last read.
type Release struct {
	helm.Store
	History helm.History
	Report  progress.Reporter
	// Restarts is how often a new container may die before the revision counts as failed.
	Restarts int32
}

// Refresh reads the history.
func (r *Release) Refresh(ctx context.Context) (err error) {
	r.History, err = r.Store.History(ctx)
	return err
}

// Load is Refresh for a release that must exist.
func (r *Release) Load(ctx context.Context) error {
	if err := r.Refresh(ctx); err != nil || r.Exists() {
		return err
	}
	return r.NotFound()
}

// NotFound is the error for a release that does not exist.
func (r *Release) NotFound() error {
	return fault.NotFound.Errorf("there is no %s %q in namespace %q", r.Kind, r.Subject, r.Cluster.Namespace).
		Advise("See those that there are: kubectl epinio %s list", r.Kind)
}

// Exists reports whether there is a release.
func (r *Release) Exists() bool { return len(r.History) > 0 }

// Head returns the newest revision.
func (r *Release) Head() helm.Revision { return r.History.Head() }

func (r *Release) String() string { return string(r.Kind) + " " + r.Subject }

// Lock takes the release's Lease and reads the history again. Until unlock, the release's Cluster is one that
// stops writing if the Lease is lost, and the returned context then ends. Given the work's error,
// unlock puts that loss in the place of whatever followed from it.
func (r *Release) Lock(ctx context.Context, user, action string) (_ context.Context, unlock func(*error), err error) {
	host, _ := os.Hostname()
	ctx, lock, err := r.Cluster.Lock(ctx, kube.Claim{
		Lease: names.Lease(r.Name), Labels: map[string]string{names.ManagedByLabel: "epinio"},
		Subject: r.String(), Holder: fmt.Sprintf("%s on %s (%s)", user, host, action),
	}, r.Report)
	if err != nil {
		return nil, nil, err
	}
	unguarded := r.Cluster
	r.Cluster = lock.Cluster
	unlock = func(failure *error) {
		if lost := lock.Lost(); *failure != nil && lost != nil {
			*failure = lost
		}
		r.Cluster = unguarded
		lock.Release(ctx)
	}
	if err := r.Refresh(ctx); err != nil {
		unlock(&err)
		return nil, nil, err
	}
	return ctx, unlock, nil
}

// WasCutShort finds the Lease of a deletion that was killed after it had removed the release.
func (r *Release) WasCutShort(ctx context.Context) bool {
	leases, err := r.Cluster.CoordinationV1().Leases(r.Cluster.Namespace).List(ctx, kube.Named(names.Lease(r.Name)))
	return err == nil && len(leases.Items) > 0
}

// repairWait is how long an abandoned rollout gets to finish before it is undone.
const repairWait = 8 * time.Second

// Repair settles a revision whose client was killed or cut off.
func (r *Release) Repair(ctx context.Context) error {
	head := r.Head()
	if !r.Exists() || head.Settled() {
		return nil
	}
	r.Report.Notef("An earlier change to %s was cut short, and is settled first.", r)
	if head.Applied() {
		waiting, cancel := context.WithTimeout(ctx, repairWait)
		err := r.await(waiting, head, nil)
		cancel()
		if err == nil {
			return r.verify(ctx)
		}
	}
	if _, err := r.undo(ctx, "the command was cut short"); err != nil {
		return explainRefusal(err)
	}
	return nil
}

// Apply writes a revision and does not wait for it. If it cannot be written whole, the previous one is put back.
func (r *Release) Apply(ctx context.Context, change helm.Change) error {
	revision, err := r.Store.Apply(ctx, r.History, change)
	if err != nil {
		return r.fail(ctx, explainRefusal(err))
	}
	r.History = append(r.History, revision)
	return nil
}

// Roll writes a revision and watches it until it runs. If it does not, the previous one is put back.
func (r *Release) Roll(ctx context.Context, change helm.Change, secrets ...string) error {
	if err := r.Apply(ctx, change); err != nil {
		return err
	}
	if err := r.await(ctx, r.Head(), secrets); err != nil {
		return r.fail(ctx, err)
	}
	return r.verify(ctx)
}

// Wait describes what it takes for a revision to run.
func (r *Release) Wait(revision helm.Revision, secrets []string) (readiness.Wait, error) {
	objects, err := revision.Objects()
	return readiness.Wait{What: r.String() + " to be ready", Objects: objects, Secrets: secrets, Restarts: r.Restarts}, err
}

func (r *Release) await(ctx context.Context, revision helm.Revision, secrets []string) error {
	wait, err := r.Wait(revision, secrets)
	if err != nil {
		return err
	}
	return readiness.Await(ctx, r.Cluster, wait, r.Report)
}

// verify marks the head as seen to run.
func (r *Release) verify(ctx context.Context) error {
	verified, err := r.MarkVerified(ctx, r.Head())
	if err == nil {
		r.History[len(r.History)-1] = verified
	}
	return err
}

// fail undoes the change that has just failed, and says in the error how things stand.
func (r *Release) fail(ctx context.Context, cause error) error {
	failure := fault.Explain(cause)
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	err := r.Refresh(ctx)
	restored := false
	if err == nil {
		restored, err = r.undo(ctx, failure.Error())
	}
	switch {
	case err != nil:
		return failure.Advise("The change could not be undone now. The next command on %s will settle it.", r)
	case restored:
		return failure.Advise("The change was undone: the previous version is still in place.")
	default:
		return failure
	}
}

// undo marks an unsettled head as failed, and reports whether it went back to a version that ran.
// A version that was applied whole stays if there is no such one, so that its logs can be read.
func (r *Release) undo(ctx context.Context, reason string) (restored bool, err error) {
	head := r.Head()
	if !r.Exists() || head.Settled() {
		return false, nil
	}
	previous, found := r.History.LastSettled()
	if found {
		objects, err := previous.Objects()
		if err != nil {
			return false, err
		}
		if restored = previous.Outcome == helm.Verified && len(objects) > 0; restored || !head.Applied() {
			// In this order: until it is marked, the head stays a job for the next command.
			if err := r.Restore(ctx, previous); err != nil {
				return false, err
			}
		}
	}
	if _, err := r.MarkFailed(ctx, head, reason); err != nil {
		return false, err
	}
	return restored, r.Refresh(ctx)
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
		return fault.Forbidden.Errorf("you lack a permission").Showing(err.Error()).Advise("Ask whoever runs the cluster to allow this.")
	default:
		return err
	}
}
