package helm

import (
	"context"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// Restore puts back the objects of the last settled revision, and makes a copy of that the newest. It can be repeated.
//
// Helm's rollback would store its revision first. That fails under a full quota, and if the client then died, the next
// rollback would start from that revision, and leave what the failed one had added. So it runs on a history in memory.
func (s Store) Restore(ctx context.Context, history History, earlier Revision) error {
	unsettled := history[slices.IndexFunc(history, func(r Revision) bool { return r.Number > earlier.Number }):]
	config, err := s.configuration(ctx)
	if err != nil {
		return err
	}
	restored, err := rollBackInMemory(config, unsettled[0], earlier)
	if err != nil {
		return err
	}
	restored.Version = history.Head().Number + 1
	err = config.Releases.Create(restored)
	if err != nil && strings.Contains(err.Error(), "exceeded quota") {
		return s.truncate(ctx, earlier, unsettled)
	}
	if err != nil || earlier.Status != revisions.StatusDeployed {
		return err
	}
	_, err = s.update(ctx, earlier, func(r *helmrelease.Release) { r.Info.Status = helmrelease.StatusSuperseded })
	return err
}

func rollBackInMemory(config *action.Configuration, from, to Revision) (*helmrelease.Release, error) {
	history := storage.Init(driver.NewMemory())
	for _, revision := range []Revision{to, from} {
		stored, err := revision.decode()
		if err != nil {
			return nil, err
		}
		copied := *stored
		copied.Info, copied.Labels = new(*stored.Info), maps.Clone(stored.Labels)
		if err := history.Create(&copied); err != nil {
			return nil, err
		}
	}
	rollback := action.NewRollback(&action.Configuration{
		KubeClient: config.KubeClient, Releases: history, Log: config.Log,
	})
	rollback.Version, rollback.Timeout = to.Number, hookTimeout
	if err := rollback.Run(to.Release); err != nil {
		return nil, err
	}
	return history.Last(to.Release)
}

// truncate makes an earlier revision the newest again, for when there is no room for a copy of it.
func (s Store) truncate(ctx context.Context, earlier Revision, later History) error {
	_, err := s.update(ctx, earlier, func(r *helmrelease.Release) { r.Info.Status = helmrelease.StatusDeployed })
	for _, revision := range later {
		if err == nil {
			err = s.DeleteRevision(ctx, revision.Number)
		}
	}
	return err
}
