package systemplan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// app has one variable, V, and declares the services that are given.
func app(key, value string, services ...string) App {
	a := App{Key: key, Name: key, Services: map[string]appplan.Service{}}
	a.Change.Declared = &appspec.Declared{Environment: map[string]string{"V": value}}
	for _, name := range services {
		a.Services[name] = appplan.Service{Declared: true, Catalog: "valkey"}
	}
	return a
}

func needing(a App, keys ...string) App {
	a.Needs = keys
	return a
}

func routed(a App, routes ...string) App {
	a.Change.Routes = &routes
	return a
}

func of(apps ...App) System { return System{Name: "s", Apps: apps, Expands: true} }

var around = appspec.Surroundings{
	Namespace: "team", Settings: settings.Settings{Domain: "apps.test", HTTPPort: 80, HTTPSPort: 443},
}

func TestOnlyReferencesExpand(t *testing.T) {
	stored := map[string]appspec.Spec{"kept": {Routes: &[]string{"by-hand.test"}}}
	for value, want := range map[string]string{
		"${apps.api.internal_url}/v1": "http://api/v1", "${apps.api.url}": "http://api-team.apps.test",
		"${apps.a.b.url} ${apps.kept.url}": "http://b.test/x http://by-hand.test",
		"${apps.me.url}":                   "http://me-team.apps.test",
		"$${apps.api.url}":                 "${apps.api.url}",

		"$HOME ${HOME} $$ pa$$word ${app.api.url}": "$HOME ${HOME} $$ pa$$word ${app.api.url}",
	} {
		s := of(app("me", value), app("api", ""), routed(app("a.b", ""), "*.a.test", "b.test/x"), app("kept", ""))
		expanded, err := s.Expand(stored, around)
		if got := expanded.Apps[0].Change.Declared.Environment["V"]; s.Check() != nil || err != nil || got != want {
			t.Errorf("%q: got %q, %v, %v", value, got, s.Check(), err)
		}
		s.Expands = false
		if plain, _ := s.Expand(stored, around); plain.Apps[0].Change.Declared.Environment["V"] != value {
			t.Errorf("%q has changed in a plain manifest", value)
		}
	}
	_, err := of(app("a", "${apps.b.url}"), routed(app("b", ""), []string{}...)).Expand(nil, around)
	if !strings.Contains(fmt.Sprint(err), "which has no route") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsWrongBetweenApps(t *testing.T) {
	renamed := app("b", "")
	renamed.Name = "a"
	for want, s := range map[string]System{
		"both named a":             of(app("a", ""), renamed),
		"both have the route x.te": of(routed(app("a", ""), "x.test"), routed(app("b", ""), "https://X.test/")),
		`did you mean "api"`:       of(app("api", "${apps.apu.url}")),
		"variable V of a must":     of(app("a", "${apps.a.host}")),
		"variable V of b must":     of(app("b", "${apps.b.url")),
		`a needs "c"`:              of(needing(app("a", ""), "c")),
		"in the end itself":        of(needing(app("a", ""), "b"), needing(app("b", ""), "c"), needing(app("c", ""), "a")),
	} {
		if err := s.Check(); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheStrongerReasonDecidesTheOrder(t *testing.T) {
	for _, c := range []struct {
		system          System
		migrating, want string
	}{
		{of(app("a", ""), app("b", "")), "", "map[a:[] b:[]]"},
		{of(app("a", "${apps.b.url}"), app("b", "${apps.c.url}"), app("c", "")), "", "map[a:[b c] b:[c] c:[]]"},
		{of(app("a", "${apps.b.url}"), app("b", "${apps.a.internal_url}")), "", "map[a:[] b:[a]]"},
		{of(needing(app("a", ""), "b"), app("b", "${apps.a.internal_url}")), "", "map[a:[b] b:[]]"},
		{of(app("a", "", "db"), app("b", "${apps.a.url}", "db"), app("c", "", "other")), "b", "map[a:[b] b:[] c:[]]"},
		{of(app("a", "", "db"), app("b", "", "db")), "a b", "map[a:[] b:[a]]"},
	} {
		if got := fmt.Sprint(c.system.Needs(strings.Fields(c.migrating))); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

var (
	someKeys     = []string{"a", "b", "c", "d", "e"}
	someBindings = rapid.SliceOfDistinct(rapid.SampledFrom([]string{"db", "cache", "mail"}), rapid.ID)
)

func drawSystem(t *rapid.T) System {
	reference := rapid.Custom(func(t *rapid.T) string {
		return "${apps." + rapid.SampledFrom(someKeys).Draw(t, "key") + "." +
			rapid.SampledFrom([]string{publicURL, internalURL}).Draw(t, "address") + "}"
	})
	s := of()
	for _, key := range someKeys {
		a := app(key, strings.Join(rapid.SliceOfN(reference, 0, 3).Draw(t, "references"), " "),
			someBindings.Draw(t, "declared")...)
		a.Services["existing"] = appplan.Service{}
		a.Change.Configurations = rapid.Ptr(someBindings, true).Draw(t, "configurations")
		a.Change.Declared.BuildBindings = someBindings.Draw(t, "build bindings")
		if rapid.Bool().Draw(t, "routed") {
			a = routed(a, key+".example.com")
		}
		s.Apps = append(s.Apps, a)
	}
	return s
}

func TestNoAppEverWaitsForALaterOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		needs := drawSystem(t).Needs(rapid.SliceOf(rapid.SampledFrom(someKeys)).Draw(t, "migrating"))
		order := needs.Order()
		var builds []Build
		for i, key := range order {
			if late := appspec.Without(needs[key], order[:i]...); len(late) > 0 {
				t.Fatalf("in %v, %s needs %v", order, key, late)
			}
			inputs := rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "inputs")
			builds = append(builds, Build{key, inputs, rapid.Bool().Draw(t, "due")})
		}
		shared, built := ShareBuilds(builds), map[string]bool{}
		for i, build := range builds {
			giver := slices.Index(order, shared[build.Key])
			switch {
			case giver < 0 && build.Due && build.Inputs != "" && built[build.Inputs]:
				t.Fatalf("%v is built twice: %v", build, shared)
			case giver >= 0 && (builds[giver].Inputs != build.Inputs || builds[giver].Due && giver > i):
				t.Fatalf("%v gets the image of %v", build, builds[giver])
			}
			built[build.Inputs] = true
		}
	})
}

func TestAPreviewHasNothingOfTheSystemsButWhatIsShared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSystem(t)
		before := appspec.Digest(s)
		shared := appspec.BindingNames{
			Services: someBindings.Draw(t, "shared services"), Configurations: someBindings.Draw(t, "shared configurations"),
		}
		preview, _, err := s.AsPreview("p", shared)
		if err == nil {
			preview, err = preview.Expand(nil, around)
		}
		if err != nil || appspec.Digest(s) != before {
			t.Fatalf("the system has changed, or: %v", err)
		}
		for _, member := range preview.Members() {
			if !strings.HasSuffix(member.App+member.Service, "-p") {
				t.Fatalf("it would own the %s", member)
			}
		}
		for _, a := range preview.Apps {
			bound := slices.Concat(*a.Change.Configurations, a.Change.Declared.BuildBindings)
			if a.Change.Routes != nil || len(appspec.Without(bound, shared.Configurations...)) > 0 {
				t.Fatalf("%s has the routes %v and the configurations %v", a.Key, a.Change.Routes, bound)
			}
			for name, service := range a.Services {
				if service.Declared == slices.Contains(shared.Services, name) {
					t.Fatalf("%s has the service %s: %+v", a.Key, name, service)
				}
			}
			for _, address := range strings.Fields(a.Change.Declared.Environment["V"]) {
				if !strings.Contains(address, "-p") {
					t.Fatalf("%s refers to %s", a.Key, address)
				}
			}
		}
	})
}

func TestAPreviewNamesWhatLeadsOutOfIt(t *testing.T) {
	caller := app("web", "http://api/v1 https://shop.test http://apiary")
	api := routed(app("api", ""), "shop.test/api")
	api.Change.Declared.Runtime.Allow = &[]string{"web", "monitoring/*"}
	preview, warnings, err := of(api, caller).AsPreview("p", appspec.BindingNames{})
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "V of web leads to the real api") {
		t.Errorf("got %q, %v", warnings, err)
	}
	if got := fmt.Sprint(*preview.Apps[0].Change.Declared.Runtime.Allow); got != "[web-p monitoring/*]" {
		t.Errorf("it allows %s", got)
	}
}

func TestARequiredVariableGoesOnlyToThoseThatRequireIt(t *testing.T) {
	s := of(app("api", ""), app("web", ""))
	s.Apps[0].Change.Declared.Required = []string{"KEY"}
	s = s.WithVariables(map[string]string{"KEY": "k", "LOG": "l"})
	got := fmt.Sprint(s.Apps[0].Change.Environment, s.Apps[1].Change.Environment)
	if got != "map[KEY:k LOG:l] map[LOG:l]" {
		t.Error(got)
	}
}

func TestTTLs(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "7d": 168 * time.Hour, "365d": 8760 * time.Hour,
		"": 0, "72": 0, "0s": 0, "-1h": 0, "366d": 0, "1.5d": 0, "d": 0, "1w": 0, "65535d": 0,
	} {
		if got, err := ParseTTL(text); (err == nil) != (want != 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
