package appspec

import (
	"cmp"
	"maps"
	"slices"
)

// A Change is what a manifest and flags ask for. What it leaves empty stays as it is stored.
type Change struct {
	Instances          *int32
	Environment        map[string]string // added to the rest
	ReplaceEnvironment bool
	Routes             *[]string
	Configurations     *[]string
	Chart              string
	Settings           map[string]string // replaces all of them; an empty value is left out
	Origin             Origin

	Builder, Registry, RegistrySecret string
	BuildMode, DockerfilePath         string
	// ResetStaging forgets the stored ones of those five.
	ResetStaging bool

	// BuildArgs are added to the rest, and last until a manifest is pushed.
	BuildArgs map[string]string

	// Memory, CPU and Autoscale last until a manifest is pushed. An empty Autoscale turns it off.
	Memory, CPU string
	Autoscale   *Autoscale

	// Start undoes an "app stop".
	Start bool
	// System and Preview name those that the app is pushed as a part of.
	System, Preview string
	// Declared is nil when there is no manifest.
	Declared *Declared
}

// Declared is the part of a Spec that the manifest owns: what it stops saying is removed.
type Declared struct {
	Environment   map[string]string
	Runtime       Runtime
	Ignore        []string
	BuildBindings []string
	Probation     string
	BuildTarget   string
	BuildArgs     map[string]string
	BuildSecrets  []string
	// Required are variables that must have a value from somewhere else. They are checked, and not stored.
	Required []string
}

// Over returns the change with what it leaves open taken from a weaker one: flags over the manifest.
func (c Change) Over(weaker Change) Change {
	c.Instances = cmp.Or(c.Instances, weaker.Instances)
	c.Environment = merged(weaker.Environment, c.Environment)
	c.ReplaceEnvironment = c.ReplaceEnvironment || weaker.ReplaceEnvironment
	c.Routes = cmp.Or(c.Routes, weaker.Routes)
	c.Configurations = cmp.Or(c.Configurations, weaker.Configurations)
	c.Chart = cmp.Or(c.Chart, weaker.Chart)
	if len(c.Settings) == 0 {
		c.Settings = weaker.Settings
	}
	c.Origin = cmp.Or(c.Origin, weaker.Origin)
	c.Builder = cmp.Or(c.Builder, weaker.Builder)
	c.Registry = cmp.Or(c.Registry, weaker.Registry)
	c.RegistrySecret = cmp.Or(c.RegistrySecret, weaker.RegistrySecret)
	c.BuildMode = cmp.Or(c.BuildMode, weaker.BuildMode)
	c.DockerfilePath = cmp.Or(c.DockerfilePath, weaker.DockerfilePath)
	c.Declared = cmp.Or(c.Declared, weaker.Declared)
	return c
}

// NewSpec is an app of which nothing has been asked yet.
func NewSpec() Spec { return Spec{Instances: 1} }

// Apply returns the spec with the change merged in. Neither of them is modified.
func (s Spec) Apply(c Change, place Place) Spec {
	s = s.applyEnvironment(c)
	if c.Instances != nil {
		s.Instances = *c.Instances
	}
	s.Stopped = s.Stopped && !c.Start
	if c.Routes != nil {
		if routes := normalRoutes(*c.Routes); !slices.Equal(routes, s.RoutesAt(place)) {
			s.Routes = &routes
		}
	}
	if c.Configurations != nil {
		s.Configurations = Set(*c.Configurations)
	}
	s.Chart = cmp.Or(c.Chart, s.Chart)
	if len(c.Settings) > 0 {
		s.Settings = maps.Clone(c.Settings)
		maps.DeleteFunc(s.Settings, func(_, value string) bool { return value == "" })
	}
	s.Origin = cmp.Or(c.Origin, s.Origin)
	s.Staging = s.Staging.Apply(c)
	if d := c.Declared; d != nil {
		s.Runtime = d.Runtime
		s.Ignore = d.Ignore
		s.Probation = d.Probation
	}
	s.Runtime.Memory, s.Runtime.CPU = cmp.Or(c.Memory, s.Runtime.Memory), cmp.Or(c.CPU, s.Runtime.CPU)
	s.Runtime.Autoscale = cmp.Or(c.Autoscale, s.Runtime.Autoscale)
	if c.Autoscale != nil && *c.Autoscale == (Autoscale{}) {
		s.Runtime.Autoscale = nil
	}
	return s
}

func (s Spec) applyEnvironment(c Change) Spec {
	var declared map[string]string
	if c.Declared != nil {
		declared = c.Declared.Environment
		s = s.Unset(s.ManifestKeys...)
		s.ManifestKeys = slices.Sorted(maps.Keys(declared))
	} else {
		// Setting a variable by hand takes it over from the manifest.
		s = s.Unset(slices.Collect(maps.Keys(c.Environment))...)
	}
	given := merged(declared, c.Environment)
	if c.ReplaceEnvironment && len(given) > 0 {
		s = s.Unset(Without(slices.Collect(maps.Keys(s.Environment)), slices.Collect(maps.Keys(given))...)...)
	}
	s.Environment = merged(s.Environment, given)
	return s
}

// Unset returns the spec without these variables.
func (s Spec) Unset(keys ...string) Spec {
	s.Environment = maps.Clone(s.Environment)
	for _, key := range keys {
		delete(s.Environment, key)
	}
	s.ManifestKeys = Without(s.ManifestKeys, keys...)
	return s
}

// normalRoutes keeps the order, because the first route is the app's URL. Validate reports those that do not parse.
func normalRoutes(given []string) []string {
	routes := []string{}
	for _, text := range given {
		if route, err := ParseRoute(text); err == nil {
			text = route.String()
		}
		if !slices.Contains(routes, text) {
			routes = append(routes, text)
		}
	}
	return routes
}

func merged(weaker, stronger map[string]string) map[string]string {
	all := make(map[string]string, len(weaker)+len(stronger))
	maps.Copy(all, weaker)
	maps.Copy(all, stronger)
	return all
}

// Set returns the names in the lists, sorted and each once.
func Set(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Without returns a copy of the list that lacks the given names.
func Without(list []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(names, name) })
}
