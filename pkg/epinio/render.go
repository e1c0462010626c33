package epinio

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/export"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/systems"
)

// RenderOptions say what to render.
type RenderOptions struct {
	// Dir, Name and Manifest are as in [PushOptions].
	Dir, Name, Manifest string
	// Image, or a manifest whose origin is an image, makes it work from the manifest, with no cluster.
	// Otherwise it renders the app as it runs.
	Image string
	// Settings are the platform's, such as domain, for when there is no cluster to ask.
	Settings map[string]string
	// IncludeSecrets renders the values of the app's variables, in a Secret.
	IncludeSecrets bool
}

// A Rendering is an app as plain objects, with no namespace.
type Rendering struct {
	Name    string
	Objects []*unstructured.Unstructured
	// Secrets describes each Secret that the objects refer to and do not create.
	Secrets []string
}

// YAML returns the objects as one stream of documents.
func (r Rendering) YAML() (string, error) { return kubeobj.YAML(r.Objects...) }

// WriteDir makes a folder hold one file for each object, and returns the files' names. It removes those of an earlier
// rendering of the app that are no longer needed, and leaves all others alone.
func (r Rendering) WriteDir(dir string) ([]string, error) {
	return export.WriteObjects(dir, r.Name, r.Objects)
}

// RenderApp returns an app's objects, and writes nothing. The same input gives the same objects.
// Where no cluster is needed, the kubeconfig only gives the namespace for the default route, and may be empty.
func RenderApp(
	ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderOptions, report func(Event),
) (Rendering, error) {
	blueprint, err := findBlueprint(ctx, kubeconfig, options, report)
	if err != nil {
		return Rendering{}, err
	}
	return render(blueprint, options.IncludeSecrets, report)
}

func render(blueprint export.Blueprint, includeSecrets bool, report progress.Reporter) (Rendering, error) {
	blueprint.WarnAboutReleaseCommand(report.ForApp(blueprint.Namespace, blueprint.Record.Name))
	blueprint.Running = blueprint.Running.Portable()
	if !includeSecrets {
		blueprint.Running = blueprint.Running.Redacted()
	}
	objects, err := blueprint.Objects()
	rendering := Rendering{Name: blueprint.Record.Name, Objects: objects}
	for _, secret := range blueprint.Running.NeededSecrets() {
		rendering.Secrets = append(rendering.Secrets, secret.String())
	}
	return rendering, err
}

func findBlueprint(
	ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderOptions, report progress.Reporter,
) (export.Blueprint, error) {
	// The image is no origin here, so that the name is the folder's, as in the push or build that made the image.
	local := checkout.Options{Dir: options.Dir, Manifest: options.Manifest, Name: options.Name}
	target, err := local.Resolve(nil)
	if err != nil {
		return export.Blueprint{}, err
	}
	reference := options.Image
	if reference == "" && local.HasManifestFor(target) {
		reference = target.Change.Origin.Container
	}
	if reference != "" {
		namespace := namespaceOf(kubeconfig)
		report = report.ForApp(namespace, target.Name)
		if _, err := local.Resolve(report); err != nil { // again, as only now do the manifest's warnings matter
			return export.Blueprint{}, err
		}
		offline := export.Offline{Target: target, Namespace: namespace, Image: reference, Settings: options.Settings}
		return offline.Blueprint(ctx, report)
	}

	cluster, err := connectToRender(kubeconfig, options.Settings, report)
	if err != nil {
		return export.Blueprint{}, err
	}
	return export.FromCluster(ctx, cluster, target.Name, report)
}

func namespaceOf(kubeconfig genericclioptions.RESTClientGetter) string {
	namespace, _, err := kubeconfig.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return metav1.NamespaceDefault
	}
	return namespace
}

func connectToRender(
	kubeconfig genericclioptions.RESTClientGetter, settings map[string]string, report progress.Reporter,
) (*kube.Cluster, error) {
	if len(settings) > 0 {
		return nil, fault.Invalid.Errorf("settings can be given only together with an image").
			Advise("An app that runs is rendered as it is.")
	}
	cluster, err := kube.Connect(kubeconfig, report)
	if err != nil {
		return nil, fault.Explain(err).Advise("To render with no cluster, pass --image.")
	}
	return cluster, nil
}

// RenderSystemOptions are as [RenderOptions], for a whole manifest.
type RenderSystemOptions struct {
	System SystemOptions
	// Images are by app. If each app has one, here or as its origin, no cluster is needed. The empty key stands for the
	// only app.
	Images         map[string]string
	Settings       map[string]string
	IncludeSecrets bool
}

// RenderSystem is [RenderApp] for each app of a manifest.
func RenderSystem(
	ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderSystemOptions, report func(Event),
) ([]Rendering, error) {
	blueprints, err := findBlueprints(ctx, kubeconfig, options, report)
	if err != nil {
		return nil, err
	}
	renderings := make([]Rendering, len(blueprints))
	for i, blueprint := range blueprints {
		renderings[i], err = render(blueprint, options.IncludeSecrets, report)
		if err != nil {
			return nil, err
		}
	}
	return renderings, nil
}

func findBlueprints(
	ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderSystemOptions,
	report progress.Reporter,
) ([]export.Blueprint, error) {
	system, err := options.System.system().Resolve(report)
	if err != nil {
		return nil, err
	}
	images, err := systems.Images(system, options.Images)
	if err != nil {
		return nil, err
	}
	if len(images) > 0 {
		offline := export.Offline{Namespace: namespaceOf(kubeconfig), Settings: options.Settings}
		return systems.OfflineBlueprints(ctx, system, images, offline, report)
	}
	cluster, err := connectToRender(kubeconfig, options.Settings, report)
	if err != nil {
		return nil, err
	}
	return systems.Manager{Cluster: cluster, Report: report}.Blueprints(ctx, options.System.system())
}
