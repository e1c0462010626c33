package kube

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	leases "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

const (
	renewEvery = 3 * time.Second
	// A holder stops writing well before others may take over, so that its requests in flight have landed.
	writeFor    = 11 * time.Second
	expireAfter = 15 * time.Second
)

// A LockRequest describes the lock that is wanted.
type LockRequest struct {
	Lease   string
	Labels  map[string]string
	Subject string // what it guards, for messages
	Holder  string // who wants it and why, for other people's messages
}

// A Lock is a Lease that is renewed until it is released.
type Lock struct {
	// Cluster refuses to write once the Lease may have passed to someone else.
	Cluster *Cluster
	// Waited is true if someone else had the Lease first.
	Waited bool

	leases   leases.LeaseInterface
	lease    *coordinationv1.Lease
	deadline atomic.Int64 // by the wall clock, which unlike the monotonic one runs on while a laptop sleeps
	loss     error
	stop     context.CancelFunc
}

// Lock waits for the Lease. The context that it returns ends if the Lease is lost.
func (c *Cluster) Lock(
	ctx context.Context, request LockRequest, report progress.Reporter,
) (context.Context, *Lock, error) {
	return c.lock(ctx, lockWait{request: request, report: report})
}

// ErrHeld means that someone who is still at work has the Lease.
var ErrHeld = errors.New("the lock is held")

// TryLock is Lock for optional work. It waits only to tell a holder who is at work from one who was killed, and
// returns ErrHeld for the first.
func (c *Cluster) TryLock(ctx context.Context, request LockRequest) (*Lock, error) {
	_, lock, err := c.lock(ctx, lockWait{request: request, givesWay: true})
	return lock, err
}

func (c *Cluster) lock(ctx context.Context, wait lockWait) (context.Context, *Lock, error) {
	lock := &Lock{leases: c.CoordinationV1().Leases(c.Namespace)}
	lock.loss = fault.InUse.Errorf("lost the lock on %s, because this machine was asleep, cut off or logged out",
		wait.request.Subject).
		Advise("Run the command again.")
	var err error
	lock.Cluster, err = c.guarded(lock.Lost)
	if err != nil {
		return nil, nil, err
	}
	if err := lock.acquire(ctx, wait); err != nil {
		return nil, nil, err
	}
	// Renewal outlasts an interrupt, because undoing a change needs the lock too.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	held, end := context.WithCancelCause(ctx)
	lock.stop = stop
	go func() {
		lock.renew(renewing)
		end(lock.loss)
	}()
	return held, lock, nil
}

// Lost returns an error if the Lease may have passed to someone else.
func (l *Lock) Lost() error {
	if time.Now().UnixNano() > l.deadline.Load() {
		return l.loss
	}
	return nil
}

func (l *Lock) acquire(ctx context.Context, wait lockWait) error {
	request := wait.request
	for {
		now := time.Now()
		lease, err := l.leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: request.Lease, Labels: request.Labels},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &request.Holder, LeaseDurationSeconds: new(int32(expireAfter.Seconds())),
				AcquireTime: &metav1.MicroTime{Time: now}, RenewTime: &metav1.MicroTime{Time: now},
			},
		}, metav1.CreateOptions{})
		if err == nil {
			l.lease = lease
			l.deadline.Store(now.Add(writeFor).UnixNano())
			return nil
		}
		if apierrors.IsAlreadyExists(err) {
			l.Waited = true
			err = wait.untilGone(ctx, l.leases)
		}
		if err != nil {
			return wait.explain(err)
		}
	}
}

// renew returns when the Lease is released or lost.
func (l *Lock) renew(ctx context.Context) {
	for Pause(ctx, renewEvery); ctx.Err() == nil; Pause(ctx, renewEvery) {
		now := time.Now()
		// With the uid in it, the patch fails on a successor's Lease of the same name.
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"renewTime":%q}}`,
			l.lease.UID, now.UTC().Format(metav1.RFC3339Micro))
		attempt, cancel := context.WithTimeout(ctx, renewEvery)
		_, err := l.leases.Patch(attempt, l.lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		cancel()
		if err == nil {
			l.deadline.Store(now.Add(writeFor).UnixNano())
		} else if !Transient(err) {
			break
		}
	}
	l.deadline.Store(0)
}

// Release gives the Lease up. If that fails, it expires.
func (l *Lock) Release(ctx context.Context) {
	l.stop()
	ctx, cancel := CleanupContext(ctx)
	defer cancel()
	_ = l.leases.Delete(ctx, l.lease.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &l.lease.UID}})
}
