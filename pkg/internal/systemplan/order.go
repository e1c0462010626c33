package systemplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// Needs has, for the key of each app, those of all that are deployed before it, however indirectly.
type Needs map[string][]string

// add makes one app wait for another, unless that one already waits for it.
func (n Needs) add(key, needed string) bool {
	if key == needed || slices.Contains(n[needed], key) {
		return false
	}
	for other, itsNeeds := range n {
		if other == key || slices.Contains(itsNeeds, key) {
			n[other] = appspec.Set(itsNeeds, n[needed], []string{needed})
		}
	}
	return true
}

// Order returns the keys so that each comes after all that it needs.
func (n Needs) Order() []string {
	return slices.SortedFunc(maps.Keys(n), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(n[a]), len(n[b])), cmp.Compare(a, b)) // an app needs more than any that it needs
	})
}

func (s System) noNeeds() Needs {
	needs := Needs{}
	for _, app := range s.Apps {
		needs[app.Key] = nil
	}
	return needs
}

func (s System) checkNeeds() error {
	needs := s.noNeeds()
	for _, app := range s.Apps {
		for _, needed := range app.Needs {
			if !needs.add(app.Key, needed) {
				return fault.Invalid.Errorf("%s needs %s, and so in the end itself", app.Key, needed).
					Advise("Take one of them out of the list needs.")
			}
		}
	}
	return nil
}

// Needs works out the turns, before references are expanded. Migrating are the apps that have a release command.
//
// Apps may well refer to each other, so a reason counts only if the stronger ones leave room for it. The strongest is
// the manifest's list; then a call inside the cluster; then another's migration of a shared service; then a URL.
func (s System) Needs(migrating []string) Needs {
	needs := s.noNeeds()
	referredTo := func(address string) func(App, App) bool {
		return func(app, other App) bool {
			return slices.ContainsFunc(s.referencesOf(app), func(r reference) bool {
				return r.key == other.Key && r.address == address
			})
		}
	}
	for _, reason := range []func(app, other App) bool{
		func(app, other App) bool { return slices.Contains(app.Needs, other.Key) },
		referredTo(internalURL),
		func(app, other App) bool { return slices.Contains(migrating, other.Key) && app.sharesService(other) },
		referredTo(publicURL),
	} {
		for _, other := range s.Apps {
			for _, app := range s.Apps {
				if reason(app, other) {
					needs.add(app.Key, other.Key)
				}
			}
		}
	}
	return needs
}

func (a App) sharesService(other App) bool {
	for name := range a.Services {
		if _, shared := other.Services[name]; shared {
			return true
		}
	}
	return false
}

// A Build is what one app's plan says about its image.
type Build struct {
	Key string
	// Inputs is the digest of all that decides it. Due is false if the app has that image already.
	Inputs string
	Due    bool
}

// ShareBuilds returns, for each app that can have another's image instead of a build, that other. The builds are in the
// order of Needs, so that an app never waits for one that waits for it, and the same app's cache is used each time.
func ShareBuilds(builds []Build) map[string]string {
	givers := map[string]string{}
	for _, due := range []bool{false, true} {
		for _, build := range builds {
			if build.Due == due && build.Inputs != "" && givers[build.Inputs] == "" {
				givers[build.Inputs] = build.Key
			}
		}
	}
	shared := map[string]string{}
	for _, build := range builds {
		if giver := givers[build.Inputs]; build.Due && giver != "" && giver != build.Key {
			shared[build.Key] = giver
		}
	}
	return shared
}
