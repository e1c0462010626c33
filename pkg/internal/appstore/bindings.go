package appstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// Bound is what a spec is bound to.
type Bound struct {
	Bindings []appspec.Binding
	// Late are the services that have no details yet.
	Late []string
	// Gone are those that do not exist, and GoneError says so of the first.
	Gone      appspec.BindingNames
	GoneError error
}

// Bindings reads all that a spec is bound to. On an error it still returns what it could read.
func Bindings(ctx context.Context, cluster *kube.Cluster, spec appspec.Spec) (Bound, error) {
	all := slices.Concat(spec.Configurations, spec.Services)
	isService := func(i int) bool { return i >= len(spec.Configurations) }
	bindings, errs := make([]appspec.Binding, len(all)), make([]error, len(all))
	var readers sync.WaitGroup
	for i, name := range all {
		readers.Go(func() {
			if isService(i) {
				bindings[i], errs[i] = services.Manager{Cluster: cluster}.Binding(ctx, name)
				bindings[i].Alias = spec.ServiceAlias(name)
			} else {
				bindings[i], errs[i] = configurationBinding(ctx, cluster, name)
			}
		})
	}
	readers.Wait()

	var bound Bound
	var failure error
	for i, err := range errs {
		switch {
		case err == nil:
			bound.Bindings = append(bound.Bindings, bindings[i])
		case errors.Is(err, services.ErrNotYet):
			bound.Late = append(bound.Late, all[i])
		case !fault.Is(err, fault.NotFound):
			failure = cmp.Or(failure, err)
		case isService(i):
			bound.Gone.Services, bound.GoneError = append(bound.Gone.Services, all[i]), cmp.Or(bound.GoneError, err)
		default:
			bound.Gone.Configurations, bound.GoneError = append(bound.Gone.Configurations, all[i]), cmp.Or(bound.GoneError, err)
		}
	}
	return bound, failure
}

func configurationBinding(ctx context.Context, cluster *kube.Cluster, name string) (appspec.Binding, error) {
	found, err := configuration.Get(ctx, cluster, name)
	if err != nil {
		return appspec.Binding{}, err
	}
	return found.Binding(), nil
}
