// Package platform installs what a team shares: the settings, the catalog's kinds, and roles. None of it runs.
package platform

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

const (
	releaseName = "epinio-platform"
	partOfLabel = "app.kubernetes.io/part-of"
	partOf      = "kubectl-epinio"
)

var (
	definitions = schema.GroupVersionResource{
		Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
	}
	kinds = []string{catalog.AppCharts.Name, catalog.BuilderImages.Name, catalog.Services.Name}
)

func resourceOf(kind string) string   { return strings.ToLower(kind) + "s" }
func definitionOf(kind string) string { return resourceOf(kind) + "." + catalog.GroupVersion.Group }
func ours(object metav1.Object) bool  { return object.GetLabels()[partOfLabel] == partOf }

// A Platform is the one of a cluster.
type Platform struct {
	cluster *kube.Cluster
	report  progress.Reporter
	release release.Release
}

// Of returns the cluster's platform, installed or not.
func Of(cluster *kube.Cluster, report progress.Reporter) *Platform {
	cluster = cluster.In(settings.PlatformNamespace)
	store := helm.Store{Cluster: cluster, Kind: helm.Platform, Name: releaseName, Subject: "epinio"}
	return &Platform{cluster: cluster, report: report, release: release.Release{Store: store, Report: report}}
}

func (p *Platform) entries(kind string) dynamic.NamespaceableResourceInterface {
	return p.cluster.Dynamic.Resource(catalog.GroupVersion.WithResource(resourceOf(kind)))
}

func errNotInstalled() error {
	return fault.NotFound.Errorf("the platform is not installed").Advise("Install it: kubectl epinio platform install")
}

// Installed is also true of a platform that was applied with kubectl. Every user can tell.
func (p *Platform) Installed(ctx context.Context) (bool, error) {
	found, err := p.cluster.CoreV1().ConfigMaps(settings.PlatformNamespace).
		Get(ctx, settings.ConfigMap, metav1.GetOptions{})
	if kube.Unavailable(err) {
		return false, nil
	}
	return err == nil && ours(found), err
}
