package appcmd

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/cli/internal/cmdutil"
	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

func (s commands) renderCommand() *cobra.Command {
	options := epinio.RenderOptions{Dir: "."}
	cmd := &cobra.Command{
		Use:   "render [NAME | MANIFEST]",
		Short: "Print an app as plain Kubernetes manifests",
		Args:  cmdutil.Arguments(0, 1),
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
	folder := flags.String("dir", "",
		"write one file for each object into this `folder`, and remove those no longer rendered")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, cancel := s.WithTimeout(cmd.Context())
		defer cancel()
		options.Settings, err = cmdutil.ParseAssignments("--set", *given)
		if err != nil {
			return err
		}
		takeNameOrManifest(args, &options.Name, &options.Manifest)
		rendering, err := epinio.RenderApp(ctx, s.Kubeconfig, options, s.Report())
		if err != nil {
			return err
		}
		for _, secret := range rendering.Secrets {
			s.Report().Notef("It needs the Secret %s.", secret)
		}
		if *folder == "" {
			text, err := rendering.YAML()
			s.PrintVerbatim(text)
			return err
		}
		written, err := rendering.WriteDir(*folder)
		for _, name := range written {
			s.PrintLine("%s", filepath.Join(*folder, name))
		}
		return err
	}
	return s.completingApp(cmd)
}

func (s commands) buildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "build [MANIFEST]",
		Short:   "Build an image, print its digest, and deploy nothing",
		Args:    cmdutil.Arguments(0, 1),
		Example: "  kubectl epinio build --registry example.com/team --registry-secret login",
	}
	flags := addPushFlags(cmd)
	cmd.RunE = s.Run(func(ctx context.Context, args []string) error {
		options, err := flags.resolve(args)
		if err != nil {
			return err
		}
		result, err := s.Client.Apps().Build(ctx, options)
		if err != nil || s.DryRun {
			return s.PrintAppResult(result, err)
		}
		built := struct {
			Name  string `json:"name"`
			Image string `json:"image_url"`
		}{result.Name, result.Image}
		return s.PrintOne(built, built.Name, func() { s.PrintLine("%s", built.Image) })
	})
	return s.WithDryRun(s.WithOutput(cmd))
}

func (s commands) exportCommand() *cobra.Command {
	var options epinio.ExportOptions
	cmd := &cobra.Command{
		Use:   "export [NAME] [FOLDER]",
		Short: "Take an app out, in a form that needs no part of Epinio",
		Args:  cmdutil.Arguments(1, 2),
		Example: "  kubectl epinio app export shop ./shop --format manifests\n" +
			"  kubectl epinio app export shop --registry example.com/team",
		RunE: s.Run(func(ctx context.Context, args []string) error {
			options.Folder = cmdutil.Arg(args, 1, "")
			published, err := s.Client.Apps().Export(ctx, args[0], options)
			if err != nil {
				return err
			}
			for _, address := range published {
				s.PrintLine("%s", address)
			}
			if options.Folder != "" {
				s.PrintLine("%s says what it needs, and how to install it", filepath.Join(options.Folder, "README.md"))
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Format, "format", "helm", "`helm`, manifests or flux")
	flags.BoolVar(&options.IncludeSecrets, "include-secrets", false,
		"include the values of variables, configurations and services")
	flags.BoolVar(&options.WithServices, "with-services", false,
		"add the charts and values of bound services, without their data")
	flags.StringVar(&options.Image, "image", "",
		"the `address` that you will load the image to, for the export to refer to")
	flags.StringVarP(&options.Registry, "registry", "r", "", "publish the image and the chart below `HOST[/PATH]`")
	flags.StringVar(&options.RegistrySecret, "registry-secret", "",
		"the `name` of a pull Secret with that registry's login (default: your Docker login)")
	flags.StringVar(&options.ImageName, "image-name", "", "the published image's `name` (default: NAMESPACE-NAME-image)")
	flags.StringVar(&options.ImageTag, "image-tag", "", "its `tag` (default: the build's id)")
	flags.StringVar(&options.ChartName, "chart-name", "", "the published chart's `name` (default: NAMESPACE-NAME-chart)")
	flags.StringVar(&options.ChartVersion, "chart-version", "", "its `version` (default: 0.0.0)")
	return s.onApp(cmd)
}

func (s commands) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import FOLDER",
		Short:   "Bring an export in as an ordinary app",
		Args:    cmdutil.Arguments(1, 1),
		Example: "  kubectl epinio app import ./shop -n production --env-file production.env",
	}
	flags := addAppFlags(cmd)
	name := cmd.Flags().String("name", "", "the app's `name` (default: the exported one's)")
	cmd.RunE = s.Run(func(ctx context.Context, args []string) error {
		options, err := flags.resolve()
		if err != nil {
			return err
		}
		return s.printResultAndURLs(s.Client.Apps().Import(ctx, args[0], *name, options))
	})
	return s.WithRollout(cmd)
}

func (s commands) printResultAndURLs(result epinio.Result, err error) error {
	err = s.PrintAppResult(result, err)
	if err == nil && !result.Moved { // which has printed them
		s.PrintURLs(result)
	}
	return err
}

func (s commands) promoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "promote [NAME]",
		Short:   "Run an app's exact image in another namespace too",
		Example: "  kubectl epinio app promote shop --to-namespace production",
		Long: `Run an app's exact image in another namespace too, with no build. Its commands,
processes and tasks come along. The target keeps its own environment, routes,
bindings and size.`,
	}
	namespace := cmd.Flags().String("to-namespace", "", "the target `namespace`")
	kubeContext := cmd.Flags().String("to-context", "", "the target's kubeconfig `context` (default: the same)")
	cmd.RunE = s.Run(func(ctx context.Context, args []string) error {
		if *namespace == "" {
			return cmdutil.UsageError(cmd, errors.New("--to-namespace is missing"))
		}
		target, err := s.InContext(*kubeContext)
		if err != nil {
			return err
		}
		return s.printResultAndURLs(s.Client.Apps().Promote(ctx, args[0], target.InNamespace(*namespace)))
	})
	return s.changing(cmd)
}
