package systems

import (
	"cmp"
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/previews"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
)

// A preview must not expire under its own push. So that keeps it from ending sooner than shortestHold, and if it is
// killed, a preview with a shorter TTL goes after that.
const (
	shortestHold = 30 * time.Second
	renewEvery   = 10 * time.Second
)

// A previewRun is what a push to a preview does besides changing apps. Its methods do nothing on a nil one.
type previewRun struct {
	placed
	store    previews.Store
	lifetime systemplan.Lifetime
	seeds    seeds
	// onlyBuilds leaves the seeds for a later push.
	onlyBuilds bool

	mu      sync.Mutex
	preview previews.Preview
}

// findPreview checks that the push can have its preview, and writes nothing.
func findPreview(ctx context.Context, p placed, push Push) (*previewRun, error) {
	if p.Preview == "" {
		return nil, nil //nolint:nilnil // which stands for a push to no preview
	}
	r := &previewRun{placed: p, onlyBuilds: push.BuildOnly}
	var err error
	r.lifetime, err = lifetimeOf(p.Environment, push.TTL)
	if err != nil {
		return nil, err
	}
	r.store, err = previews.Open(p.apps.Cluster, p.Name, p.Preview)
	if err != nil {
		return nil, err
	}
	r.preview, err = r.store.AwaitNames(ctx, p.Members(), sync.OnceFunc(func() {
		p.apps.Report.Notef("Waiting for what is left of an earlier preview of that name to go.")
	}))
	if err != nil {
		return nil, err
	}
	return r, r.findSeeds(ctx)
}

func lifetimeOf(environment manifest.Environment, given time.Duration) (systemplan.Lifetime, error) {
	if given == 0 {
		declared, _ := systemplan.ParseTTL(environment.TTL) // it has been checked, or is empty
		return systemplan.Lifetime{TTL: cmp.Or(declared, systemplan.DefaultTTL)}, nil
	}
	if err := systemplan.CheckTTL(given); err != nil {
		return systemplan.Lifetime{}, fault.Invalid.Errorf("the TTL %v is not valid: %w", given, err)
	}
	return systemplan.Lifetime{TTL: given, Exact: true}, nil
}

func (r *previewRun) current() previews.Preview {
	if r == nil {
		return previews.Preview{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.preview
}

func (r *previewRun) owner() *metav1.OwnerReference { return r.current().Owner() }
func (r *previewRun) expires() time.Time            { return r.current().Expires() }

// update changes the Job, one change at a time.
func (r *previewRun) update(change func(previews.Preview) (previews.Preview, error)) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.preview, err = change(r.preview)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		return fault.NotFound.Errorf("the preview %s has been deleted meanwhile", r.Preview).
			Advise("To make it anew, run the command again.")
	}
	return err
}

// during makes sure that the preview exists while its apps are changed, and starts its time when that is over.
func (r *previewRun) during(ctx context.Context, changeApps func(context.Context) error) error {
	if r == nil {
		return changeApps(ctx)
	}
	if r.apps.DryRun {
		r.describeSeeds()
		return changeApps(ctx)
	}
	before := r.expires()
	hold := r.lifetime
	hold.TTL = max(hold.TTL, shortestHold)
	extend := func(ctx context.Context, lifetime systemplan.Lifetime) error {
		return r.update(func(p previews.Preview) (previews.Preview, error) {
			return r.store.SetExpiry(ctx, p, lifetime.Expiry(r.store.Now(), before))
		})
	}
	var err error
	if r.current().Exists() {
		err = extend(ctx, hold)
	} else {
		err = r.create(ctx, hold.TTL)
	}
	if err != nil {
		return err
	}

	held, end := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for kube.Pause(held, renewEvery); held.Err() == nil; kube.Pause(held, renewEvery) {
			if err := extend(held, hold); fault.Is(err, fault.NotFound) {
				end()
			}
		}
	})
	err = changeApps(held)
	if err == nil {
		err = r.seedByCommand(held)
	}
	if err == nil {
		sweepImages(held, r.apps)
	}
	end()
	renewing.Wait()

	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	endErr := extend(ctx, r.lifetime)
	if fault.Is(endErr, fault.NotFound) { // whatever went wrong followed from that
		return endErr
	}
	return cmp.Or(err, endErr)
}

func (r *previewRun) create(ctx context.Context, ttl time.Duration) error {
	platform, err := settingstore.Load(ctx, r.apps.Cluster, nil)
	if err != nil {
		return err
	}
	policy, err := r.apps.Cluster.Policy(ctx)
	if err != nil {
		return err
	}
	r.preview, err = r.store.Create(ctx, ttl, r.seeds.due, platform, policy)
	return err
}
