package services

import (
	"context"
	"errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// A plan is a decision, with what it takes to carry it out.
type plan struct {
	instance instance
	decision serviceplan.Plan
	record   serviceplan.Record
	change   helm.Change
	diff     string
}

// Steps implements release.Plan.
func (p plan) Steps() []step.Step { return p.decision.Steps }

// Do implements release.Plan.
func (p plan) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	switch s.Kind {
	case step.AwaitService:
		return p.instance.await(ctx)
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
