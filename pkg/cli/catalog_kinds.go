package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

func (s *session) chartShelf() shelf[catalog.AppChart] {
	type spec = catalog.AppChart
	type entry = catalog.Entry[spec]
	return shelf[spec]{
		session: s, kind: catalog.AppCharts, path: "app chart", noun: "app chart", example: "--helm-chart web:1.2.0 \\\n    --helm-repo oci://example.com/charts",
		entries: func(ctx context.Context) ([]entry, error) { return catalog.AppCharts.List(ctx, s.cluster) },
		flags: func(f *entryFlags[spec]) {
			f.described(func(c *spec) *catalog.Described { return &c.Described })
			f.text("helm-chart", "an archive's `URL`, or with a repository NAME[:VERSION]", func(c *spec) *string { return &c.HelmChart })
			f.text("helm-repo", "the repository's `URL`: https:// or oci://", func(c *spec) *string { return &c.HelmRepo })
			f.text("helm-repo-secret", "the `name` of a Secret with username, password and ca.crt", func(c *spec) *string { return &c.HelmRepoSecret })
			f.settings(func(c *spec) *chartvalue.Declared { return &c.Settings })
			set := f.StringArray("set", nil, "give the chart a value under chartConfig, as `KEY=VALUE`")
			f.on("set", func(e *entry) (err error) {
				kept := e.Spec.Values
				if e.Spec.Values, err = parseAssignments("--set", *set); err == nil {
					e.Spec.Values = labels.Merge(kept, e.Spec.Values)
				}
				return err
			})
		},
		columns: []ui.Column[entry]{
			column("DESCRIPTION", func(e entry) string { return e.Spec.ShortDescription }),
			wide("CHART", func(e entry) string { return e.Spec.Source().String() }),
		},
		describe: func(e entry) {
			ui.Fields(s.Out, "Name", e.Name, "Kept in", e.Origin(), "Summary", e.Spec.ShortDescription, "Description", e.Spec.Description,
				"Chart", e.Spec.Source().String(), "Values", lines(assignments(e.Spec.Values)))
			s.describeSettings(e.Spec.Settings)
		},
	}
}

func (s *session) appChartCommand() *cobra.Command {
	charts := s.chartShelf()
	choose := &cobra.Command{
		Use: "default [NAME]", Short: "Show or set the namespace's default app chart", Example: "  kubectl epinio app chart default mine",
		Long: "Show or set the namespace's default app chart. The empty name goes back to the\ncluster's, which is the platform's setting appChart.",
		Args: arguments(0, 1), ValidArgsFunction: s.complete(charts.names),
		RunE: s.run(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				if err := s.setDefaultChart(ctx, args[0]); err != nil {
					return err
				}
			}
			effective, err := settings.Load(ctx, s.cluster, s.report())
			if err == nil {
				s.printLine("%s", effective.AppChart)
			}
			return err
		}),
	}
	return alias(group("chart", "See and publish the charts that run apps", slices.Concat(charts.readingCommands(), charts.writingCommands(), []*cobra.Command{choose})...), "charts")
}

func (s *session) setDefaultChart(ctx context.Context, name string) error {
	if name == "" {
		return settings.Write(ctx, s.cluster, settings.Edit{Unset: []string{"appChart"}})
	}
	if _, err := catalog.AppCharts.Get(ctx, s.cluster, name); err != nil {
		return err
	}
	return settings.Write(ctx, s.cluster, settings.Edit{Set: map[string]string{"appChart": name}})
}

func (s *session) builderShelf() shelf[catalog.BuilderImage] {
	type spec = catalog.BuilderImage
	type entry = catalog.Entry[spec]
	return shelf[spec]{
		session: s, kind: catalog.BuilderImages, path: "buildimage", noun: "builder image", example: "--image example.com/builder:1 --default",
		entries: func(ctx context.Context) ([]entry, error) { return catalog.BuilderImages.List(ctx, s.cluster) },
		flags: func(f *entryFlags[spec]) {
			f.described(func(b *spec) *catalog.Described { return &b.Described })
			f.text("image", "the builder's `image`", func(b *spec) *string { return &b.Image })
			isDefault := f.Bool("default", false, "use it for apps that name no builder, unless the setting builder does")
			f.on("default", func(e *entry) error {
				e.Spec.Default = *isDefault
				return nil
			})
		},
		columns: []ui.Column[entry]{
			column("IMAGE", func(e entry) string { return e.Spec.Image }),
			column("DEFAULT", func(e entry) string { return strconv.FormatBool(e.Spec.Default) }),
			wide("DESCRIPTION", func(e entry) string { return e.Spec.ShortDescription }),
		},
		describe: func(e entry) {
			ui.Fields(s.Out, "Name", e.Name, "Kept in", e.Origin(), "Summary", e.Spec.ShortDescription, "Description", e.Spec.Description,
				"Image", e.Spec.Image, "Default", strconv.FormatBool(e.Spec.Default))
		},
	}
}

func (s *session) buildImageCommand() *cobra.Command {
	builders := s.builderShelf()
	return group("buildimage", "See and publish builders, by short names", append(builders.readingCommands(), builders.writingCommands()...)...)
}

func (s *session) offered(ctx context.Context) ([]catalog.Entry[catalog.Service], error) {
	var policy kube.Policy
	place := s.cluster.In(cmp.Or(s.cluster.Namespace, settings.PlatformNamespace))
	effective, err := settings.Load(ctx, place, s.report())
	if err == nil && !s.allNamespaces {
		policy, err = s.cluster.Policy(ctx)
	}
	if err != nil {
		return nil, err
	}
	return catalog.Offered(ctx, s.cluster, effective, policy)
}

func (s *session) serviceShelf() shelf[catalog.Service] {
	type entry = catalog.Entry[catalog.Service]
	return shelf[catalog.Service]{
		session: s, kind: catalog.Services, path: "service catalog", noun: "service offer", example: "--chart queue \\\n    --helm-repo-url https://example.com/charts",
		entries: s.offered, flags: s.serviceEntryFlags,
		columns: []ui.Column[entry]{
			column("VERSION", func(e entry) string { return e.Spec.AppVersion }),
			column("DESCRIPTION", func(e entry) string { return e.Spec.ShortDescription }),
			wide("CHART", func(e entry) string { return e.Spec.Source().String() }),
		},
		describe: func(e entry) {
			ui.Fields(s.Out, "Name", e.Name, "Kept in", e.Origin(), "Summary", e.Spec.ShortDescription, "Description", e.Spec.Description,
				"Version", e.Spec.AppVersion, "Chart", e.Spec.Source().String())
			s.describeSettings(e.Spec.Settings)
		},
	}
}

func (s *session) serviceEntryFlags(f *entryFlags[catalog.Service]) {
	type spec = catalog.Service
	type entry = catalog.Entry[spec]
	f.described(func(v *spec) *catalog.Described { return &v.Described })
	f.text("chart", "the chart's `name`, or with no repository an archive's URL", func(v *spec) *string { return &v.Chart })
	f.text("chart-version", "the chart's `version`", func(v *spec) *string { return &v.ChartVersion })
	f.text("app-version", "the server's `version`, for lists", func(v *spec) *string { return &v.AppVersion })
	f.text("service-icon", "an icon's `URL`", func(v *spec) *string { return &v.ServiceIcon })
	f.text("helm-repo-name", "the repository's `name`", func(v *spec) *string { return &v.HelmRepo.Name })
	f.text("helm-repo-url", "the repository's `URL`: https:// or oci://", func(v *spec) *string { return &v.HelmRepo.URL })
	f.text("helm-repo-secret", "the `name` of a Secret with username, password and ca.crt", func(v *spec) *string { return &v.HelmRepo.Secret })
	f.settings(func(v *spec) *chartvalue.Declared { return &v.Settings })
	values := f.String("values-file", "", "a YAML `file` of values that users cannot change")
	f.on("values-file", func(e *entry) (err error) {
		e.Spec.Values, err = manifest.LoadValues(*values, s.report())
		return err
	})
	types := f.StringSlice("secret-types", nil, "the `types` of the Secrets to bind (default: Opaque)")
	f.on("secret-types", func(e *entry) error {
		metav1.SetMetaDataAnnotation(&e.ObjectMeta, catalog.SecretTypesAnnotation, strings.Join(*types, ","))
		return nil
	})
	selector := f.String("namespace-selector", "", "offer it only to namespaces with these labels, such as `tier=gold`")
	f.on("namespace-selector", func(e *entry) (err error) {
		if e.Spec.NamespaceSelector, err = metav1.ParseToLabelSelector(*selector); err != nil {
			return fault.Invalid.Errorf("--namespace-selector: %w", err)
		}
		return nil
	})
}

func (s *session) catalogCommand() *cobra.Command {
	offers := s.serviceShelf()
	cmd := s.asList(&cobra.Command{
		Use: "catalog [NAME]", Short: "List what can be ordered here, or describe one entry",
		Example: "  kubectl epinio service catalog\n  kubectl epinio service catalog postgresql",
		RunE: s.run(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return offers.list(ctx)
			}
			return offers.show(ctx, args[0])
		}),
	})
	cmd.Args, cmd.Aliases, cmd.ValidArgsFunction = arguments(0, 1), nil, s.complete(s.entryNames)
	cmd.AddCommand(offers.writingCommands()...)
	return cmd
}
