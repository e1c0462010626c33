package export

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
)

// The files of an export. The first three are upstream's.
const (
	valuesFile  = "values.yaml"
	chartFile   = "app-chart.tar.gz"
	imageFile   = "app-image.tar"
	recordFile  = "epinio-app.json"
	secretsFile = "secrets.yaml"
	noteFile    = "README.md"

	serviceChartFile = "chart.tar.gz"
	// unfinishedFile is there while the others are being replaced.
	unfinishedFile = "UNFINISHED"
)

// The formats. Each adds to the files of Helm.
const (
	Helm      = "helm"
	Manifests = "manifests"
	Flux      = "flux"
)

// Options say what to export, and where. At least one of Folder and Registry is set.
type Options struct {
	Folder, Format string
	// Image is where the user will load the image, for the values to refer to.
	Image                        string
	IncludeSecrets, WithServices bool

	Registry, RegistrySecret                     string
	ImageName, ImageTag, ChartName, ChartVersion string
}

// A bundle is all that an export is made of.
type bundle struct {
	Options
	Blueprint
	image    v1.Image
	services []services.Portable
	// secrets are the bound ones that no exported chart makes. They are read only if asked for.
	secrets []*unstructured.Unstructured
	// published is the chart's address, if it was.
	published name.Tag
	insecure  bool
}

// Export writes an app to a folder, publishes it in a registry, or both. It returns the addresses of what it published.
func Export(
	ctx context.Context, manager apps.Manager, appName string, options Options,
) (published []string, err error) {
	if !slices.Contains([]string{Helm, Manifests, Flux}, options.Format) {
		return nil, fault.Invalid.Errorf("the format must be helm, manifests or flux, not %q", options.Format)
	}
	if options.Folder == "" && (options.Registry == "" || options.Format != Helm || options.WithServices) {
		return nil, fault.Invalid.Errorf("there is no folder to export to").
			Advise("Give one after the app's name. Only the image and the chart can go to a --registry alone.")
	}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	manager.Report = manager.Report.ForApp(manager.Cluster.Namespace, appName)
	b := bundle{Options: options}
	if err := b.gather(ctx, manager, appName); err != nil {
		return nil, err
	}
	if options.Registry != "" {
		published, err = b.publish(ctx, manager)
		if err != nil {
			return nil, err
		}
	}
	if options.Folder == "" {
		return published, nil
	}
	return published, b.write(manager.Report)
}

func (b *bundle) gather(ctx context.Context, manager apps.Manager, appName string) (err error) {
	b.Blueprint, err = FromCluster(ctx, manager.Cluster, appName, manager.Report)
	if err != nil {
		return err
	}
	b.WarnAboutReleaseCommand(manager.Report)
	b.image, err = registry.Open(ctx, manager.Cluster, b.Record.Image)
	if err != nil {
		return err
	}
	b.Running = b.Running.Portable()
	if !b.IncludeSecrets {
		b.Running = b.Running.Redacted()
	}
	if b.Image != "" || registry.IsBuiltin(b.Record.Image.Pushed, b.Namespace) {
		b.Running.Workload.PullSecrets = nil // it is the login for a place that the image leaves
	}
	b.Running.Epinio.ImageURL = cmp.Or(b.Image, b.Running.Epinio.ImageURL)

	var exported []string
	if b.WithServices {
		exported = b.Running.Workload.Services
	}
	var rendered []*unstructured.Unstructured
	for _, service := range exported {
		portable, err := services.Manager{Cluster: manager.Cluster}.Export(ctx, service, b.IncludeSecrets)
		if err != nil {
			return err
		}
		if portable.Record.Backup.Schedule != "" {
			manager.Report.Warnf("the export of the service %s has no schedule of backups", service)
		}
		objects, err := b.serviceObjects(portable)
		if err != nil {
			return err
		}
		b.services, rendered = append(b.services, portable), append(rendered, objects...)
	}
	for _, bound := range b.Running.Epinio.Configurations {
		made := slices.ContainsFunc(rendered, func(o *unstructured.Unstructured) bool {
			return o.GetKind() == "Secret" && o.GetName() == bound
		})
		if b.IncludeSecrets && !made {
			if err := b.addSecret(ctx, manager.Cluster, bound); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bundle) serviceObjects(service services.Portable) ([]*unstructured.Unstructured, error) {
	rendering, err := helm.Change{Chart: service.Chart, Values: service.Values}.Render(nil, service.Release, b.Namespace)
	return slices.DeleteFunc(rendering.Objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == "Secret" && !b.IncludeSecrets
	}), err
}

func (b *bundle) addSecret(ctx context.Context, cluster *kube.Cluster, secretName string) error {
	secret, err := cluster.CoreV1().Secrets(cluster.Namespace).Get(ctx, secretName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	delete(secret.Labels, names.ManagedByLabel)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: secret.Name, Labels: secret.Labels}, Type: secret.Type, Data: secret.Data,
	})
	b.secrets = append(b.secrets, &unstructured.Unstructured{Object: content})
	return err
}
