package appstatus

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// History lists an app's revisions, oldest first.
func (r Reader) History(ctx context.Context, name string) ([]view.Revision, error) {
	app, err := appstore.Load(ctx, r.Cluster, name)
	if err != nil {
		return nil, err
	}
	var history []view.Revision
	var previous appspec.Record
	for i, revision := range app.History {
		content, err := helm.Read[appspec.Values](revision)
		if err != nil {
			return nil, err
		}
		record := content.Values.Record
		if i == 0 {
			previous = record
		}
		entry := view.Revision{
			Revision: revision.Number, Time: content.Changed, User: record.User, Action: record.Action,
			Outcome: outcomeOf(appplan.Version{Info: revision.Info, Values: content.Values}),
			Current: i == len(app.History)-1, ImageURL: record.Image.Reference,
			Changes: view.List(record.Differences(previous)),
		}
		if content.Restores() { // its record, author included, is a copy of the one that it went back to
			entry.Action, entry.User = "undo", previous.User
		}
		if revision.Outcome == revisions.Failed {
			entry.Message = content.Description
		}
		history = append(history, entry)
		previous = record
	}
	return history, nil
}

func outcomeOf(v appplan.Version) string {
	switch {
	case v.Outcome == revisions.Failed:
		return "failed"
	case !v.Settled():
		return "unfinished"
	case v.Ran():
		return "deployed"
	default:
		return "saved"
	}
}
