package apps

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
)

// sweepEvery is how many revisions pass between sweeps of images and charts, which take a while.
const sweepEvery = 5

// tidy removes what nothing refers to any more. Whatever it fails to remove goes the next time.
func (s *subject) tidy(ctx context.Context, revisionBefore int) {
	if !s.Exists() || !s.Head().Settled() || ctx.Err() != nil {
		return
	}
	var secretsErr, historyErr error
	running, err := read(s.Head())
	if err == nil {
		var both sync.WaitGroup
		both.Go(func() { secretsErr = s.pruneSecrets(ctx, running.Values.Workload) })
		both.Go(func() { historyErr = s.pruneHistory(ctx, revisionBefore) })
		both.Wait()
	}
	if err := errors.Join(err, secretsErr, historyErr); err != nil {
		s.Report.Warnf("could not tidy up: %v", err)
	}
}

func (s *subject) pruneHistory(ctx context.Context, revisionBefore int) (err error) {
	if s.History, err = s.Prune(ctx, s.History); err != nil || s.Head().Number/sweepEvery == revisionBefore/sweepEvery {
		return err
	}
	versions, err := s.versions()
	if err != nil {
		return err
	}
	var charts, images []string
	for _, v := range versions {
		record := v.Values.Record
		charts = append(charts, record.Chart.Digest)
		for _, reference := range []string{record.Image.Reference, v.Values.Epinio.ImageURL} {
			if _, digest, ok := strings.Cut(reference, "@"); ok {
				images = append(images, digest)
			}
		}
	}
	return errors.Join(s.PruneArchives(ctx, charts...), registry.Prune(ctx, s.Cluster, s.Subject, appspec.Set(images)))
}

// pruneSecrets deletes the environments of earlier revisions, unless a pod may still start a container with one.
func (s *subject) pruneSecrets(ctx context.Context, current appspec.Workload) error {
	secrets := s.Cluster.CoreV1().Secrets(s.Cluster.Namespace)
	list, err := secrets.List(ctx, names.Environment.Of(s.Subject))
	if err != nil {
		return err
	}
	stale := slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool {
		return secret.Name == current.EnvironmentSecret || secret.Name == current.DerivedSecret
	})
	if len(stale) == 0 {
		return nil
	}
	pods, err := s.Cluster.CoreV1().Pods(s.Cluster.Namespace).List(ctx, names.Everything(s.Subject))
	if err != nil {
		return err
	}
	for _, secret := range stale {
		if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return needs(&pod, secret.Name) }) {
			err = errors.Join(err, kube.IgnoreNotFound(secrets.Delete(ctx, secret.Name, metav1.DeleteOptions{})))
		}
	}
	return err
}

func needs(pod *corev1.Pod, secret string) bool {
	return pod.DeletionTimestamp == nil && !kube.Finished(pod) && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.EnvFrom, func(from corev1.EnvFromSource) bool { return from.SecretRef != nil && from.SecretRef.Name == secret }) ||
			slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool {
				return v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && v.ValueFrom.SecretKeyRef.Name == secret
			})
	})
}
