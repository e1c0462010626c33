package appplan

import (
	"fmt"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A Version is a revision with its values.
type Version struct {
	revisions.Info
	Values appspec.Values
}

// Ran reports whether the revision's record is one that was seen to run.
func (v Version) Ran() bool {
	return v.Settled() && v.Outcome == revisions.Verified && v.Values.Deployed() && !v.Values.Record.Waiting
}

// Rollback asks to bring back an earlier revision's image, environment, settings and chart together.
// Revision 0 means the last version that ran before the present one.
func Rollback(revision int) Request {
	return Request{Action: "rollback", NeedsVersions: true, Edit: func(s Stored, d *Draft) error {
		target, err := rollbackTarget(s, revision)
		if err != nil {
			return err
		}
		then := target.Values.Record
		what := fmt.Sprintf("revision %d of %s", target.Number, s.Name)
		if err := then.CheckChangeable(what, appspec.Features.Names()); err != nil {
			return err
		}
		d.Record.Spec = then.Spec
		d.Record.Image = then.Image
		d.Record.Chart = then.Chart
		d.Record.Action = fmt.Sprint("rollback to ", target.Number)
		d.Chart, d.Released = ChartChoice{Revision: target.Number}, true
		return nil
	}}
}

func rollbackTarget(s Stored, number int) (Version, error) {
	const advice = "See the revisions: kubectl epinio app history %s"
	if number == 0 {
		for _, v := range slices.Backward(s.Versions) {
			if v.Ran() && len(v.Values.Record.Differences(s.Values.Record)) > 0 {
				return v, nil
			}
		}
		return Version{}, fault.NotFound.Errorf("%s has no earlier version to go back to", s.Name).Advise(advice, s.Name)
	}
	i := slices.IndexFunc(s.Versions, func(v Version) bool { return v.Number == number })
	switch {
	case i < 0:
		return Version{}, fault.NotFound.Errorf("%s has no revision %d", s.Name, number).Advise(advice, s.Name)
	case !s.Versions[i].Ran():
		return Version{}, fault.Invalid.Errorf("revision %d of %s never ran", number, s.Name).Advise(advice, s.Name)
	}
	return s.Versions[i], nil
}
