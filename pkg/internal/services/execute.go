package services

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// A plan is a decision, with what it takes to carry it out.
type plan struct {
	decision serviceplan.Plan
	record   serviceplan.Record
	change   helm.Change
	diff     string
	tools    toolbox
	// objects are those that the change renders.
	objects []*unstructured.Unstructured
}

// Steps implements release.Plan.
func (p plan) Steps() []step.Step { return p.decision.Steps }

// Do implements release.Plan.
func (p plan) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	i, err := newInstance(w.Release, w.History) // as the earlier steps have left it
	if err != nil {
		return err
	}
	if s == p.Steps()[0] && s.Kind != step.AwaitService && i.history.Exists() {
		if err := awaitRestores(ctx, w); err != nil {
			return err
		}
	}
	switch s.Kind {
	case step.AwaitService:
		return i.await(ctx)
	case step.GrowVolumes:
		return i.grow(ctx, p.record, p.decision.Growths, false)
	case step.EnsureBackupVolume:
		_, err := w.Cluster().EnsureClaim(ctx, p.tools.volume(p.objects))
		return err
	case step.TryRotation:
		return p.tryRotation(ctx, i)
	case step.ChangePassword:
		return p.changePassword(ctx, w, i)
	case step.SaveDataRecord:
		return writeDataRecord(ctx, w, p.decision.Data)
	case step.Apply:
		change := p.change
		change.Outcome = revisions.Verified // nobody will watch it, so it must not look abandoned
		return w.Apply(ctx, change)
	case step.Deploy:
		return p.deploy(ctx, w)
	default:
		return s.Unsupported()
	}
}

func (p plan) deploy(ctx context.Context, w *release.Writer) error {
	secrets, err := p.record.ConnectionSecrets(w.Cluster().Namespace)
	if err != nil {
		return err
	}
	starting := w.Report.Beginf("Starting %s", p.record.Name)
	if err := w.Deploy(ctx, release.Rollout{Change: p.change, Secrets: secrets}); err != nil {
		return err
	}
	deployed, err := newInstance(w.Release, w.History)
	if err == nil {
		err = deployed.awaitRouting(ctx)
	}
	if err != nil {
		return fault.Explain(err).Advise("The change stays. To wait for it: kubectl epinio service update %s --wait",
			p.record.Name)
	}
	starting.Endf("%s is ready", p.record.Name)
	return nil
}

// CleanUp implements release.Plan. It removes old revisions, and the charts that only they needed.
func (p plan) CleanUp(ctx context.Context, w *release.Writer) {
	if !step.Contains(p.Steps(), step.SaveDataRecord) {
		return
	}
	err := w.Prune(ctx)
	var charts []string
	for _, revision := range w.History {
		content, readErr := helm.Read[serviceplan.Values](revision)
		charts = append(charts, content.Values.Record.ChartDigest)
		if !errors.Is(readErr, helm.ErrNoRecord) {
			err = errors.Join(err, readErr)
		}
	}
	if err == nil {
		err = w.Store.PruneArchives(ctx, charts...)
	}
	if err != nil && ctx.Err() == nil {
		w.Report.Warnf("could not tidy up: %v", err)
	}
}
