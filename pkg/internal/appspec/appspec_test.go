package appspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

var here = Place{Name: "shop", Namespace: "team", Domain: "example.com"}

type env = map[string]string

func manifestWith(variables env) Change { return Change{Declared: &Declared{Environment: variables}} }

func TestEnvironmentMerge(t *testing.T) {
	for name, test := range map[string]struct {
		changes []Change
		want    env
	}{
		"flags add to the manifest": {
			[]Change{Change{Environment: env{"B": "2"}}.Over(manifestWith(env{"A": "1"}))}, env{"A": "1", "B": "2"},
		},
		"a flag beats the manifest": {
			[]Change{Change{Environment: env{"A": "2"}}.Over(manifestWith(env{"A": "1"}))}, env{"A": "2"},
		},
		"a key leaves the manifest": {
			[]Change{manifestWith(env{"A": "1", "B": "2"}), manifestWith(env{"B": "2"})}, env{"B": "2"},
		},
		"one set by hand stays": {
			[]Change{{Environment: env{"A": "1"}}, manifestWith(env{"B": "2"}), manifestWith(nil)}, env{"A": "1"},
		},
		"by hand takes a key over": {
			[]Change{manifestWith(env{"A": "1"}), {Environment: env{"A": "2"}}, manifestWith(nil)}, env{"A": "2"},
		},
		"the manifest takes it back": {
			[]Change{{Environment: env{"A": "1"}}, manifestWith(env{"A": "1"}), manifestWith(nil)}, env{},
		},
		"no manifest removes nothing": {[]Change{manifestWith(env{"A": "1"}), {}}, env{"A": "1"}},
		"replace": {
			[]Change{{Environment: env{"A": "1"}}, {Environment: env{"B": ""}, ReplaceEnvironment: true}}, env{"B": ""},
		},
		"replacing by nothing keeps": {[]Change{{Environment: env{"A": "1"}}, {ReplaceEnvironment: true}}, env{"A": "1"}},
	} {
		spec := NewSpec()
		for _, change := range test.changes {
			before, original := Digest(spec), spec
			spec = spec.Apply(change, here)
			if Digest(original) != before {
				t.Errorf("%s: Apply has modified its receiver", name)
			}
		}
		if !maps.Equal(spec.Environment, test.want) {
			t.Errorf("%s: got %v, want %v", name, spec.Environment, test.want)
		}
	}
}

func TestWhatAChangeLeavesOutIsKept(t *testing.T) {
	full := NewSpec().Apply(Change{
		Instances: new(int32(3)), Routes: &[]string{"HTTPS://A.example.com/x/"}, Configurations: &[]string{"b", "a"},
		Chart: "mine", Settings: env{"k": "v"}, Builder: "example.com/b",
	}, here)
	full.Services = []string{"db"}
	if kept := full.Apply(Change{}, here); !Same(kept, full) ||
		!slices.Equal(kept.RoutesAt(here), []string{"a.example.com/x"}) {
		t.Errorf("got %+v, want %+v", kept, full)
	}
	cleared := full.Apply(Change{
		Routes: &[]string{}, Configurations: &[]string{}, Settings: env{"k": ""}, ResetStaging: true,
	}, here)
	if len(cleared.Staging.Builder)+len(cleared.RoutesAt(here))+len(cleared.Configurations)+len(cleared.Settings) > 0 ||
		!slices.Equal(cleared.Services, []string{"db"}) {
		t.Errorf("got %+v", cleared)
	}
}

func TestValidate(t *testing.T) {
	for want, spec := range map[string]Spec{
		"0 or more":                 {Instances: -1},
		"not a valid variable name": {Environment: env{"A B": "x"}},
		"not UTF-8":                 {Environment: env{"A": "hush\x00"}},
		"128 KiB":                   {Environment: env{"A": strings.Repeat("hush", 40<<10)}},
		"192 KiB": {
			Environment: env{"A": strings.Repeat("hush", 30<<10), "B": strings.Repeat("x", 100<<10)},
		},
		"with no port":        {Routes: &[]string{"a.example.com:8080"}},
		"a plain path":        {Routes: &[]string{"a.example.com/*"}},
		"at least 8Mi":        {Runtime: Runtime{Memory: "512"}},
		"healthcheck must":    {Runtime: Runtime{HealthCheck: "http"}},
		"cannot be named web": {Runtime: Runtime{Processes: map[string]Process{"web": {}}}},
		"five cron fields":    {Runtime: Runtime{Tasks: map[string]Task{"a": {Schedule: "daily", Command: Command{"x"}}}}},
		"autoscale needs":     {Runtime: Runtime{Autoscale: &Autoscale{Min: 3, Max: 2}}},
		"NAMESPACE/APP":       {Runtime: Runtime{Allow: &[]string{"a/b/c"}}},
		"registry's host":     {Staging: Staging{Registry: "team"}},
		"share a folder":      {Services: []string{"db"}, Configurations: []string{"db"}},
	} {
		if err := spec.Validate(); !fault.Is(err, fault.Invalid) ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("want an error with %q, got: %.200v", want, err)
		}
	}
}

func TestOnlyACommandThatNeedsAShellGetsOne(t *testing.T) {
	for line, want := range map[string]string{
		"node  server.js --port=1": `["node" "server.js" "--port=1"]`,
		"serve $PORT":              `["/bin/sh" "-c" "serve $PORT"]`,
		"A=1 serve":                `["/bin/sh" "-c" "A=1 serve"]`,
		"one\ntwo\n":               `["/bin/sh" "-c" "one\ntwo\n"]`,
	} {
		if got := fmt.Sprintf("%q", ParseCommand(line)); got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

func TestIdentity(t *testing.T) {
	built := Builder{UID: 1000, GID: 1001}
	for _, test := range []struct {
		image  Image
		policy podpolicy.Policy
		want   Identity
	}{
		{Image{User: "1002:1000", Builder: built}, podpolicy.Policy{}, Identity{}},
		{Image{User: "heroku", Builder: built}, podpolicy.Policy{AllowsRoot: true}, Identity{UID: 1000, GID: 1001}},
		{Image{User: "heroku", Builder: built}, podpolicy.Policy{AssignsUIDs: true}, Identity{}},
		{Image{User: "0"}, podpolicy.Policy{AllowsRoot: true}, Identity{Root: true}},
		{Image{}, podpolicy.Policy{}, Identity{UID: podpolicy.Nobody, GID: podpolicy.Nobody}},
	} {
		if got := test.image.Identity(test.policy); got != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestCertificateChoice(t *testing.T) {
	offered := []Certificate{{"wild", []string{"*.example.com"}}, {"exact", []string{"A.example.com"}}}
	for host, want := range map[string]string{
		"a.example.com": "exact", "b.example.com": "wild", "c.b.example.com": "", "example.com": "",
	} {
		if got := certificateFor(host, offered); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}

func database(name string) Binding {
	return Binding{Name: name, Service: true, Secrets: []string{"s"}, Details: map[string]Detail{
		"type": {Value: "postgresql"}, "uri": {Value: "hush"}, "key": {"s", "key", "\x00binary"},
	}}
}

func TestBoundVariables(t *testing.T) {
	names := func(bindings []Binding, own env) string {
		return strings.Join(slices.Sorted(maps.Keys(BoundVariables(bindings, own))), " ")
	}
	one, two := []Binding{database("db")}, []Binding{database("db"), database("2nd.db")}
	for got, want := range map[string]string{
		names(one, nil): "DATABASE_URL DB_DATABASE_URL DB_TYPE DB_URI",
		names(one, env{"DATABASE_URL": "", "DB_TYPE": ""}): "DB_DATABASE_URL DB_URI",
		names(two, nil):                      "DB_DATABASE_URL DB_TYPE DB_URI _2ND_DB_DATABASE_URL _2ND_DB_TYPE _2ND_DB_URI",
		strings.Join(Clashes(two, nil), " "): "DATABASE_URL",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestConcealedValuesHoldNoSecretAndDoNotDependOnOne(t *testing.T) {
	platform, _ := settings.Merge()
	generate := func(value string) Running {
		record := Record{Name: "shop", Salt: value, Image: Image{Reference: "i"}, Spec: Spec{Environment: env{"A": value}}}
		return Generate(record, Surroundings{Namespace: "team", Settings: platform, Bindings: []Binding{database("db")}})
	}
	running := generate("hush")
	before := Digest(running)
	concealed := running.Portable().Redacted()
	if text := string(canonical(concealed)); strings.Contains(text, "hush") ||
		!Same(concealed, generate("other").Portable().Redacted()) {
		t.Errorf("got %s", text)
	}
	if Digest(running) != before {
		t.Error("the original was modified")
	}
}

func TestARouteThatIsAcceptedIsReadBackAsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(https?://| |A|b|1|\.|/|\*|:|-|%|@|\?|\x1b){1,8}`).Draw(t, "route")
		route, err := ParseRoute(text)
		if again, _ := ParseRoute(route.String()); err == nil && again != route ||
			err != nil && !fault.Is(err, fault.Invalid) {
			t.Fatalf("got %+v, then %+v: %v", route, again, err)
		}
	})
}
