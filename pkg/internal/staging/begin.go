package staging

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// Begin has the effect of Clear and Start, sooner. It takes a warm Job if one fits, and where nothing is in the way it
// removes the earlier Jobs while the new pod starts.
func (b Build) Begin(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (*Run, error) {
	found, err := b.survey(ctx, cluster)
	if err != nil {
		return nil, err
	}
	run := b.newRun(cluster, report)
	hasJob, err := run.takeWarm(ctx, found)
	if err == nil && !hasJob && found.hasVolume && !found.isBusyBesides(run) {
		err = run.create(ctx, false)
		hasJob = err == nil
	}
	switch {
	case err != nil && !isOverQuota(err): // which the earlier Jobs may be filling
		return nil, err
	case !hasJob:
		if err := Clear(ctx, cluster, b.App, b.Previous.StageID, nil); err != nil {
			return nil, err
		}
		return b.Start(ctx, cluster, report)
	case found.isBusyBesides(run):
		err = Clear(ctx, cluster, b.App, b.Previous.StageID, run)
	default:
		err = cluster.BatchV1().Jobs(b.Namespace).DeleteCollection(ctx, kube.Cascade(), jobsBesides(b.App, run))
	}
	if err != nil {
		run.Abandon(ctx)
		return nil, err
	}
	return run, nil
}

func isOverQuota(err error) bool {
	return strings.Contains(fmt.Sprint(err, fault.Explain(err).Evidence), "exceeded quota")
}

// earlier is what an app's earlier builds have left.
type earlier struct {
	jobs []batchv1.Job
	pods []corev1.Pod
	// hasVolume is true if the app's is bound and stays, or if it needs none.
	hasVolume bool
	// now is by the cluster's clock.
	now time.Time
}

func (b Build) survey(ctx context.Context, cluster *kube.Cluster) (earlier, error) {
	cluster, now, err := cluster.WithClock()
	if err != nil {
		return earlier{}, err
	}
	found := earlier{hasVolume: !b.Settings.Storage}
	var group errgroup.Group
	group.Go(func() error {
		list, err := cluster.BatchV1().Jobs(b.Namespace).List(ctx, names.Staging.Of(b.App))
		if err == nil {
			found.jobs = list.Items
		}
		return err
	})
	group.Go(func() error {
		list, err := cluster.CoreV1().Pods(b.Namespace).List(ctx, names.Staging.Of(b.App))
		if err == nil {
			found.pods = list.Items
		}
		return err
	})
	if b.Settings.Storage {
		group.Go(func() error {
			claims := cluster.CoreV1().PersistentVolumeClaims(b.Namespace)
			claim, err := claims.Get(ctx, names.Volume(b.App), metav1.GetOptions{})
			found.hasVolume = err == nil && claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil &&
				labels.SelectorFromValidatedSet(names.Staging.Labels(b.App)).Matches(labels.Set(claim.Labels))
			return kube.IgnoreNotFound(err)
		})
	}
	err = group.Wait()
	found.now = now()
	return found, err
}

func (e earlier) isBusyBesides(run *Run) bool {
	return slices.ContainsFunc(e.pods, func(pod corev1.Pod) bool {
		return isBusy(&pod) && pod.Labels[names.StageLabel] != run.id
	})
}

func isBusy(pod *corev1.Pod) bool { return podstatus.Busy(pod, stagingjob.PublishContainer) }

// jobsBesides selects an app's Jobs and their pods, apart from one that may be nil.
func jobsBesides(app string, spared *Run) metav1.ListOptions {
	options := names.Staging.Of(app)
	if spared != nil {
		options.LabelSelector += "," + names.StageLabel + "!=" + spared.id
	}
	return options
}

// cacheGrace is how long a build that has delivered its image may go on saving the cache.
const cacheGrace = 2 * time.Minute

// Clear removes an app's earlier Jobs, and returns when none of their pods uses the volume.
// The caller holds the app's lock, so any that still runs is either saving its cache, or has lost its client.
// The Job that is spared, if any, was started ahead of time for the coming build.
func Clear(ctx context.Context, cluster *kube.Cluster, app, delivered string, spared *Run) error {
	earlier := jobsBesides(app, spared)
	pods := cluster.CoreV1().Pods(cluster.Namespace)
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	found := kube.Observe[*corev1.Pod](observer, pods, earlier)

	giveUp := time.Now().Add(cacheGrace)
	savingCache := func(pod *corev1.Pod) bool { return isBusy(pod) && pod.Labels[names.StageLabel] == delivered }
	err := observer.Until(func() (bool, error) {
		return time.Now().After(giveUp) || !slices.ContainsFunc(found(), savingCache), nil
	})
	if err != nil {
		return err
	}
	// A warm Job may be made at any time, with no lock. One that comes after the deletion must not be waited for.
	doomed := found()
	isInTheWay := func(pod *corev1.Pod) bool {
		return isBusy(pod) && slices.ContainsFunc(doomed, func(other *corev1.Pod) bool { return other.UID == pod.UID })
	}
	if err := cluster.BatchV1().Jobs(cluster.Namespace).DeleteCollection(ctx, kube.Cascade(), earlier); err != nil {
		return err
	}
	err = observer.Until(func() (bool, error) { return !slices.ContainsFunc(found(), isInTheWay), nil })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("waiting for the previous build's pod to end: %w", err)
	}
	return err
}
