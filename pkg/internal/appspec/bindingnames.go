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

// IsEmpty reports whether there is no name.
func (b BindingNames) IsEmpty() bool { return len(b.Configurations)+len(b.Services) == 0 }

// Without returns the names that others lacks.
func (b BindingNames) Without(others BindingNames) BindingNames {
	return BindingNames{Without(b.Configurations, others.Configurations...), Without(b.Services, others.Services...)}
}

// UnbindCommands returns a command for each name, that takes it from an app.
func (b BindingNames) UnbindCommands(app string) string {
	var lines []string
	for _, name := range b.Configurations {
		lines = append(lines, "  kubectl epinio configuration unbind "+name+" "+app)
	}
	for _, name := range b.Services {
		lines = append(lines, "  kubectl epinio service unbind "+name+" "+app)
	}
	return strings.Join(lines, "\n")
}

// Bindings names what a spec is bound to.
func (s Spec) Bindings() BindingNames { return BindingNames{s.Configurations, s.Services} }

// BoundTo returns the spec with just these bindings.
func (s Spec) BoundTo(b BindingNames) Spec {
	s.Configurations, s.Services = b.Configurations, b.Services
	return s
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
