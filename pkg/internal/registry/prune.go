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
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

//go:embed prune.sh
var pruneScript string

// Prune removes an app's images from the built-in registry, apart from the digests to keep, and frees their space.
// The caller holds the app's lock. It does nothing where there is no such registry.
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
	// then look for builds, while a build creates its pod and then looks for the Lease: one always sees the other.
	// A collection that is skipped happens the next time.
	lock := cluster.TryLock(ctx, LockRequest("garbage collection"))
	if lock == nil {
		return nil
	}
	defer lock.Release(ctx)
	builds, err := cluster.CoreV1().Pods(cluster.Namespace).List(ctx, names.Staging.OfAll())
	mayPush := func(pod corev1.Pod) bool { return !podstatus.Finished(&pod) && pod.Labels[names.AppLabel] != app }
	if err != nil || slices.ContainsFunc(builds.Items, mayPush) {
		return err
	}
	const collect = `[ ! -d "$1/docker/registry/v2/blobs" ] || registry garbage-collect "$2" >/dev/null`
	_, err = cluster.Output(ctx, container, "/bin/sh", "-c", collect, "collect", builtinStorage, builtinConfig)
	if err != nil {
		return fmt.Errorf("collecting the built-in registry's garbage: %w", err)
	}
	return nil
}

// LockRequest is for the Lease that keeps garbage collection away. Whoever pushes without a pod has to hold it.
func LockRequest(holder string) kube.LockRequest {
	return kube.LockRequest{Lease: builtinName, Labels: builtinLabels(), Subject: "the built-in registry", Holder: holder}
}

// AwaitCollection is the builds' half of Prune. They call it when their pod exists, before they let it push.
func AwaitCollection(ctx context.Context, cluster *kube.Cluster) error {
	return cluster.AwaitUnlocked(ctx, builtinName)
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
