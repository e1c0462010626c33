package services

import (
	"context"
	"io"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/backups"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// A Clone says where a copy of a service's data goes.
type Clone struct {
	// To has the namespace, and Name is the service there.
	To   Manager
	Name string
	// Settings are laid over the source's.
	Settings map[string]string
	// Confirm, if set, is asked before the data of a service that exists is replaced.
	Confirm func() error
}

// Clone copies an instance's data to another of its entry, which it creates if need be. That has a password of its
// own, and no schedule.
func (m Manager) Clone(ctx context.Context, name string, c Clone) ([]step.Step, error) {
	source, err := m.load(ctx, name)
	if err != nil {
		return nil, err
	}
	exists, err := c.checkTarget(ctx, source)
	if err != nil {
		return nil, err
	}
	if err := m.Backups(name).CheckCopy(ctx); err != nil {
		return nil, err
	}
	if exists && c.Confirm != nil {
		if err := c.Confirm(); err != nil {
			return nil, err
		}
	}
	steps := []step.Step{step.AwaitService.On(c.Name), step.CopyData.On(c.Name)}
	order := Order{
		Name: c.Name, Catalog: source.record().Catalog, Settings: labels.Merge(source.record().Settings, c.Settings),
	}
	if !exists {
		if err := c.To.Check(ctx, order); err != nil {
			return nil, err
		}
		steps = slices.Insert(steps, 0, step.CreateService.On(c.Name))
	}
	if m.DryRun {
		return steps, nil
	}
	return step.Run(ctx, steps, func(ctx context.Context, s step.Step) error {
		switch s.Kind {
		case step.CreateService:
			_, err := c.To.Create(ctx, order, false)
			return err
		case step.AwaitService:
			return c.To.Await(ctx, c.Name)
		default:
			return m.copyData(ctx, name, c, exists)
		}
	})
}

// checkTarget reports whether it exists.
func (c Clone) checkTarget(ctx context.Context, source instance) (bool, error) {
	existing, err := c.To.load(ctx, c.Name)
	if fault.Is(err, fault.NotFound) {
		return false, c.To.refuseKeptData(ctx, c.Name)
	} else if err != nil {
		return false, err
	}
	if existing.history.Head().Same(source.history.Head()) { // not by name, since two contexts may lead to one cluster
		return false, fault.Invalid.Errorf("%s cannot be cloned to itself", c.Name).
			Advise("Give the copy another name, or another namespace.")
	}
	target, finished := existing.record(), existing.finished()
	if from := source.record().Catalog; target.Catalog != from {
		return false, fault.InUse.Errorf("%s exists, and is a %s and no %s", c.Name, target.Catalog, from).
			Advise("Give the copy another name.")
	}
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		if finished && target.Settings[key] != c.Settings[key] {
			return false, fault.InUse.Errorf("%s exists, with another value of %s", c.Name, key).
				Advise("Give the copy another name, or leave out the setting.")
		}
	}
	return finished, nil
}

// refuseKeptData keeps a clone from picking that up, and replacing it unasked.
func (m Manager) refuseKeptData(ctx context.Context, name string) error {
	r, err := m.release(name)
	if err != nil {
		return err
	}
	facts, err := gatherDeletion(ctx, r, nil)
	if err == nil && len(facts.Data.OwnedClaims(name, facts.Claims))+len(facts.Data.Objects) > 0 {
		return fault.InUse.Errorf("the name %s belongs to the data that a deleted service has left", name).
			Advise("Choose another name, or destroy that first: kubectl epinio service delete %s", name)
	}
	return err
}

// copyData passes the data through this machine, which is the only place that is sure to reach both.
func (m Manager) copyData(ctx context.Context, name string, c Clone, hasData bool) error {
	// The target tells how far the stream is.
	report := m.Report
	m.Report = func(event progress.Event) {
		if !slices.Contains([]progress.Kind{progress.Begin, progress.End, progress.Transfer}, event.Kind) {
			report.Send(event)
		}
	}
	return backups.Pipe(func(to io.Writer) error {
		_, _, err := m.Backups(name).Write(ctx, to)
		return err
	}, func(from io.Reader) error {
		_, _, err := c.To.Backups(c.Name).Restore(ctx, backups.Restore{File: from, NoBackup: !hasData})
		return err
	})
}
