package apps

import (
	"context"
	"fmt"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A version is a revision with its content.
type version struct {
	helm.Revision
	helm.Content[appspec.Values]
}

// ran reports whether the revision's record is one that was seen to run.
func (v version) ran() bool {
	return v.Settled() && v.Outcome == helm.Verified && v.Values.Deployed() && !v.Values.Record.Waiting
}

func (s *subject) versions() ([]version, error) {
	var all []version
	for _, revision := range s.History {
		content, err := read(revision)
		if err != nil {
			return nil, err
		}
		all = append(all, version{revision, content})
	}
	return all, nil
}

// History lists an app's revisions, oldest first.
func (m Manager) History(ctx context.Context, name string) ([]view.Revision, error) {
	s, err := m.load(ctx, name)
	if err != nil {
		return nil, err
	}
	versions, err := s.versions()
	if err != nil {
		return nil, err
	}
	var history []view.Revision
	for i, v := range versions {
		record := v.Values.Record
		entry := view.Revision{
			Revision: v.Number, Time: v.Changed, User: record.User, Action: record.Action, Outcome: "saved",
			Current: i == len(versions)-1, ImageURL: record.Image.Reference, Changes: []string{},
		}
		if i > 0 {
			entry.Changes = view.List(record.Differences(versions[i-1].Values.Record))
		}
		if v.Restores() { // its record, author included, is a copy of the one that it went back to
			entry.Action, entry.User = "undo", versions[max(i-1, 0)].Values.Record.User
		}
		switch {
		case v.Outcome == helm.Failed:
			entry.Outcome, entry.Message = "failed", v.Description
		case !v.Settled():
			entry.Outcome = "unfinished"
		case v.ran():
			entry.Outcome = "deployed"
		}
		history = append(history, entry)
	}
	return history, nil
}

// Rollback brings back an earlier revision's image, environment, settings and chart together.
// Revision 0 means the last version that ran before the present one.
func (m Manager) Rollback(ctx context.Context, name string, revision int) (Result, error) {
	return m.apply(ctx, name, request{action: "rollback", edit: func(ctx context.Context, p *plan) error {
		target, err := p.rollbackTarget(revision)
		if err != nil {
			return err
		}
		then := target.Values.Record
		p.next.Spec, p.next.Image, p.next.Chart = then.Spec, then.Image, then.Chart
		p.next.Action, p.wasReleased = fmt.Sprint("rollback to ", target.Number), true
		p.chart, err = p.ChartOf(ctx, target.Revision, then.Chart.Digest)
		return err
	}})
}

func (p *plan) rollbackTarget(number int) (version, error) {
	versions, err := p.versions()
	if err != nil {
		return version{}, err
	}
	advice := "See the revisions: kubectl epinio app history " + p.Subject
	for _, v := range slices.Backward(versions) {
		switch differs := len(v.Values.Record.Differences(p.record())) > 0; {
		case v.ran() && (v.Number == number || number == 0 && differs):
			return v, nil
		case v.Number == number:
			return version{}, fault.Invalid.Errorf("revision %d of %s never ran", number, p.Subject).Advise("%s", advice)
		}
	}
	if number == 0 {
		return version{}, fault.NotFound.Errorf("%s has no earlier version to go back to", p.Subject).Advise("%s", advice)
	}
	return version{}, fault.NotFound.Errorf("%s has no revision %d", p.Subject, number).Advise("%s", advice)
}
