package systemplan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// referenceText also matches what is only meant to be one, so that a slip is refused. $${apps. is plain text.
var referenceText = regexp.MustCompile(`\$?\$\{apps\.[^{}\s]*\}?`)

// The addresses that can be referred to.
const (
	publicURL   = "url"
	internalURL = "internal_url"
)

// A reference is ${apps.KEY.ADDRESS} in the value of a variable. One that is malformed has no address.
type reference struct{ variable, key, address string }

func parseReference(variable, text string) reference {
	inner, closed := strings.CutSuffix(strings.TrimPrefix(text, "${apps."), "}")
	dot := strings.LastIndexByte(inner, '.')
	if address := inner[dot+1:]; !closed || dot < 0 || address != publicURL && address != internalURL {
		return reference{variable: variable}
	}
	return reference{variable, inner[:dot], inner[dot+1:]}
}

func isEscaped(text string) bool { return strings.HasPrefix(text, "$$") }

// HasReference reports whether a text has what would be one in a variable.
func HasReference(text string) bool {
	return slices.ContainsFunc(referenceText.FindAllString(text, -1), func(match string) bool { return !isEscaped(match) })
}

func (s System) referencesOf(app App) []reference {
	var found []reference
	variables := app.declared().Environment
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		for _, match := range referenceText.FindAllString(variables[variable], -1) {
			if s.Expands && !isEscaped(match) {
				found = append(found, parseReference(variable, match))
			}
		}
	}
	return found
}

func (s System) checkReferences(app App) fault.Problems {
	var problems fault.Problems
	for _, r := range s.referencesOf(app) {
		if r.address == "" {
			problems.Addf("the variable %s of %s must refer to ${apps.NAME.url} or ${apps.NAME.internal_url}; "+
				"for plain text, write $${apps.", r.variable, app.Key)
		} else if !slices.Contains(s.Keys(), r.key) {
			problems.Addf("the variable %s of %s refers to %q, which is no app of the manifest; %s",
				r.variable, app.Key, r.key, names.Suggest(r.key, s.Keys()))
		}
	}
	return problems
}

// RefersToURLs reports whether Expand has any use for the stored apps and the surroundings.
func (s System) RefersToURLs() bool { return len(s.referredTo(publicURL)) > 0 }

// CalledInside lists the keys of the apps whose internal address is referred to.
func (s System) CalledInside() []string { return s.referredTo(internalURL) }

func (s System) referredTo(address string) []string {
	var keys []string
	for _, app := range s.Apps {
		for _, r := range s.referencesOf(app) {
			if r.address == address {
				keys = append(keys, r.key)
			}
		}
	}
	return appspec.Set(keys)
}

// Expand replaces the references of a system that has passed Check. An address is the one that its app has once it is
// pushed, so none has to be deployed first. Stored has the apps that exist, by name: they keep their routes.
func (s System) Expand(stored map[string]appspec.Spec, around appspec.Surroundings) (System, error) {
	if !s.Expands {
		return s, nil
	}
	var problems fault.Problems
	resolve := func(user App, r reference) string {
		app, _ := s.Find(r.key)
		if r.address == internalURL {
			return appspec.InternalURL(app.Name)
		}
		spec := stored[app.Name].Apply(app.Change, appspec.PlaceOf(app.Name, around.Namespace, around.Settings))
		urls := appspec.Record{Name: app.Name, Spec: spec}.URLs(around)
		if i := slices.IndexFunc(urls, func(url string) bool { return !strings.Contains(url, "*") }); i >= 0 {
			return urls[i]
		}
		problems.Addf("the variable %s of %s refers to the URL of %s, which has no route; "+
			"give it one, or use ${apps.%[3]s.internal_url}", r.variable, user.Key, r.key)
		return ""
	}
	expanded := slices.Clone(s.Apps)
	for i, app := range s.Apps {
		declared := app.declared()
		declared.Environment = maps.Clone(declared.Environment)
		for _, variable := range slices.Sorted(maps.Keys(declared.Environment)) {
			declared.Environment[variable] = referenceText.ReplaceAllStringFunc(declared.Environment[variable],
				func(match string) string {
					if isEscaped(match) {
						return match[1:]
					}
					return resolve(app, parseReference(variable, match))
				})
		}
		expanded[i].Change.Declared = &declared
	}
	s.Apps, s.Expands = expanded, false
	return s, problems.Err()
}
