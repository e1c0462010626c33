package appstatus

import (
	"context"
	"errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// History lists an app's revisions, oldest first.
func (r Reader) History(ctx context.Context, name string) ([]view.Revision, error) {
	stored, err := appstore.Release(r.Cluster, name, r.Report)
	if err != nil {
		return nil, err
	}
	all, err := stored.Load(ctx)
	if err != nil {
		return nil, err
	}
	var history []view.Revision
	var previous appspec.Record
	for i, revision := range all {
		content, err := helm.Read[appspec.Values](revision)
		if errors.Is(err, helm.ErrNoRecord) {
			history = append(history, view.Revision{
				Revision: revision.Number, Time: content.Changed, Action: "helm, by hand", Outcome: "unknown",
				Current: i == len(all)-1, Changes: []string{},
			})
			continue
		} else if err != nil {
			return nil, err
		}
		record := content.Values.Record
		if previous.Name == "" {
			previous = record
		}
		entry := view.Revision{
			Revision: revision.Number, Time: content.Changed, User: record.User, Action: record.Action,
			Outcome: outcomeOf(appplan.Version{Info: revision.Info, Values: content.Values}),
			Current: i == len(all)-1, ImageURL: record.Image.Reference,
			Changes: view.List(record.Differences(previous)),
			Commit:  record.Image.Commit.Hash, Dirty: record.Image.Commit.Dirty, Note: record.Message,
		}
		if content.Restores() { // its record, author included, is a copy of the one that it went back to
			entry.Action, entry.User, entry.Note = "undo", previous.User, ""
		}
		if entry.Outcome == "failed" {
			entry.Message = content.Description
		}
		history = append(history, entry)
		previous = record
	}
	return history, nil
}

func outcomeOf(v appplan.Version) string {
	switch {
	case v.Outcome == revisions.Failed, v.Outcome == revisions.Rejected:
		return "failed"
	case !v.Settled():
		return "unfinished"
	case v.Ran():
		return "deployed"
	default:
		return "saved"
	}
}
