package kube

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	leases "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// AwaitUnlocked waits until a Lease is gone, without taking it. It removes one that is no longer renewed.
func (c *Cluster) AwaitUnlocked(ctx context.Context, request LockRequest, report progress.Reporter) error {
	wait := lockWait{request: request, report: report}
	return wait.explain(wait.untilGone(ctx, c.CoordinationV1().Leases(c.Namespace)))
}

// AwaitTurn waits as long as Lock would, and writes nothing.
func (c *Cluster) AwaitTurn(ctx context.Context, request LockRequest, report progress.Reporter) error {
	wait := lockWait{request: request, report: report}
	_, err := wait.untilExpired(ctx, c.CoordinationV1().Leases(c.Namespace))
	return wait.explain(err)
}

// A lockWait is the wait for a Lease that someone else holds.
type lockWait struct {
	request LockRequest
	report  progress.Reporter
	// givesWay ends the wait with ErrHeld as soon as the Lease is renewed.
	givesWay bool
	// holder is the last one that was seen.
	holder string
}

// untilGone returns when the Lease is gone. It removes one that is no longer renewed.
func (w *lockWait) untilGone(ctx context.Context, client leases.LeaseInterface) error {
	for {
		expired, err := w.untilExpired(ctx, client)
		if expired == nil {
			return err
		}
		unchanged := &metav1.Preconditions{ResourceVersion: &expired.ResourceVersion}
		err = client.Delete(ctx, expired.Name, metav1.DeleteOptions{Preconditions: unchanged})
		if !apierrors.IsConflict(err) {
			return IgnoreNotFound(err)
		}
	}
}

// untilExpired returns the Lease once it is no longer renewed, or nil once it is gone.
func (w *lockWait) untilExpired(ctx context.Context, client leases.LeaseInterface) (*coordinationv1.Lease, error) {
	observer := NewObserver(ctx)
	defer observer.Close()
	current := Observe[*coordinationv1.Lease](observer, client, Named(w.request.Lease))
	var expired *coordinationv1.Lease
	var version string
	var since time.Time
	err := observer.Until(func() (bool, error) {
		found := current()
		if len(found) == 0 {
			return true, nil
		}
		lease := found[0]
		if lease.ResourceVersion != version {
			if version != "" && w.givesWay {
				return false, ErrHeld
			}
			version, since = lease.ResourceVersion, time.Now()
		}
		// The times in a Lease are by its holder's clock, so only watching it shows that it is no longer renewed.
		if time.Since(since) < expireAfter {
			w.heldBy(ptr.Deref(lease.Spec.HolderIdentity, "someone"))
			return false, nil
		}
		expired = lease
		return true, nil
	})
	return expired, err
}

func (w *lockWait) heldBy(holder string) {
	if w.holder == "" {
		w.report.Notef("Waiting for %s, which is held by %s", w.request.Subject, holder)
	}
	w.holder = holder
}

// explain names the holder if time has run out.
func (w *lockWait) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && w.holder != "" {
		return fault.InUse.Errorf("%s is held by %s", w.request.Subject, w.holder).
			Advise("Try again when that is done, or wait longer with --timeout.")
	}
	return err
}
