package services

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Names lists the namespace's instances without reading them.
func (m Manager) Names(ctx context.Context) ([]string, error) {
	return helm.Subjects(ctx, m.Cluster, helm.Service)
}

// List describes every instance, and after them the data and the backups that deleted ones have left.
// Bound apps are the caller's to add.
func (m Manager) List(ctx context.Context) ([]view.Service, error) {
	heads, err := helm.List(ctx, m.Cluster, helm.Service)
	if err != nil {
		return nil, err
	}
	all := make([]view.Service, len(heads))
	var group errgroup.Group
	group.SetLimit(8)
	for n, head := range heads {
		group.Go(func() error {
			r, err := Manager{Cluster: m.Cluster.In(head.Namespace)}.release(head.Subject)
			if err != nil {
				return err
			}
			if i, damage := newInstance(r, helm.History{head}); damage != nil { // one bad release must not hide the rest
				all[n] = view.Service{
					Meta: view.Meta{Name: head.Subject, Namespace: head.Namespace}, Status: "unknown", StatusMessage: damage.Error(),
				}
			} else {
				all[n], err = i.describe(ctx)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	kept, err := m.Cluster.CoreV1().Secrets(m.Cluster.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: names.DataOfLabel})
	if err != nil {
		return nil, err
	}
	for _, secret := range kept.Items {
		meta := view.Meta{
			Name: secret.Labels[names.DataOfLabel], Namespace: secret.Namespace, CreatedAt: secret.CreationTimestamp.UTC(),
		}
		var data serviceplan.DataRecord
		hasRelease := slices.ContainsFunc(heads, func(r helm.Revision) bool {
			return r.Subject == meta.Name && r.Namespace == meta.Namespace
		})
		if !hasRelease && json.Unmarshal(secret.Data[dataKey], &data) == nil {
			all = append(all, view.Service{
				Meta: meta, CatalogService: data.Catalog, Status: "data-kept",
				StatusMessage: "create picks it up, and delete destroys it",
			})
		}
	}
	backups, err := m.keptBackups(ctx, all)
	return append(all, backups...), err
}

// Show describes one instance, with its connection details unmasked.
func (m Manager) Show(ctx context.Context, name string) (view.Service, error) {
	i, err := m.load(ctx, name)
	if err != nil {
		return view.Service{}, err
	}
	described, err := i.describe(ctx)
	if err != nil {
		return described, err
	}
	i.describeDisks(ctx, &described)
	_, err = catalog.Services.Get(ctx, m.Cluster, described.CatalogService)
	described.CatalogMissing = fault.Is(err, fault.NotFound)
	binding, err := i.binding(ctx)
	if errors.Is(err, ErrNotYet) {
		return described, nil
	}
	described.Details = binding.Values()
	return described, err
}

func (i instance) describe(ctx context.Context) (view.Service, error) {
	record := i.record()
	described := view.Service{
		Meta:           view.Meta{Name: i.name, Namespace: i.cluster().Namespace, CreatedAt: i.content.Created.UTC()},
		CatalogService: record.Catalog, ChartVersion: record.ChartVersion,
		CatalogServiceVersion: cmp.Or(record.ChosenVersion(), record.Entry.AppVersion),
		Status:                "deployed", Settings: record.Settings, Release: i.releaseName(), InternalRoutes: []string{},
	}
	objects, objectsErr := i.history.Head().Objects()
	secrets, secretsErr := record.ConnectionSecrets(i.cluster().Namespace)
	err := cmp.Or(secretsErr, objectsErr)
	if err != nil {
		return described, err
	}
	described.StatusMessage, err = i.release.NotReady(ctx, i.history.Head(), secrets...)
	if head := i.history.Head(); head.Partial {
		described.StatusMessage = "it was not set up to the end: " + i.content.Description
	} else if !head.Applied() {
		described.StatusMessage = cmp.Or(described.StatusMessage, "a change to it has not finished")
	}
	if kube.Unavailable(err) || meta.IsNoMatchError(err) {
		described.Status, described.StatusMessage = "unknown", err.Error()
	} else if err != nil {
		return described, err
	} else if described.StatusMessage != "" {
		described.Status = "not-ready"
	}
	for _, object := range objects {
		for _, container := range kubeobj.Containers(kubeobj.PodSpec(object)) {
			described.Images = appspec.Set(described.Images, []string{fmt.Sprint(container["image"])})
		}
	}
	if err := i.describeData(ctx, &described); err != nil {
		return described, err
	}
	endpoints, err := i.endpoints(ctx)
	for _, service := range endpoints {
		for _, port := range service.Spec.Ports {
			described.InternalRoutes = append(described.InternalRoutes, fmt.Sprint(host(service), ":", port.Port))
		}
	}
	return described, err
}
