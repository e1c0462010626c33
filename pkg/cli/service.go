package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) serviceCommand() *cobra.Command {
	return alias(group("service", "Order databases and the like, and bind apps to them",
		s.catalogCommand(), s.serviceCreateCommand(), s.serviceUpdateCommand(), s.serviceListCommand(), s.serviceShowCommand(),
		s.serviceBindCommand(), s.serviceUnbindCommand(), s.serviceDeleteCommand(), s.serviceCredentialsCommand(), s.servicePortForwardCommand(),
	), "services")
}

func (s *session) services() services.Manager {
	return services.Manager{Cluster: s.cluster, Report: s.report(), DryRun: s.dryRun}
}

func (s *session) serviceChanged(name, participle string, result services.Result) {
	s.printDiff(result.Diff)
	if result.Changed {
		s.done(name, participle)
	} else {
		s.printLine("%s is unchanged", name)
	}
}

func (s *session) serviceCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create CATALOG-ENTRY NAME", Short: "Create a service", Args: arguments(2, 2), ValidArgsFunction: s.complete(s.entryNames),
		Example: "  kubectl epinio service create postgresql db --chart-value size=5Gi --wait",
	}
	given := cmd.Flags().StringArray("chart-value", nil, "set one of the entry's settings, as `KEY=VALUE`")
	wait := cmd.Flags().Bool("wait", false, "wait until it is ready")
	_ = cmd.RegisterFlagCompletionFunc("chart-value", s.completeEach(s.entrySettings))
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		settings, err := parseAssignments("--chart-value", *given)
		if err != nil {
			return err
		}
		result, err := s.services().Create(ctx, services.Order{Catalog: args[0], Name: args[1], Settings: settings}, *wait)
		if err == nil {
			s.serviceChanged(args[1], "created", result)
		}
		if err == nil && result.Changed && !*wait && !s.dryRun {
			s.report().Notef("It is starting. Binding waits until it is ready: kubectl epinio service bind %s APP%s", args[1], s.namespaceFlag())
		}
		return err
	})
	return s.withDryRun(cmd)
}

func (s *session) serviceUpdateCommand() *cobra.Command {
	var noRestart bool
	cmd := &cobra.Command{
		Use: "update NAME", Short: "Change a service's settings, and move it to its newest chart",
		Example: "  kubectl epinio service update db --set memory=1Gi --wait", Args: arguments(1, 1), ValidArgsFunction: s.complete(s.serviceNames),
	}
	set, unset := addSetAndUnset(cmd)
	wait := cmd.Flags().Bool("wait", false, "wait until it is ready, and undo the change if it does not get there")
	cmd.Flags().BoolVar(&noRestart, "no-restart", false, "do not restart bound apps, even if the connection details change")
	_ = cmd.RegisterFlagCompletionFunc("set", s.completeEach(s.serviceSettings))
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		settings, err := parseAssignments("--set", *set)
		if err != nil {
			return err
		}
		result, err := s.services().Update(ctx, args[0], services.Edit{Set: settings, Unset: *unset}, *wait)
		if err == nil && !noRestart && !s.dryRun {
			_, err = s.apps().RefreshBound(ctx, apps.Bindings{Services: args})
		}
		if err == nil {
			s.serviceChanged(args[0], "updated", result)
		}
		return err
	})
	return s.withDryRun(cmd)
}

func (s *session) serviceListCommand() *cobra.Command {
	return s.withSecrets(s.asList(&cobra.Command{
		Use: "list", Short: "List services", Example: "  kubectl epinio service list",
		RunE: s.run(func(ctx context.Context, _ []string) error {
			all, err := s.services().List(ctx)
			if err == nil {
				all, err = s.apps().DescribeServices(ctx, s.showSecrets, all...)
			}
			if err != nil {
				return err
			}
			return printList(s, "services", all, func(v view.Service) view.Meta { return v.Meta },
				column("CATALOG ENTRY", func(v view.Service) string { return v.CatalogService }),
				column("STATUS", func(v view.Service) string { return v.Status }),
				column("APPS", func(v view.Service) string { return commas(v.BoundApps) }),
				column("AGE", func(v view.Service) string { return ui.Age(v.Meta.CreatedAt) }),
				wide("ADDRESS", func(v view.Service) string { return commas(v.InternalRoutes) }),
				wide("DETAILS", func(v view.Service) string { return v.StatusMessage }))
		}),
	}))
}

func (s *session) serviceShowCommand() *cobra.Command {
	return s.withSecrets(s.withOutput(&cobra.Command{
		Use: "show NAME", Short: "Describe a service", Example: "  kubectl epinio service show db",
		Args: arguments(1, 1), ValidArgsFunction: s.complete(s.serviceNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			found, err := s.services().Show(ctx, args[0])
			if err != nil {
				return err
			}
			described, err := s.apps().DescribeServices(ctx, s.showSecrets, found)
			if err != nil {
				return err
			}
			v := described[0]
			entry := v.CatalogService
			if v.CatalogMissing {
				entry = "[Missing] " + entry
			}
			return s.printOne(v, args[0], func() {
				ui.Fields(s.Out, "Name", v.Meta.Name, "Age", ui.Age(v.Meta.CreatedAt), "Catalog entry", entry, "Version", v.CatalogServiceVersion,
					"Status", strings.TrimSuffix(v.Status+": "+v.StatusMessage, ": "), "Apps", strings.Join(v.BoundApps, ", "), "Address", lines(v.InternalRoutes),
					"Settings", lines(assignments(v.Settings)), "Details", lines(assignments(v.Details)), "Helm release", v.Release)
			})
		}),
	}))
}

func (s *session) serviceCredentialsCommand() *cobra.Command {
	return s.withOutput(&cobra.Command{
		Use: "credentials NAME [DETAIL]", Short: "Print a service's connection details, unmasked, for scripts",
		Example: "  kubectl epinio service credentials db -o json\n  kubectl epinio service credentials db uri",
		Args:    arguments(1, 2), ValidArgsFunction: s.complete(s.serviceNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			binding, err := s.services().Binding(ctx, args[0])
			if err != nil {
				return err
			}
			details := binding.Values()
			if len(args) == 1 {
				return s.printOne(details, args[0], func() { fmt.Fprintln(s.Out, lines(assignments(details))) })
			}
			value, ok := details[args[1]]
			if !ok {
				return fault.NotFound.Errorf("%s has no detail %q", args[0], args[1]).Advise("It has: %s.", strings.Join(slices.Sorted(maps.Keys(details)), ", "))
			}
			return s.printOne(value, args[1], func() { s.printVerbatim(value + "\n") })
		}),
	})
}

func (s *session) serviceBindCommand() *cobra.Command {
	return s.withDryRun(&cobra.Command{
		Use: "bind SERVICE APP | bind APP SERVICE SERVICE...", Short: "Give an app a service's details, as files and variables",
		Example: "  kubectl epinio service bind db shop\n  kubectl epinio service bind shop db cache",
		Args:    arguments(2, unlimited), ValidArgsFunction: s.completeEach(s.serviceNames, s.appNames, s.serviceNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			name, instances := args[0], args[1:]
			if len(args) == 2 {
				name, instances = args[1], args[:1]
			}
			result, err := s.apps().Bind(ctx, name, apps.Bindings{Services: instances})
			if fault.Is(err, fault.NotFound) && len(args) == 2 {
				return fault.Explain(err).Advise("With two arguments, the service comes first and the app second.")
			}
			return s.changed(result, err)
		}),
	})
}

func (s *session) serviceUnbindCommand() *cobra.Command {
	return s.withDryRun(&cobra.Command{
		Use: "unbind SERVICE APP", Short: "Take a service from an app", Example: "  kubectl epinio service unbind db shop",
		Args: arguments(2, 2), ValidArgsFunction: s.complete(s.serviceNames, s.appNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			return s.changed(s.apps().Unbind(ctx, args[1], apps.Bindings{Services: args[:1]}))
		}),
	})
}

func (s *session) serviceDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete NAME...", Short: "Delete services, and unless told otherwise their data",
		Example: "  kubectl epinio service delete db --unbind --keep-data", ValidArgsFunction: s.completeEach(s.serviceNames),
	}
	unbind := cmd.Flags().Bool("unbind", false, "unbind it from its apps first")
	keepData := cmd.Flags().Bool("keep-data", false, "keep its volumes and password, for a later service of the same name")
	cmd.RunE = s.run(func(ctx context.Context, names []string) (err error) {
		if len(names) == 0 {
			if names, err = s.services().Names(ctx); err != nil {
				return err
			}
		}
		return s.each(ctx, names, func(name string) error { return s.deleteService(ctx, name, *unbind, *keepData) })
	})
	return s.withDryRun(s.withYes(namesOrAll(cmd, "delete every service of the namespace")))
}

func (s *session) deleteService(ctx context.Context, name string, unbind, keepData bool) error {
	deletion, err := s.services().PlanDeletion(ctx, name, keepData)
	if err != nil {
		return err
	}
	binding := apps.Bindings{Services: []string{name}}
	if !unbind { // refusing comes before asking, and unbinding after it
		if err := s.apps().Release(ctx, binding, false); err != nil {
			return err
		}
	}
	if !keepData {
		if err := s.confirm(ctx, "destroys "+strings.Join(append([]string{"the service " + name + " with all its data"}, deletion.Data...), ", ")); err != nil {
			return fault.Explain(err).Advise("To keep the data, pass --keep-data.")
		}
	}
	if err := s.apps().Release(ctx, binding, unbind); err != nil {
		return err
	}
	if !s.dryRun {
		err = deletion.Run(ctx)
	}
	if err == nil {
		s.done(name, "deleted")
	}
	return err
}

func (s *session) servicePortForwardCommand() *cobra.Command {
	var forward kube.Forward
	cmd := &cobra.Command{
		Use: "port-forward NAME [LOCAL-PORT...]", Short: "Lead local ports to a service", Example: "  kubectl epinio service port-forward db 5432",
		Args: arguments(1, unlimited), ValidArgsFunction: s.complete(s.serviceNames),
		RunE: s.stream(func(ctx context.Context, args []string) error {
			return s.services().Forward(ctx, args[0], s.announcing(forward, args[1:]))
		}),
	}
	addAddresses(cmd, &forward)
	return cmd
}
