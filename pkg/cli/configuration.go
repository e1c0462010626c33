package cli

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) configurationCommand() *cobra.Command {
	return alias(group("configuration", "Keep sets of values, and bind apps to them",
		s.configurationCreateCommand(), s.configurationUpdateCommand(), s.configurationListCommand(), s.configurationShowCommand(),
		s.configurationBindCommand(), s.configurationUnbindCommand(), s.configurationDeleteCommand(),
	), "configurations", "config")
}

func addFromFile(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArrayP("from-file", "f", nil, "take a value from a file, as `[KEY=]PATH`")
}

// readData adds files to values. They are taken byte for byte.
func readData(values map[string]string, files []string) (configuration.Data, error) {
	data := configuration.Data{}
	for key, value := range values {
		data[key] = []byte(value)
	}
	for _, file := range files {
		key, path, named := strings.Cut(file, "=")
		if !named {
			key, path = filepath.Base(file), file
		}
		var err error
		if data[key], err = textfile.ReadBytes(path); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (s *session) configurationCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME [KEY=VALUE...]", Short: "Create a configuration", Args: arguments(1, unlimited),
		Example: "  kubectl epinio configuration create mail host=smtp.example.com -f ca.pem",
	}
	files := addFromFile(cmd)
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		values, err := parsePairs(args[1:])
		if err != nil {
			return err
		}
		data, err := readData(values, *files)
		if err != nil {
			return err
		}
		if err := configuration.Create(ctx, s.cluster, args[0], data); err != nil {
			return err
		}
		s.printLine("%s is created. An app that is bound to it gets:", args[0])
		for _, key := range slices.Sorted(maps.Keys(data)) {
			s.printLine("  /configurations/%s/%s", args[0], key)
		}
		return nil
	})
	return cmd
}

// addSetAndUnset adds the flags of the update commands. Upstream's -s is kubectl's server.
func addSetAndUnset(cmd *cobra.Command) (set, unset *[]string) {
	set = cmd.Flags().StringArray("set", nil, "set a value, as `KEY=VALUE`")
	unset = cmd.Flags().StringSliceP("unset", "u", nil, "remove these `keys`")
	cmd.Flags().VarP(cmd.Flags().Lookup("unset").Value, "remove", "r", "upstream's old name for --unset")
	cmd.Flags().Lookup("remove").Hidden = true
	return set, unset
}

func (s *session) configurationUpdateCommand() *cobra.Command {
	var noRestart bool
	cmd := &cobra.Command{
		Use: "update NAME", Short: "Change a configuration, and restart its apps", Args: arguments(1, 1),
		Example: "  kubectl epinio configuration update mail --set port=587 --unset tls", ValidArgsFunction: s.complete(s.configurationNames),
	}
	set, unset := addSetAndUnset(cmd)
	files := addFromFile(cmd)
	addNoRestart(cmd, &noRestart)
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		if len(*set)+len(*unset)+len(*files) == 0 {
			return usageError(cmd, errors.New("give --set, --unset or --from-file"))
		}
		values, err := parseAssignments("--set", *set)
		if err != nil {
			return err
		}
		data, err := readData(values, *files)
		if err != nil {
			return err
		}
		if err := s.apps().UpdateConfiguration(ctx, args[0], configuration.Edit{Set: data, Unset: *unset}, !noRestart); err != nil {
			return err
		}
		s.done(args[0], "updated")
		return nil
	})
	return s.withDryRun(cmd)
}

// done says what has been done to something, or in a dry run what would have been.
func (s *session) done(name, participle string) {
	if s.dryRun {
		s.printLine("%s would be %s", name, participle)
	} else {
		s.printLine("%s is %s", name, participle)
	}
}

func (s *session) configurationListCommand() *cobra.Command {
	return s.asList(&cobra.Command{
		Use: "list", Short: "List configurations", Example: "  kubectl epinio configuration list",
		RunE: s.run(func(ctx context.Context, _ []string) error {
			all, err := configuration.List(ctx, s.cluster)
			if err != nil {
				return err
			}
			described, err := s.apps().DescribeConfigurations(ctx, false, all...)
			if err != nil {
				return err
			}
			type row = view.ConfigurationSet
			return printList(s, "configurations", described, func(c row) view.Meta { return c.Meta },
				column("KEYS", func(c row) string { return strconv.Itoa(len(c.Configuration.Details)) }),
				column("APPS", func(c row) string { return commas(c.Configuration.BoundApps) }),
				column("AGE", func(c row) string { return ui.Age(c.Meta.CreatedAt) }),
				wide("CREATED BY", func(c row) string { return c.Configuration.User }))
		}),
	})
}

func (s *session) configurationShowCommand() *cobra.Command {
	return s.withSecrets(s.withOutput(&cobra.Command{
		Use: "show NAME", Short: "Describe a configuration", Example: "  kubectl epinio configuration show mail --show-secrets",
		Args: arguments(1, 1), ValidArgsFunction: s.complete(s.configurationNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			found, err := configuration.Get(ctx, s.cluster, args[0])
			if err != nil {
				return err
			}
			described, err := s.apps().DescribeConfigurations(ctx, s.showSecrets, found)
			if err != nil {
				return err
			}
			c := described[0]
			return s.printOne(c, args[0], func() {
				ui.Fields(s.Out, "Name", c.Meta.Name, "Age", ui.Age(c.Meta.CreatedAt), "Created by", c.Configuration.User,
					"Apps", strings.Join(c.Configuration.BoundApps, ", "))
				s.printLine("")
				ui.Table(s.Out, slices.Sorted(maps.Keys(c.Configuration.Details)), false,
					column("KEY", func(key string) string { return key }),
					column("VALUE", func(key string) string { return c.Configuration.Details[key] }),
					column("PATH", func(key string) string { return "/configurations/" + c.Meta.Name + "/" + key }))
			})
		}),
	}))
}

func (s *session) configurationBindCommand() *cobra.Command {
	return s.withDryRun(&cobra.Command{
		Use: "bind NAME APP", Short: "Give an app a configuration, as files and variables", Example: "  kubectl epinio configuration bind mail shop",
		Args: arguments(2, 2), ValidArgsFunction: s.complete(s.configurationNames, s.appNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			return s.changed(s.apps().Bind(ctx, args[1], apps.Bindings{Configurations: args[:1]}))
		}),
	})
}

func (s *session) configurationUnbindCommand() *cobra.Command {
	return s.withDryRun(&cobra.Command{
		Use: "unbind NAME APP", Short: "Take a configuration from an app", Example: "  kubectl epinio configuration unbind mail shop",
		Args: arguments(2, 2), ValidArgsFunction: s.complete(s.configurationNames, s.appNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			return s.changed(s.apps().Unbind(ctx, args[1], apps.Bindings{Configurations: args[:1]}))
		}),
	})
}

func (s *session) configurationDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete NAME...", Short: "Delete configurations", Example: "  kubectl epinio configuration delete mail --unbind",
		ValidArgsFunction: s.completeEach(s.configurationNames),
	}
	unbind := cmd.Flags().Bool("unbind", false, "unbind it from its apps first")
	cmd.RunE = s.run(func(ctx context.Context, names []string) (err error) {
		if len(names) == 0 {
			if names, err = s.configurationNames(ctx, nil); err != nil {
				return err
			}
		}
		return s.each(ctx, names, func(name string) error {
			err := s.apps().DeleteConfiguration(ctx, name, *unbind)
			if err == nil {
				s.done(name, "deleted")
			}
			return err
		})
	})
	return s.withDryRun(namesOrAll(cmd, "delete every configuration of the namespace"))
}
