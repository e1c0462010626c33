package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

// Delete removes an app with its source, cache, builds and history. Its images go too if they are in the built-in
// registry, and from any other if asked. Configurations and services stay.
func (m Manager) Delete(ctx context.Context, name string, deleteImages bool) (_ Result, err error) {
	s, err := m.survey(ctx, name, m.permissions(request{}))
	if err != nil {
		return Result{}, err
	}
	if !s.Exists() && !s.WasCutShort(ctx) {
		return Result{}, s.NotFound()
	}
	if m.DryRun {
		return s.previewDeletion(ctx)
	}
	ctx, unlock, err := s.Lock(ctx, s.User, "delete")
	if err != nil {
		return Result{}, err
	}
	defer unlock(&err)

	step := m.Report.Beginf("Deleting %s", name)
	if deleteImages {
		if err := s.deleteImages(ctx); err != nil {
			return Result{}, err
		}
	}
	// The release goes last: as long as it is there, running the command again finishes the work.
	if err := s.deleteBelongings(ctx); err != nil {
		return Result{}, err
	}
	if s.Exists() {
		if err := s.Uninstall(ctx, nil); err != nil {
			return Result{}, err
		}
	}
	core := s.Cluster.CoreV1()
	if err := errors.Join(
		kube.AwaitGone(ctx, core.Pods(s.Cluster.Namespace), names.Application.Of(name)),
		kube.AwaitGone(ctx, core.Pods(s.Cluster.Namespace), names.Everything(name)),
		kube.AwaitGone(ctx, core.PersistentVolumeClaims(s.Cluster.Namespace), names.Everything(name)),
	); err != nil {
		return Result{}, fmt.Errorf("waiting for the pods and the volume of %s to go: %w", name, err)
	}
	step.Endf("Removed its instances, source and history")
	return Result{Effect: Deleted, Values: s.stored.Values}, nil
}

func (s *subject) deleteBelongings(ctx context.Context) error {
	namespace, ours := s.Cluster.Namespace, names.Everything(s.Subject)
	if err := errors.Join(
		s.Cluster.BatchV1().Jobs(namespace).DeleteCollection(ctx, kube.Cascade(), ours),
		s.Cluster.CoreV1().Secrets(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, ours),
		staging.RemoveVolume(ctx, s.Cluster, s.Subject),
	); err != nil {
		return err
	}
	// A build that still ran could push its image after the repository is gone.
	if err := staging.Clear(ctx, s.Cluster, s.Subject, "", nil); err != nil {
		return err
	}
	if err := registry.Prune(ctx, s.Cluster, s.Subject, nil); err != nil {
		s.Report.Warnf("%v", err)
	}
	return nil
}

// deleteImages removes what was built for the app from a registry of the user's. An image that was given is not ours.
func (s *subject) deleteImages(ctx context.Context) error {
	versions, err := s.versions()
	if err != nil {
		return err
	}
	var repositories []string
	for _, v := range slices.Backward(versions) {
		image := v.Values.Record.Image
		repository, _, _ := strings.Cut(image.Pushed, "@")
		if repository == "" || registry.IsBuiltin(image.Pushed, s.Cluster.Namespace) || slices.Contains(repositories, repository) {
			continue
		}
		repositories = append(repositories, repository)
		remote, err := registry.Reach(ctx, s.Cluster, image, s.Settings)
		if err == nil {
			err = remote.Explain(remote.DeleteRepository())
		}
		if err != nil {
			return fault.Explain(err).Advise("The app was not deleted. Leave out --delete-image to delete it and keep its images.")
		}
	}
	return nil
}
