package registry

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

//go:embed prune.sh
var pruneScript string

// Prune removes an app's images from the built-in registry, apart from the digests to keep, and frees their space.
// The caller holds the app's lock. It does nothing where there is no such registry.
// If a push is under way, the space is freed only the next time, and the error is ErrBusy.
func Prune(ctx context.Context, cluster *kube.Cluster, app string, keep []string) error {
	container, running, err := builtinPod(ctx, cluster)
	if !running {
		return err
	}
	prune := append([]string{
		"/bin/sh", "-c", pruneScript, "prune", builtinStorage, names.Repository(app, cluster.Namespace),
	}, keep...)
	if _, err := cluster.Output(ctx, container, prune...); err != nil {
		return fmt.Errorf("removing images from the built-in registry: %w", err)
	}

	// Garbage collection would delete the layers of a push that is under way. To rule that out, we take the Lease and
	// then look for builds, while a build creates or claims its Job and then looks for the Lease: one sees the other.
	lock, err := cluster.TryLock(ctx, LockRequest("garbage collection"))
	if errors.Is(err, kube.ErrHeld) {
		return ErrBusy
	}
	if err != nil {
		return err
	}
	defer lock.Release(ctx)
	if err := checkNoBuilds(ctx, cluster, app); err != nil {
		return err
	}
	// The registry's own collection leaves what interrupted pushes have uploaded. And a link that a full disk has left
	// empty would fail every later push of its layer.
	const collect = `cd "$1/docker/registry/v2" 2>/dev/null || exit 0
rm -rf repositories/*/_uploads repositories/` + testRepository + `
find repositories -name link -size 0 -exec rm {} + 2>/dev/null
[ ! -d blobs ] || registry garbage-collect "$2" >/dev/null`
	_, err = cluster.Output(ctx, container, "/bin/sh", "-c", collect, "collect", builtinStorage, builtinConfig)
	if err != nil {
		return fmt.Errorf("collecting the built-in registry's garbage: %w", err)
	}
	return nil
}

// ErrBusy means that garbage collection had to be left for later.
var ErrBusy = errors.New("another app is being pushed to the built-in registry")

// IgnoreBusy is for those who prune in passing.
func IgnoreBusy(err error) error {
	if errors.Is(err, ErrBusy) {
		return nil
	}
	return err
}

// checkNoBuilds returns ErrBusy if another app's build may be pushing. One that stands by for a watch is not.
func checkNoBuilds(ctx context.Context, cluster *kube.Cluster, app string) error {
	jobs, err := cluster.BatchV1().Jobs(cluster.Namespace).List(ctx, names.Staging.OfAll())
	if err != nil {
		return err
	}
	pods, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, names.Staging.OfAll())
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		standsBy := slices.ContainsFunc(jobs.Items, func(job batchv1.Job) bool {
			return metav1.IsControlledBy(&pod, &job) && job.Annotations[names.StandbyAnnotation] != ""
		})
		if !standsBy && podstatus.Busy(&pod, stagingjob.PublishContainer) && pod.Labels[names.AppLabel] != app {
			return ErrBusy
		}
	}
	return nil
}

// LockRequest is for the Lease that keeps garbage collection away. Whoever pushes without a pod has to hold it.
func LockRequest(holder string) kube.LockRequest {
	return kube.LockRequest{Lease: builtinName, Labels: builtinLabels(), Subject: "the built-in registry", Holder: holder}
}

// AwaitCollection is the builds' half of Prune. They call it when their pod exists, before they let it push.
func AwaitCollection(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) error {
	return cluster.AwaitUnlocked(ctx, LockRequest(""), report)
}

// DeleteRepository removes the image, and every other in its repository, which is one app's alone.
func (r Remote) DeleteRepository() error {
	repository := r.Reference.Context()
	tags, err := remote.List(repository, r.Options...)
	if err != nil {
		return ignoreAbsent(err)
	}
	images := []name.Reference{r.Reference}
	for _, tag := range tags {
		found, err := remote.Head(repository.Tag(tag), r.Options...)
		if err == nil {
			images = append(images, repository.Digest(found.Digest.String()))
		} else if ignoreAbsent(err) != nil {
			return err
		}
	}
	for _, image := range images {
		if err := ignoreAbsent(remote.Delete(image, r.Options...)); err != nil {
			return err
		}
	}
	return nil
}

func ignoreAbsent(err error) error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		return nil
	}
	return err
}
