package epinio

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
)

// Variables lists an app's environment, with what its bindings add. Those that look secret are masked:
// see [Client.ShowSecrets].
func (a Apps) Variables(ctx context.Context, name string) ([]Variable, error) {
	variables, err := a.client.status().Variables(ctx, name)
	for i, v := range variables {
		if !a.client.showSecrets && (v.Bound() || mask.LooksSecret(v.Name, v.Value)) {
			variables[i].Value = mask.Hidden
		}
	}
	return variables, err
}

// Variable returns one variable of an app, never masked.
func (a Apps) Variable(ctx context.Context, name, variable string) (Variable, error) {
	variables, err := a.client.status().Variables(ctx, name)
	if err != nil {
		return Variable{}, err
	}
	i := slices.IndexFunc(variables, func(v Variable) bool { return v.Name == variable })
	if i < 0 {
		return Variable{}, fault.NotFound.Errorf("%s has no variable %s", name, variable).
			Advise("See those that it has: kubectl epinio app env list %s", name)
	}
	return variables[i], nil
}

// SetVariables adds variables to an app's environment, in one rollout.
func (a Apps) SetVariables(
	ctx context.Context, name string, values map[string]string, options UpdateOptions,
) (Result, error) {
	request := appplan.Update("env set", options.mode(), appspec.Change{Environment: values})
	return a.changeVariables(ctx, name, request, slices.Collect(maps.Keys(values)))
}

// UnsetVariables removes variables from an app's environment, in one rollout.
func (a Apps) UnsetVariables(
	ctx context.Context, name string, variables []string, options UpdateOptions,
) (Result, error) {
	request := appplan.Update("env unset", options.mode(), appspec.Change{}, variables...)
	return a.changeVariables(ctx, name, request, variables)
}

func (a Apps) changeVariables(
	ctx context.Context, name string, request appplan.Request, variables []string,
) (Result, error) {
	result, err := a.client.apps().Apply(ctx, name, request)
	wasBuilt := result.Values.Record.Image.StageID != ""
	if wasBuilt && slices.ContainsFunc(variables, func(v string) bool { return strings.HasPrefix(v, "BP_") }) {
		a.client.report.ForApp(a.client.Namespace(), name).Notef("Variables that start with BP_ are for the build, "+
			"and nothing was built. Push, or run: kubectl epinio app restage %s", name)
	}
	return appResult(name, result, err)
}

// ReadEnvFile reads a dotenv file. Unlike most readers of such files, it expands no $NAME.
func ReadEnvFile(path string) (map[string]string, error) { return manifest.LoadEnvFile(path) }
