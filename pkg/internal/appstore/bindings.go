package appstore

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// Bindings reads all that a spec is bound to, and names the services that have no details yet.
// On an error it still returns those that it could read.
func Bindings(
	ctx context.Context, cluster *kube.Cluster, spec appspec.Spec,
) (bindings []appspec.Binding, late []string, err error) {
	configurations := make([]appspec.Binding, len(spec.Configurations))
	instances := make([]appspec.Binding, len(spec.Services))
	var group errgroup.Group
	for i, name := range spec.Configurations {
		group.Go(func() error {
			found, err := configuration.Get(ctx, cluster, name)
			if err == nil {
				configurations[i] = found.Binding()
			}
			return err
		})
	}
	for i, name := range spec.Services {
		group.Go(func() (err error) {
			instances[i], err = services.Manager{Cluster: cluster}.Binding(ctx, name)
			if errors.Is(err, services.ErrNotYet) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()

	unread := func(b appspec.Binding) bool { return b.Name == "" }
	for i, name := range spec.Services {
		if unread(instances[i]) {
			late = append(late, name)
		}
	}
	return slices.DeleteFunc(slices.Concat(configurations, instances), unread), late, err
}
