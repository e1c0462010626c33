package release

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

// Permissions are what changing any release takes, whatever its chart renders.
func Permissions() []kube.Permission {
	return slices.Concat(
		kube.Permissions("secrets", "get", "list", "create", "update", "delete", "deletecollection"),
		kube.Permissions("leases.coordination.k8s.io", "list", "watch", "create", "patch", "delete"),
		kube.Permissions("pods", "get", "list", "watch"),
		kube.Permissions("pods/log", "get"),
		kube.Permissions("events", "list", "watch"),
		kube.Permissions("replicasets.apps", "list", "watch"),
		kube.Permissions("endpointslices.discovery.k8s.io", "list", "watch"),
	)
}

// Survey is what every change reads first.
type Survey struct {
	History  helm.History
	User     string
	Settings settings.Settings
	Policy   podpolicy.Policy
	Access   kube.Access
}

// Survey reads the history and the surroundings at once. A missing permission is reported ahead of what it causes.
func (r Release) Survey(ctx context.Context, needed []kube.Permission) (Survey, error) {
	var s Survey
	var denied error
	var group errgroup.Group
	group.Go(func() (err error) { s.User, err = r.Store.Cluster.User(ctx); return })
	group.Go(func() (err error) { s.Settings, err = settingstore.Load(ctx, r.Store.Cluster, r.Report); return })
	group.Go(func() (err error) { s.Policy, err = r.Store.Cluster.Policy(ctx); return })
	group.Go(func() (err error) { s.History, err = r.Store.History(ctx); return })
	group.Go(func() error {
		s.Access, denied = r.Store.Cluster.Access(ctx)
		if denied == nil {
			denied = s.Access.Require(ctx, needed)
		}
		return nil
	})
	err := group.Wait()
	return s, cmp.Or(denied, err)
}
