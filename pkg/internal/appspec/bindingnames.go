package appspec

import (
	"slices"
	"strings"
)

// BindingNames name configurations and services.
type BindingNames struct{ Configurations, Services []string }

func (b BindingNames) String() string {
	return strings.Join(slices.Concat(b.Configurations, b.Services), ", ")
}

// UsesAny reports whether the app is bound to any of these.
// A binding that was dropped with --no-restart still counts, since the pods have it.
func (v Values) UsesAny(b BindingNames) bool {
	spec := v.Record.Spec
	usesConfiguration := func(name string) bool {
		return slices.Contains(spec.Configurations, name) || slices.Contains(spec.Staging.Bindings, name) ||
			slices.Contains(v.Epinio.ConfigPaths, ConfigPath{Name: name, Path: name})
	}
	usesService := func(name string) bool {
		return slices.Contains(spec.Services, name) || slices.Contains(v.Workload.Services, name)
	}
	return slices.ContainsFunc(b.Configurations, usesConfiguration) || slices.ContainsFunc(b.Services, usesService)
}
