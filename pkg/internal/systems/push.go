package systems

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// A Push says what to push, and how.
type Push struct {
	checkout.SystemOptions
	BuildOnly, ClearCache bool
	Canary                *int32
	Engine                appspec.Engine
	KeepWarm              *time.Duration
	// TTL is a preview's. Zero means the manifest's.
	TTL time.Duration
	// Parallel is how many images are built at once. Zero means DefaultParallel.
	Parallel int

	// These are for watching, as in apps.Push. Standby is used only if there is one app.
	Exclude   []string
	Standby   *build.Standby
	MustExist []string
}

// DefaultParallel is the number of builds at once.
const DefaultParallel = 3

// Push plans the change to each app, and only if all are sound carries them out. An app that fails holds up those that
// need it, and no others. The result is set even then.
func (m Manager) Push(ctx context.Context, push Push) (Result, error) {
	p, err := m.place(push.SystemOptions)
	if err != nil {
		return Result{}, err
	}
	if err := cmp.Or(p.checkOverlay(), push.check(p)); err != nil {
		return Result{}, err
	}
	if push.BuildOnly {
		m.Report.Notef("Building %s for %s", p.Name, p.where())
	} else {
		m.Report.Notef("Pushing %s to %s", p.Name, p.where())
	}
	p.Target(p.Apps[0]).WarnAboutManifest(p.apps.Cluster.Namespace, m.Report)
	if len(p.Selected) > 1 || p.Preview != "" { // a waiting pod would keep a preview's volume from going
		push.Standby = nil
	}

	r := newRun(p, cmp.Or(push.Parallel, DefaultParallel))
	sources := sources{opened: map[string]func() (checkout.Code, error){}}
	defer sources.close()
	r.targets, r.left, err = p.expand(ctx)
	if err != nil {
		return Result{}, err
	}
	var group errgroup.Group
	group.Go(func() (err error) { r.preview, err = findPreview(ctx, p, push); return })
	codes := make([]checkout.Code, len(p.Selected))
	codeErr := forEach(p.Selected, func(i int, key string) (err error) {
		codes[i], err = sources.open(ctx, p, r.targets[key], push.Exclude)
		return p.about(key, err)
	})
	if err := cmp.Or(group.Wait(), codeErr); err != nil {
		return Result{}, err
	}

	result, err := r.changeAll(ctx, func(_ context.Context, key string, target checkout.Target) (apps.Change, error) {
		one := apps.Push{
			BuildOnly: push.BuildOnly, ClearCache: push.ClearCache, Canary: push.Canary, Engine: push.Engine,
			Standby: push.Standby, KeepWarm: push.KeepWarm, MustExist: slices.Contains(push.MustExist, target.Name),
		}
		return one.ChangeFor(target, codes[slices.Index(p.Selected, key)]), nil
	})
	for _, app := range result.Apps {
		app.Result.AddSource(codes[slices.Index(p.Selected, app.Key)])
	}
	return result, err
}

func (push Push) check(p placed) error {
	switch {
	case push.Canary != nil && len(p.Selected) > 1:
		return fault.Invalid.Errorf("a canary is of one app").Advise("Name it with --only.")
	case push.TTL != 0 && p.Preview == "":
		return fault.Invalid.Errorf("only a preview expires").Advise("Name one with --preview, or leave out --ttl.")
	case push.Parallel < 0:
		return fault.Invalid.Errorf("the number of builds at once must be 1 or more, not %d", push.Parallel)
	default:
		return nil
	}
}

// sources reads each source once, however many apps have it.
type sources struct {
	mu     sync.Mutex
	opened map[string]func() (checkout.Code, error)
}

func (s *sources) open(ctx context.Context, p placed, target checkout.Target, exclude []string) (checkout.Code, error) {
	rules := target.Rules()
	rules.Exclude = slices.Concat(rules.Exclude, exclude)
	staging := target.Staging()
	id := appspec.Digest(target.Change.Origin, rules.Ignore, rules.Exclude, staging.BuildMode, staging.DockerfilePath)
	s.mu.Lock()
	if s.opened[id] == nil {
		report := p.apps.Report.ForApp(p.apps.Cluster.Namespace, target.Name)
		s.opened[id] = sync.OnceValues(func() (checkout.Code, error) {
			return checkout.Open(ctx, target.Change.Origin, staging, rules, report)
		})
	}
	open := s.opened[id]
	s.mu.Unlock()
	return open()
}

func (s *sources) close() {
	for _, open := range s.opened {
		code, _ := open() // its error has been reported
		code.Close()
	}
}
