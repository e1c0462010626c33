package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func (s *session) appEnvCommand() *cobra.Command {
	return group("env", "Read and set an app's variables", s.envListCommand(), s.envShowCommand(), s.envSetCommand(), s.envUnsetCommand())
}

func (s *session) envListCommand() *cobra.Command {
	return s.onApp(s.withSecrets(s.withOutput(&cobra.Command{
		Use: "list APP", Short: "List an app's variables, masking those that look secret", Example: "  kubectl epinio app env list shop",
		RunE: s.run(func(ctx context.Context, args []string) error {
			variables, err := s.apps().Variables(ctx, args[0])
			if err != nil {
				return err
			}
			for i, v := range variables {
				if !s.showSecrets && (v.Bound() || mask.LooksSecret(v.Name, v.Value)) {
					variables[i].Value = mask.Hidden
				}
			}
			return printList(s, "variables for "+args[0], variables, func(v view.Variable) view.Meta { return view.Meta{Name: v.Name} },
				column("VALUE", func(v view.Variable) string { return v.Value }),
				column("SOURCE", func(v view.Variable) string { return v.Source }))
		}),
	})))
}

func (s *session) envShowCommand() *cobra.Command {
	return s.withOutput(&cobra.Command{
		Use: "show APP NAME", Short: "Print one variable's value", Example: "  kubectl epinio app env show shop GREETING",
		Args: arguments(2, 2), ValidArgsFunction: s.complete(s.appNames, s.variableNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			variables, err := s.apps().Variables(ctx, args[0])
			if err != nil {
				return err
			}
			i := slices.IndexFunc(variables, func(v view.Variable) bool { return v.Name == args[1] })
			if i < 0 {
				return fault.NotFound.Errorf("%s has no variable %s", args[0], args[1]).Advise("See those that it has: kubectl epinio app env list %s", args[0])
			}
			return s.printOne(variables[i], args[1], func() { s.printVerbatim(variables[i].Value + "\n") })
		}),
	})
}

func (s *session) envSetCommand() *cobra.Command {
	update := apps.Update{Action: "env set"}
	cmd := &cobra.Command{
		Use: "set APP NAME=VALUE...", Short: "Set variables, in one rollout", Args: arguments(1, unlimited),
		Example: "  kubectl epinio app env set shop GREETING=hello LOG_LEVEL=debug\n  kubectl epinio app env set shop --env-file .env",
	}
	files := cmd.Flags().StringArray("env-file", nil, "set the variables of a dotenv `file`")
	addNoRestart(cmd, &update.NoRestart)
	cmd.RunE = s.run(func(ctx context.Context, args []string) error {
		if len(args) == 1 && len(*files) == 0 {
			return usageError(cmd, errors.New("no variable is given"))
		}
		given, err := parsePairs(args[1:])
		if err != nil {
			return err
		}
		if update.Change.Environment, err = readEnvironment(*files, given); err != nil {
			return err
		}
		return s.updateEnvironment(ctx, args[0], update, slices.Collect(maps.Keys(update.Change.Environment)))
	})
	return s.changing(cmd)
}

func (s *session) envUnsetCommand() *cobra.Command {
	update := apps.Update{Action: "env unset"}
	cmd := &cobra.Command{
		Use: "unset APP NAME...", Short: "Remove variables, in one rollout", Example: "  kubectl epinio app env unset shop LOG_LEVEL",
		Args: arguments(2, unlimited), ValidArgsFunction: s.completeEach(s.appNames, s.variableNames),
		RunE: s.run(func(ctx context.Context, args []string) error {
			update.Unset = args[1:]
			return s.updateEnvironment(ctx, args[0], update, update.Unset)
		}),
	}
	addNoRestart(cmd, &update.NoRestart)
	return s.changing(cmd)
}

func (s *session) updateEnvironment(ctx context.Context, name string, update apps.Update, keys []string) error {
	result, err := s.apps().Update(ctx, name, update)
	if result.Values.Record.Image.StageID != "" && slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "BP_") }) {
		s.report().Notef("Variables that start with BP_ are for the build, and nothing was built. Push, or run: kubectl epinio app restage %s", name)
	}
	return s.changed(result, err)
}
