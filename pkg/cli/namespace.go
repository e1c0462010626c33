package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/namespaces"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) namespaceCommand() *cobra.Command {
	return alias(group("namespace", "Make and delete namespaces for teams",
		s.namespaceCreateCommand(), s.namespaceListCommand(), s.namespaceShowCommand(), s.namespaceDeleteCommand(),
	), "namespaces", "ns")
}

func (s *session) namespaceCreateCommand() *cobra.Command {
	var p namespaces.Spec
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Create a namespace, with its guard rails and its members", Args: arguments(1, 1),
		Example: "  kubectl epinio namespace create shop --developer-group shop-team \\\n      --quota requests.cpu=4,requests.memory=8Gi",
		RunE: s.run(func(ctx context.Context, args []string) error {
			p.Name = args[0]
			err := p.Create(ctx, s.cluster)
			if err == nil {
				s.done(p.Name, "created")
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&p.PodSecurity, "pod-security", "restricted", "the Pod Security `level` to enforce")
	flags.StringToStringVar(&p.Quota, "quota", nil, "limits for a ResourceQuota, as `RESOURCE=AMOUNT`")
	flags.StringToStringVar(&p.Labels, "label", nil, "labels for the namespace, as `KEY=VALUE`")
	flags.StringArrayVar(&p.Users, "developer", nil, "a `user` who may work in it")
	flags.StringArrayVar(&p.Groups, "developer-group", nil, "a `group` that may work in it")
	flags.StringVar(&p.Role, "role", "", "the developers' `ClusterRole` (default: epinio-developer if it is installed, else edit)")
	return cmd
}

func (s *session) namespaceListCommand() *cobra.Command {
	return s.asList(&cobra.Command{
		Use: "list", Short: "List the namespaces that are in use", Example: "  kubectl epinio namespace list",
		RunE: s.run(func(ctx context.Context, _ []string) error {
			all, err := namespaces.List(ctx, s.cluster)
			if err != nil {
				return err
			}
			return printList(s, "namespaces", all, func(n view.Namespace) view.Meta { return n.Meta },
				column("APPS", func(n view.Namespace) string { return commas(n.Apps) }),
				column("SERVICES", func(n view.Namespace) string { return commas(n.Services) }),
				column("CONFIGURATIONS", func(n view.Namespace) string { return commas(n.Configurations) }),
				column("AGE", func(n view.Namespace) string { return ui.Age(n.Meta.CreatedAt) }))
		}),
	})
}

func (s *session) namespaceShowCommand() *cobra.Command {
	return s.withOutput(&cobra.Command{
		Use: "show NAME", Short: "Say what a namespace holds", Example: "  kubectl epinio namespace show shop",
		Args: arguments(1, 1), ValidArgsFunction: s.complete(s.namespaceNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			n, err := namespaces.Show(ctx, s.cluster, args[0])
			if err != nil {
				return err
			}
			return s.printOne(n, args[0], func() {
				ui.Fields(s.Out, "Name", n.Meta.Name, "Age", ui.Age(n.Meta.CreatedAt),
					"Apps", lines(n.Apps), "Services", lines(n.Services), "Configurations", lines(n.Configurations))
			})
		}),
	})
}

func (s *session) namespaceDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete NAME...", Short: "Delete namespaces, with their apps, services and data",
		Example: "  kubectl epinio namespace delete shop", ValidArgsFunction: s.completeEach(s.namespaceNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			names, err := namespaces.Deletable(ctx, s.cluster, args)
			if err != nil || len(names) == 0 {
				return err
			}
			if err := s.confirm(ctx, "destroys every app, every service and all data in "+strings.Join(names, ", ")); err != nil {
				return err
			}
			return s.each(ctx, names, func(name string) error {
				step := s.report().Beginf("Deleting %s", name)
				err := namespaces.Delete(ctx, s.cluster, name)
				if err == nil {
					step.Endf("Removed all that it held")
					s.done(name, "deleted")
				}
				return err
			})
		}),
	}
	cmd.Flags().BoolVarP(&s.yes, "force", "f", false, "the same as --yes")
	return s.withYes(namesOrAll(cmd, "delete every namespace that 'namespace create' made"))
}

func (s *session) targetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "target [NAMESPACE]", Short: "Show or set the namespace of the kube context", Example: "  kubectl epinio target shop",
		Args: arguments(0, 1), ValidArgsFunction: s.complete(s.namespaceNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				s.printLine("%s", s.cluster.Namespace)
				return nil
			}
			if _, err := namespaces.Get(ctx, s.cluster, args[0]); err != nil {
				return err
			}
			access := s.kubeconfig.ToRawKubeConfigLoader().ConfigAccess()
			config, err := access.GetStartingConfig()
			if err != nil {
				return err
			}
			current, ok := config.Contexts[s.cluster.Context]
			if !ok {
				return fault.Invalid.Errorf("there is no kube context to keep the namespace in").Advise("Pass -n to each command instead.")
			}
			current.Namespace = args[0]
			if err := clientcmd.ModifyConfig(access, *config, false); err != nil {
				return err
			}
			s.printLine("The context %s now uses the namespace %s, for kubectl too", s.cluster.Context, args[0])
			return nil
		}),
	}
}
