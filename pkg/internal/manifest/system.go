package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
)

// An App is one of several in a manifest.
type App struct {
	// Name is the one that it gets in the cluster. The default is its key.
	Name          string             `yaml:"name,omitempty"`
	Origin        Origin             `yaml:"origin,omitempty"`
	Staging       appspec.Staging    `yaml:"staging,omitempty"`
	Configuration Configuration      `yaml:"configuration,omitempty"`
	Services      map[string]Service `yaml:"services,omitempty"`
	Dev           appspec.Dev        `yaml:"dev,omitempty"`
	// Needs are the keys of apps that are deployed before it.
	Needs []string `yaml:"needs,omitempty"`
}

// An Environment is a place, and what is different there.
type Environment struct {
	Namespace string `yaml:"namespace,omitempty"`
	Context   string `yaml:"context,omitempty"`
	Protected bool   `yaml:"protected,omitempty"`

	Origin        Origin             `yaml:"origin,omitempty"`
	Staging       appspec.Staging    `yaml:"staging,omitempty"`
	Configuration Configuration      `yaml:"configuration,omitempty"`
	Services      map[string]Service `yaml:"services,omitempty"`
	Apps          map[string]App     `yaml:"apps,omitempty"`

	// The rest is only for the environment PreviewEnvironment.
	TTL    string `yaml:"ttl,omitempty"`
	Shared Shared `yaml:"shared,omitempty"`
	Seed   Seed   `yaml:"seed,omitempty"`
}

// PreviewEnvironment is the name of the one that applies to previews.
const PreviewEnvironment = "preview"

// Shared names what exists in the namespace, and may be bound by previews.
type Shared struct {
	Services       []string `yaml:"services,omitempty"`
	Configurations []string `yaml:"configurations,omitempty"`
}

// A Seed gives a new preview its first data.
type Seed struct {
	// Backups has a backup's id, or "latest", for each service. They are those of the environment From.
	Backups map[string]string `yaml:"backups,omitempty"`
	From    string            `yaml:"from,omitempty"`
	// Command is run with the image and the bindings of App.
	App     string          `yaml:"app,omitempty"`
	Command appspec.Command `yaml:"command,omitempty,flow"`
}

// IsSystem reports whether the file has several apps or environments. Only then do references expand.
func (m Manifest) IsSystem() bool { return len(m.Apps)+len(m.Environments) > 0 }

// Environment returns the one of that name. The empty name means none, and previews need none.
func (m Manifest) Environment(name string) (Environment, error) {
	environment, found := m.Environments[name]
	switch {
	case found || name == "" || name == PreviewEnvironment:
		return environment, nil
	case m.Path == "":
		return environment, fault.Invalid.Errorf("there is no epinio.yml here to say what the environment %s is", name).
			Advise("Go to the folder that has it, or name the namespace with -n.")
	case len(m.Environments) == 0:
		return environment, fault.Invalid.Errorf("the manifest has no environments").
			Advise("Add %s under the key environments, with its namespace.", name)
	default:
		return environment, fault.Invalid.Errorf("the manifest has no environment %q; %s",
			name, names.Suggest(name, slices.Sorted(maps.Keys(m.Environments))))
	}
}

// EnvironmentAt names the one that has a namespace of a context, or "". The empty context stands for any.
func (m Manifest) EnvironmentAt(namespace, context string) string {
	found := ""
	for _, name := range slices.Sorted(maps.Keys(m.Environments)) {
		switch environment := m.Environments[name]; {
		case name == PreviewEnvironment || environment.Namespace != namespace:
		case environment.Context == context:
			return name
		case environment.Context == "" || context == "":
			found = cmp.Or(found, name)
		}
	}
	return found
}

// A Member is one app in one environment, as a manifest of its own.
type Member struct {
	// Key is empty in a file without apps.
	Key      string
	Manifest Manifest
	Needs    []string
}

// Members lays an environment over the file, and returns its apps in order of key.
func (m Manifest) Members(environment string) ([]Member, error) {
	if !m.IsSystem() {
		return []Member{{Manifest: m}}, nil
	}
	layers := []layer{{node: m.document}, {node: valueAt(m.document, "environments", environment), removes: true}}
	services, err := declaredServices(layers)
	if err != nil {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(m.Apps))
	if len(keys) == 0 {
		keys = []string{""}
	}
	var members []Member
	for _, key := range keys {
		app, err := mergedApp(layers, key)
		if err != nil {
			return nil, err
		}
		own := Manifest{
			Name: cmp.Or(app.Name, key, m.Name), Path: m.Path, Services: map[string]Service{},
			Origin: app.Origin, Staging: app.Staging, Configuration: app.Configuration, Dev: app.Dev,
		}
		if environment == "" {
			own.Namespace = m.Namespace
		}
		for name, service := range services {
			if _, itsOwn := app.Services[name]; itsOwn || key == "" || slices.Contains(app.Configuration.Services, name) {
				own.Services[name] = service
			}
		}
		members = append(members, Member{Key: key, Manifest: own, Needs: app.Needs})
	}
	return members, nil
}

// UnusedServices lists those that are declared for an environment, and that no app names.
func (m Manifest) UnusedServices(environment string, members []Member) []string {
	unused := appspec.Set(slices.Collect(maps.Keys(m.Services)),
		slices.Collect(maps.Keys(m.Environments[environment].Services)))
	for _, member := range members {
		unused = appspec.Without(unused, slices.Collect(maps.Keys(member.Manifest.Services))...)
	}
	return unused
}

// checkSystem finds what is wrong with apps and environments, whichever of them is going to be used.
func (m Manifest) checkSystem(name string) error {
	var problems fault.Problems
	addf := func(format string, args ...any) { problems.Addf("%s: %s", name, fmt.Sprintf(format, args...)) }
	if valueAt(m.document, "apps") != nil && len(m.Apps) == 0 {
		addf("there is no app under the key apps; each must be indented below it")
	}
	if !m.IsSystem() {
		return problems.Err()
	}
	for _, path := range strayReferences(m.document, "") {
		addf("%s has a reference to an app, and only the values of variables can", path)
	}
	declaredBy := map[string]string{}
	for service := range m.Services {
		declaredBy[service] = "the top of the file"
	}
	for _, key := range slices.Sorted(maps.Keys(m.Apps)) {
		problems.Add(names.Check("app", key))
		for _, service := range slices.Sorted(maps.Keys(m.Apps[key].Services)) {
			if other := declaredBy[service]; other != "" {
				addf("the service %s is declared both by %s and at %s; declare it once, and list it under "+
					"configuration.services of each app", service, key, other)
			}
			declaredBy[service] = "apps." + key
		}
	}
	places := map[[2]string]string{}
	for _, key := range slices.Sorted(maps.Keys(m.Environments)) {
		environment := m.Environments[key]
		for _, problem := range m.checkEnvironment(key, environment) {
			addf("environments.%s: %s", key, problem)
		}
		place := [2]string{environment.Context, environment.Namespace}
		if other := places[place]; other != "" && key != PreviewEnvironment && environment.Namespace != "" {
			addf("the environments %s and %s have the same namespace, and would replace each other's apps", other, key)
		} else if key != PreviewEnvironment {
			places[place] = key
		}
	}
	if len(problems) > 0 {
		return problems.Err()
	}
	return m.checkMembers(name)
}

func (m Manifest) checkEnvironment(key string, environment Environment) fault.Problems {
	var problems fault.Problems
	problems.Add(names.Check("environment", key))
	if environment.Namespace != "" {
		problems.Add(names.Check("namespace", environment.Namespace))
	}
	for _, app := range slices.Sorted(maps.Keys(environment.Apps)) {
		if _, known := m.Apps[app]; !known {
			problems.Addf("the app %s is not one of those under the top-level key apps", app)
		} else if isWrittenNull(valueAt(m.document, "environments", key, "apps", app)) {
			problems.Addf("it cannot take the app %s away; give it no instances, and no routes", app)
		}
	}
	if key == PreviewEnvironment {
		return append(problems, m.checkPreview(environment)...)
	}
	if environment.Namespace == "" {
		problems.Addf("it needs a namespace")
	}
	for _, only := range []string{"ttl", "shared", "seed"} {
		if valueAt(m.document, "environments", key, only) != nil {
			problems.Addf("%s is only for the environment named %s", only, PreviewEnvironment)
		}
	}
	return problems
}

func (m Manifest) checkPreview(preview Environment) fault.Problems {
	var problems fault.Problems
	if _, err := systemplan.ParseTTL(preview.TTL); preview.TTL != "" && err != nil {
		problems.Addf("ttl %q is not valid: %v", preview.TTL, err)
	}
	routes := []*[]string{preview.Configuration.Routes}
	for _, app := range preview.Apps {
		routes = append(routes, app.Configuration.Routes)
	}
	if slices.ContainsFunc(routes, func(list *[]string) bool { return list != nil && len(*list) > 0 }) {
		problems.Addf("it cannot have routes, since each preview gets hosts of its own")
	}
	seed := preview.Seed
	if _, known := m.Apps[seed.App]; len(seed.Command) > 0 && len(m.Apps) > 0 && !known {
		problems.Addf("seed.app must be the app that runs the command: one of %s",
			strings.Join(slices.Sorted(maps.Keys(m.Apps)), ", "))
	}
	if len(m.Apps) == 0 && seed.App != "" && seed.App != m.Name {
		problems.Addf("seed.app is for a manifest with apps; leave it out")
	}
	if from, known := m.Environments[seed.From]; seed.From != "" && (!known || from.Context != preview.Context) {
		problems.Addf("seed.from must be an environment with the same context as the previews")
	}
	return problems
}

func (m Manifest) checkMembers(name string) error {
	for _, environment := range appspec.Set([]string{""}, slices.Collect(maps.Keys(m.Environments))) {
		members, err := m.Members(environment)
		if err != nil {
			return err
		}
		for _, member := range members {
			if err := member.Manifest.tidy(strings.TrimSuffix(name+": the app "+member.Key, ": the app "), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// strayReferences returns the paths of those that would not be expanded.
func strayReferences(node *yaml.Node, path string) []string {
	var found []string
	switch {
	case strings.HasSuffix(path, "configuration.environment"):
	case node.Kind == yaml.MappingNode:
		for _, pair := range pairs(node) {
			found = append(found, strayReferences(pair[1], strings.TrimPrefix(path+"."+pair[0].Value, "."))...)
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			found = append(found, strayReferences(item, path)...)
		}
	case systemplan.HasReference(node.Value):
		found = []string{path}
	}
	return slices.Compact(found)
}
