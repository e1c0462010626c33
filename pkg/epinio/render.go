package epinio

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// RenderOptions say what to render.
type RenderOptions struct {
	// Name and Manifest are as in [PushOptions].
	Name, Manifest string
	// Image, or a manifest whose origin is an image, makes Render work from the manifest, with no cluster.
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

// Render returns an app's objects, and writes nothing. The same input gives the same objects.
// Where no cluster is needed, the kubeconfig only gives the namespace for the default route, and may be empty.
func Render(ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderOptions, report func(Event)) (Rendering, error) {
	blueprint, err := findBlueprint(ctx, kubeconfig, options, report)
	if err != nil {
		return Rendering{}, err
	}
	if blueprint.Running = blueprint.Running.Portable(); !options.IncludeSecrets {
		blueprint.Running = blueprint.Running.Redacted()
	}
	rendering := Rendering{Name: blueprint.Record.Name}
	for _, secret := range blueprint.Running.NeededSecrets() {
		rendering.Secrets = append(rendering.Secrets, secret.String())
	}
	rendering.Objects, err = blueprint.Objects()
	return rendering, err
}

func findBlueprint(ctx context.Context, kubeconfig genericclioptions.RESTClientGetter, options RenderOptions, report func(Event)) (apps.Blueprint, error) {
	push := apps.Push{Name: options.Name, Manifest: options.Manifest, Image: options.Image}
	name, hasImage, err := push.Identify()
	if err != nil {
		return apps.Blueprint{}, err
	}
	if hasImage {
		namespace, _, err := kubeconfig.ToRawKubeConfigLoader().Namespace()
		if err != nil {
			namespace = "default"
		}
		return apps.Draft(ctx, push, namespace, options.Settings, report)
	}
	if len(options.Settings) > 0 {
		return apps.Blueprint{}, fault.Invalid.Errorf("settings can be given only together with an image").Advise("An app that runs is rendered as it is.")
	}
	cluster, err := kube.Connect(kubeconfig, report)
	if err != nil {
		return apps.Blueprint{}, fault.Explain(err).Advise("To render with no cluster, pass --image.")
	}
	return apps.Manager{Cluster: cluster, Report: report}.Blueprint(ctx, name)
}
