package systems

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// A member is one app's part in a run. It is that app's apps.Team.
type member struct {
	run     *run
	key     string
	report  progress.Reporter
	pending apps.Pending
	// needs are deployed first. The giver, if there is one, has the image that this app would build.
	needs []*member
	giver *member

	// image is set, or else known to be missing, once hasImage is closed.
	image     appspec.Image
	hasImage  chan struct{}
	imageOnce sync.Once
	// result and err are set once done is closed.
	result apps.Result
	err    error
	done   chan struct{}
}

func newMember(r *run, key string) *member {
	return &member{
		run: r, key: key, report: r.apps.Report.ForApp(r.apps.Cluster.Namespace, r.targets[key].Name),
		hasImage: make(chan struct{}), done: make(chan struct{}),
	}
}

// heldUp is the error of an app that had to wait for one that has failed.
type heldUp struct{ by string }

func (h heldUp) Error() string { return "it was not deployed, because " + h.by + " has failed" }

// holdUp is the error for those who wait for a member that is done, and has failed.
func (m *member) holdUp() error {
	if held, ok := errors.AsType[heldUp](m.err); ok {
		return held
	}
	return heldUp{m.key}
}

func (m *member) carryOut(ctx context.Context) {
	defer close(m.done)
	if plan := m.pending.Plan(); !plan.MakesImage() {
		m.offerImage(plan.Record().Image)
	}
	m.result, m.err = m.pending.Run(ctx, m.run.preview.owner())
	m.offerImage(m.result.Values.Record.Image) // it has failed, or someone else has built it meanwhile
	if m.run.apps.DryRun && m.giver != nil {
		m.report.Notef("It would get the image of %s, which has the same source and variables.", m.giver.key)
	}
	m.report.Send(progress.Event{Kind: progress.Done})
}

func (m *member) offerImage(image appspec.Image) {
	m.imageOnce.Do(func() {
		m.image = image
		close(m.hasImage)
	})
}

// CreateService implements apps.Team. The first app that asks creates it, and the others wait for that.
func (m *member) CreateService(ctx context.Context, order services.Order) error {
	r := m.run
	creation, _ := r.creations.LoadOrStore(order.Name, newOnce())
	return creation.(*once).do(ctx, func() error {
		m.report.Notef("Creating the service %s (%s)", order.Name, order.Catalog)
		manager := services.Manager{Cluster: r.apps.Cluster, Report: m.report, OwnerIfNew: r.preview.owner()}
		_, err := manager.Create(ctx, order, false)
		return err
	})
}

// MakeImage implements apps.Team.
func (m *member) MakeImage(ctx context.Context, cluster *kube.Cluster, work build.Work) (appspec.Image, error) {
	if m.giver != nil {
		image, err := m.takeImage(ctx, cluster, work)
		if err != nil || image.Reference != "" {
			return image, err
		}
	}
	select {
	case m.run.builders <- struct{}{}:
		defer func() { <-m.run.builders }()
	case <-ctx.Done():
		return appspec.Image{}, context.Cause(ctx)
	}
	image, err := work.Make(ctx, cluster)
	if err == nil {
		m.offerImage(image)
	}
	return image, err
}

// takeImage copies the giver's. It returns the zero value if the app has to build its own after all.
func (m *member) takeImage(ctx context.Context, cluster *kube.Cluster, work build.Work) (appspec.Image, error) {
	giver := m.giver
	m.report.Notef("It gets the image of %s, which has the same source and variables.", giver.key)
	if err := await(ctx, giver.hasImage); err != nil {
		return appspec.Image{}, err
	}
	if giver.image.Reference == "" {
		if err := await(ctx, giver.done); err != nil {
			return appspec.Image{}, err
		}
		if giver.err != nil {
			return appspec.Image{}, giver.holdUp()
		}
	}
	if giver.image.Inputs != work.Inputs { // someone else has changed one of them meanwhile
		return appspec.Image{}, nil
	}
	image, err := work.Reuse(ctx, cluster, appspec.Record{Name: m.run.targets[giver.key].Name, Image: giver.image})
	if fault.Is(err, fault.Failed) && ctx.Err() == nil { // pods may reach a registry that this machine cannot
		m.report.Notef("That could not be copied, so it is built again: %v", err)
		return appspec.Image{}, nil
	}
	return image, err
}

// AwaitTurn implements apps.Team.
func (m *member) AwaitTurn(ctx context.Context) error {
	for _, needed := range m.needs {
		var waiting progress.Step // the zero value reports nothing
		if !isClosed(needed.done) {
			waiting = m.report.Beginf("Waiting for %s", needed.key)
		}
		if err := await(ctx, needed.done); err != nil {
			return fmt.Errorf("waiting for %s: %w", needed.key, err)
		}
		if needed.err != nil {
			return needed.holdUp()
		}
		if err := needed.awaitRouting(ctx); err != nil {
			return err
		}
		waiting.Endf("%s is done", needed.key)
	}
	return m.run.preview.seedServices(ctx, m.run.targets[m.key], m.report)
}

// awaitRouting returns when other apps can connect to one that is done. Its probation is usually long enough for that.
func (m *member) awaitRouting(ctx context.Context) error {
	if m.pending.Probation() >= readiness.RoutingDelay {
		return nil
	}
	return readiness.AwaitRouting(ctx, m.run.apps.Cluster, names.Workload(m.run.targets[m.key].Name))
}
