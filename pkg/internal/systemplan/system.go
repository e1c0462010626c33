// Package systemplan decides what a manifest with several apps asks of each: its name, its addresses, its services and
// its turn. The result is one ordinary request for each app. It reads and writes nothing itself.
package systemplan

import (
	"maps"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A System is a manifest's apps in one environment. It is a value: its methods leave it as it is.
type System struct {
	Name string
	// Apps are in order of key.
	Apps []App
	// Expands is false for a manifest of one app and no environments, whose variables are only ever text.
	Expands bool
}

// An App is one of a system.
type App struct {
	// Key is how the manifest refers to it, and Name how the cluster does.
	Key, Name string
	Change    appspec.Change
	Services  map[string]appplan.Service
	// Needs are the keys that the manifest lists for it.
	Needs []string
}

// Keys lists those of the apps.
func (s System) Keys() []string {
	var keys []string
	for _, app := range s.Apps {
		keys = append(keys, app.Key)
	}
	return keys
}

// Find returns the app that has a key or a name.
func (s System) Find(word string) (App, bool) {
	i := slices.Index(s.Keys(), word)
	if i < 0 {
		i = slices.IndexFunc(s.Apps, func(app App) bool { return app.Name == word })
	}
	if i < 0 {
		return App{}, false
	}
	return s.Apps[i], true
}

// Select returns the keys of the apps that some words name, and for no words all.
func (s System) Select(words []string) ([]string, error) {
	if len(words) == 0 {
		return s.Keys(), nil
	}
	var keys []string
	for _, word := range words {
		app, found := s.Find(word)
		if !found {
			return nil, fault.Invalid.Errorf("the manifest has no app %q; %s", word, names.Suggest(word, s.Keys()))
		}
		keys = append(keys, app.Key)
	}
	return appspec.Set(keys), nil
}

// Services returns all that the apps declare or name.
func (s System) Services() map[string]appplan.Service {
	all := map[string]appplan.Service{}
	for _, app := range s.Apps {
		maps.Copy(all, app.Services)
	}
	return all
}

// Members lists the apps, and the services that a push creates.
func (s System) Members() []kubeobj.Member {
	var members []kubeobj.Member
	for _, app := range s.Apps {
		members = append(members, kubeobj.Member{App: app.Name})
	}
	services := s.Services()
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if services[name].Declared {
			members = append(members, kubeobj.Member{Service: name})
		}
	}
	return members
}

// Check reports what is wrong between the apps. What is wrong with one of them is for its own plan to find.
func (s System) Check() error {
	var problems fault.Problems
	nameOwners, routeOwners := map[string]string{}, map[string]string{}
	for _, app := range s.Apps {
		problems.Add(names.Check("app", app.Name))
		if other, taken := nameOwners[app.Name]; taken {
			problems.Addf("the apps %s and %s are both named %s", other, app.Key, app.Name)
		}
		nameOwners[app.Name] = app.Key
		for _, route := range app.declaredRoutes() {
			if other, taken := routeOwners[route]; taken {
				problems.Addf("the apps %s and %s both have the route %s", other, app.Key, route)
			}
			routeOwners[route] = app.Key
		}
		for _, needed := range appspec.Without(app.Needs, s.Keys()...) {
			problems.Addf("%s needs %q, which is no app of the manifest; %s", app.Key, needed, names.Suggest(needed, s.Keys()))
		}
		problems = append(problems, s.checkReferences(app)...)
	}
	services := s.Services()
	for _, name := range slices.Sorted(maps.Keys(services)) {
		problems.Add(names.Check("service", name))
		if services[name].Declared && services[name].Catalog == "" {
			problems.Addf("the service %s has no catalog, such as postgresql; is its name the same everywhere?", name)
		}
	}
	problems.Add(s.checkNeeds())
	return problems.Err()
}

func (a App) declaredRoutes() []string {
	if a.Change.Routes == nil {
		return nil
	}
	var routes []string
	for _, text := range *a.Change.Routes {
		if route, err := appspec.ParseRoute(text); err == nil {
			routes = append(routes, route.String())
		}
	}
	return appspec.Set(routes)
}

// declared returns a copy of the manifest's own part, which is empty if there is no manifest.
func (a App) declared() appspec.Declared {
	if a.Change.Declared == nil {
		return appspec.Declared{}
	}
	return *a.Change.Declared
}

// WithVariables gives each app the variables of the command line. One that some apps require goes only to those, so
// that one file can hold the secrets of all.
func (s System) WithVariables(given map[string]string) System {
	var required []string
	for _, app := range s.Apps {
		required = append(required, app.declared().Required...)
	}
	s.Apps = slices.Clone(s.Apps)
	for i, app := range s.Apps {
		own := maps.Clone(given)
		maps.DeleteFunc(own, func(name, _ string) bool {
			return slices.Contains(required, name) && !slices.Contains(app.declared().Required, name)
		})
		s.Apps[i].Change.Environment = own
	}
	return s
}
