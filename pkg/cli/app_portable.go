package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/export"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

func (s *session) appRenderCommand() *cobra.Command {
	var options epinio.RenderOptions
	cmd := &cobra.Command{
		Use: "render [NAME]", Short: "Print an app as plain Kubernetes manifests", Args: arguments(0, 1),
		Long: `Print an app as plain Kubernetes manifests. The same input gives the same bytes.

With --image it renders the manifest, and needs no cluster. Without, it renders
the app as it runs. Secret values are left out, and the Secrets to create are listed.`,
		Example: "  kubectl epinio app render shop\n  kubectl epinio app render --image example.com/shop:1 --dir deploy",
	}
	flags := cmd.Flags()
	addManifestFlag(cmd, &options.Manifest)
	flags.StringVar(&options.Image, "image", "", "the `image` to run, as 'build' prints it")
	flags.BoolVar(&options.IncludeSecrets, "include-secrets", false, "render the Secret with the app's variables too")
	given := flags.StringArray("set", nil, "with --image, one of the platform's settings, as `KEY=VALUE`")
	folder := flags.String("dir", "", "write one file for each object into this `folder`, and remove those no longer rendered")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, cancel := s.withTimeout(cmd.Context())
		defer cancel()
		if options.Settings, err = parseAssignments("--set", *given); err != nil {
			return err
		}
		options.Name = append(args, "")[0]
		rendering, err := epinio.Render(ctx, s.kubeconfig, options, s.report())
		if err != nil {
			return err
		}
		for _, secret := range rendering.Secrets {
			s.report().Notef("It needs the Secret %s.", secret)
		}
		if *folder == "" {
			text, err := kube.YAML(rendering.Objects...)
			s.printVerbatim(text)
			return err
		}
		written, err := export.WriteObjects(*folder, rendering.Name, rendering.Objects)
		for _, name := range written {
			s.printLine("%s", filepath.Join(*folder, name))
		}
		return err
	}
	return s.onApp(cmd)
}

func (s *session) buildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "build [MANIFEST]", Short: "Build an image, print its digest, and deploy nothing", Args: arguments(0, 1),
		Example: "  kubectl epinio build --registry example.com/team --registry-secret login",
	}
	flags := addPushFlags(cmd)
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		options, err := flags.resolve(args...)
		if err != nil {
			return err
		}
		result, err := s.apps().Build(ctx, apps.Push(options))
		if err != nil || s.dryRun {
			return s.changed(result, err)
		}
		built := struct {
			Name  string `json:"name"`
			Image string `json:"image_url"`
		}{result.Values.Record.Name, result.Values.Record.Image.Reference}
		return s.printOne(built, built.Name, func() { s.printLine("%s", built.Image) })
	})
	return s.withDryRun(s.withOutput(cmd))
}

func (s *session) appExportCommand() *cobra.Command {
	var options export.Options
	cmd := &cobra.Command{
		Use: "export NAME [FOLDER]", Short: "Take an app out, in a form that needs no part of Epinio", Args: arguments(1, 2),
		Example: "  kubectl epinio app export shop ./shop --format manifests\n  kubectl epinio app export shop --registry example.com/team",
		RunE: s.run(func(ctx context.Context, args []string) error {
			options.Folder = append(args, "")[1]
			published, err := export.Export(ctx, s.apps(), args[0], options)
			if err != nil {
				return err
			}
			for _, address := range published {
				s.printLine("%s", address)
			}
			if options.Folder != "" {
				s.printLine("%s says what it needs, and how to install it", filepath.Join(options.Folder, "README.md"))
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Format, "format", export.Helm, "`helm`, manifests or flux")
	flags.BoolVar(&options.IncludeSecrets, "include-secrets", false, "include the values of variables, configurations and services")
	flags.BoolVar(&options.WithServices, "with-services", false, "add the charts and values of bound services, without their data")
	flags.StringVar(&options.Image, "image", "", "the `address` that you will load the image to, for the export to refer to")
	flags.StringVarP(&options.Registry, "registry", "r", "", "publish the image and the chart below `HOST[/PATH]`")
	flags.StringVar(&options.RegistrySecret, "registry-secret", "", "the `name` of a pull Secret with that registry's login (default: your Docker login)")
	flags.StringVar(&options.ImageName, "image-name", "", "the published image's `name` (default: NAMESPACE-NAME-image)")
	flags.StringVar(&options.ImageTag, "image-tag", "", "its `tag` (default: the build's id)")
	flags.StringVar(&options.ChartName, "chart-name", "", "the published chart's `name` (default: NAMESPACE-NAME-chart)")
	flags.StringVar(&options.ChartVersion, "chart-version", "", "its `version` (default: 0.0.0)")
	return s.onApp(cmd)
}

func (s *session) appImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FOLDER", Short: "Bring an export in as an ordinary app", Args: arguments(1, 1),
		Example: "  kubectl epinio app import ./shop -n production --env-file production.env",
	}
	flags := addAppFlags(cmd)
	name := cmd.Flags().String("name", "", "the app's `name` (default: the exported one's)")
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		options, err := flags.resolve()
		if err != nil {
			return err
		}
		return s.arrived(export.Import(ctx, s.apps(), args[0], *name, apps.Push(options).Change()))
	})
	return s.withDryRun(cmd)
}

// arrived is changed, followed by the URLs.
func (s *session) arrived(result apps.Result, err error) error {
	if err := s.changed(result, err); err != nil {
		return err
	}
	for _, address := range result.Values.Workload.URLs {
		s.printLine("%s", address)
	}
	return nil
}

func (s *session) appPromoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "promote NAME", Short: "Run an app's very image in another namespace too", Example: "  kubectl epinio app promote shop --to-namespace production",
		Long: `Run an app's very image in another namespace too, with no build. Its commands,
processes and tasks come along. The target keeps its own environment, routes,
bindings and size.`,
	}
	namespace := cmd.Flags().String("to-namespace", "", "the target `namespace`")
	kubeContext := cmd.Flags().String("to-context", "", "the target's kubeconfig `context` (default: the same)")
	cmd.RunE = s.run(func(ctx context.Context, args []string) (err error) {
		if *namespace == "" {
			return usageError(cmd, errors.New("--to-namespace is missing"))
		}
		target := s.apps()
		if *kubeContext != "" {
			other := genericclioptions.NewConfigFlags(true)
			other.KubeConfig, other.CacheDir, other.Context = s.kubeconfig.KubeConfig, s.kubeconfig.CacheDir, kubeContext
			if target.Cluster, err = kube.Connect(other, s.report()); err != nil {
				return err
			}
		}
		target.Cluster = target.Cluster.In(*namespace)
		return s.arrived(s.apps().Promote(ctx, args[0], target))
	})
	return s.changing(cmd)
}
