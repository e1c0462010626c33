package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

const layered = `---
x-small: &small {memory: 64Mi}
origin: {path: src, exclude: docs}
configuration:
  environment: {ALL: top, OVER: top}
apps:
  x-base: &base
    configuration: {port: "3000"}
  api:
    configuration:
      <<: *small
      instances: 2
      force_https: yes
      services: db
      routes: [a.test, b.test]
      environment: {OVER: api, V: 1.10, U: grüß}
      processes: {worker: {command: work}}
  007: *base
  web:
    services:
      cache: {catalog: valkey}
services:
  db: {catalog: postgresql, settings: {size: 1Gi, version: 17}}
environments:
  production:
    namespace: 2024
    protected: Yes
    configuration: {instances: 0}
    services:
      db: {settings: {size: 9Gi}}
      cache: {settings: {memory: 1Gi}}
    apps:
      007:
      web:
        origin: {container: "r.test/web:1", exclude: []}
      api:
        configuration:
          force_https: false
          routes: [c.test]
          processes:
            worker:
          environment:
            OVER: ${apps.web.url}
`

func TestAnEnvironmentIsLaidOverTheFileHoweverThatIsSaved(t *testing.T) {
	want := map[string]string{
		"": `007: {origin: {path: src, exclude: [docs]}, configuration: {environment: {ALL: top, OVER: top}, port: 3000}}
api: {origin: {path: src, exclude: [docs]}, services: {db: {catalog: postgresql, settings: {size: 1Gi, version: 17}}},
  configuration: {instances: 2, memory: 64Mi, force_https: true, services: [db], routes: [a.test, b.test],
  environment: {ALL: top, OVER: api, V: 1.10, U: grüß}, processes: {worker: {command: work}}}}
web: {origin: {path: src, exclude: [docs]}, services: {cache: {catalog: valkey}},
  configuration: {environment: {ALL: top, OVER: top}}}`,
		"production": `007: {origin: {path: src, exclude: [docs]},
  configuration: {instances: 0, environment: {ALL: top, OVER: top}, port: 3000}}
api: {origin: {path: src, exclude: [docs]}, services: {db: {catalog: postgresql, settings: {size: 9Gi, version: 17}}},
  configuration: {instances: 0, memory: 64Mi, services: [db], routes: [c.test],
  environment: {ALL: top, OVER: "${apps.web.url}", V: 1.10, U: grüß}, processes: {worker: {command: work}}}}
web: {origin: {container: "r.test/web:1"}, services: {cache: {catalog: valkey, settings: {memory: 1Gi}}},
  configuration: {instances: 0, environment: {ALL: top, OVER: top}}}`,
	}
	for form, text := range saved.Forms(layered) {
		m, err := Load(save(t, "epinio.yml", text), func(e progress.Event) { t.Errorf("%s: %s", form, e.Text) })
		if production := m.Environments["production"]; err != nil || !production.Protected || production.Namespace != "2024" {
			t.Fatalf("%s: got %+v, %v", form, production, err)
		}
		for environment, written := range want {
			var expected map[string]Manifest
			members, err := m.Members(environment)
			if err := errors.Join(err, DecodeYAML("want", written, &expected, nil)); err != nil || len(members) != 3 {
				t.Fatalf("%s: %d members, %v", form, len(members), err)
			}
			for _, member := range members {
				one := expected[member.Key]
				one.Name = member.Key
				got, _ := member.Manifest.Text()
				if want, _ := one.Text(); got != want {
					t.Errorf("%s, in %q: got\n%s\nwant\n%s", form, environment, got, want)
				}
			}
		}
	}
}

func TestAnEnvironmentCanTakeAway(t *testing.T) {
	const base = `configuration:
  autoscale: {max: 4}
  environment: {A: a, B: null}
  tasks: {mail: {schedule: "@daily", command: mail}}
  processes: {worker: null}
services: {db: {catalog: valkey}}
`
	for overlay, want := range map[string]string{
		"configuration: {}": "true map[A:a B:] 1 1 1",
		"configuration: {autoscale: , tasks: , environment: , processes: {worker: }}": "true map[A:a B:] 1 1 1",
		"configuration: {autoscale: null, tasks: {}, environment: {A: ~}}":            "false map[B:] 0 1 1",
		"configuration: {autoscale: {}, processes: {worker: null, other: null}}":      "false map[A:a B:] 1 0 1",
		"services: {db: null}": "true map[A:a B:] 1 1 0",
	} {
		m, err := Parse("m", base+"environments: {preview: {"+overlay+"}}", nil)
		if err != nil {
			t.Fatal(err)
		}
		members, _ := m.Members("preview")
		c, services := members[0].Manifest.Configuration, members[0].Manifest.Services
		if got := fmt.Sprint(c.Autoscale != nil, c.Environment, len(c.Tasks), len(c.Processes), len(services)); got != want {
			t.Errorf("%s: got %s", overlay, got)
		}
	}
}

func TestBadSystemsNameTheCause(t *testing.T) {
	const one = "apps: {a: {}}\nenvironments: "
	for text, want := range map[string]string{
		"apps:\napi:\n  origin: {path: a}":                 "there is no app under the key apps",
		"apps:\n  - name: api":                             "line 2: apps must be keys with values",
		"apps:\n  api:\n  configuration:\n    port: 1":     `line 4: unknown key "apps.configuration.port"`,
		"apps:\n  api:\n    instances: 2":                  `it belongs under "configuration"`,
		"apps: {API: {}}":                                  `Try "api"`,
		"apps: {a: {origin: {path: a, container: b}}}":     "the app a has more than one origin",
		"apps: {a: {origin: {git: {url: u}, exclude: x}}}": "exclude is only for a folder",
		"environments: [staging]":                          "environments must be keys with values",
		"environments: {staging: }":                        "environments.staging: it needs a namespace",
		one + "{p: {namespace: n, contxt: c}}":             `did you mean "context"`,
		one + "{p: {namespace: n, protected: sure}}":       "protected must be true or false",
		one + "{p: {namespace: n, apps: {b: {}}}}":         "the app b is not one of those",
		one + "{p: {namespace: n}, q: {namespace: n}}":     "p and q have the same namespace",
		one + "{p: {namespace: n, ttl: 1h}}":               "ttl is only for the environment named preview",
		one + "{p: {namespace: n, apps: {a: null}}}":       "cannot take the app a away",
		"environments: {preview: {seed: {app: web}}}":      "seed.app is for a manifest with apps",
		one + "{preview: {ttl: 3}}":                        "write a time such as 90m",
		one + "{preview: {shared: [db]}}":                  "shared must be keys with values",
		one + "{preview: {seed: {command: fill}}}":         "seed.app must be",
		one + "{preview: {seed: {from: staging}}}":         "seed.from must be",

		one + "{preview: {apps: {a: {configuration: {routes: a.test}}}}}":    "it cannot have routes",
		"apps: {a: {services: {db: {}}}}\nservices: {db: {catalog: valkey}}": "db is declared both by a and at the top",
		"apps: {a: {configuration: {command: 'curl ${apps.a.url}'}}}":        "apps.a.configuration.command has a reference",
		"apps:\n  a:\n    configuration: {environment: {A: ${apps.a.url}}}":  "line 3: between { and }, YAML needs quotes",
	} {
		if _, err := Parse("epinio.yml", text, nil); !fault.Is(err, fault.Invalid) ||
			!strings.Contains(fmt.Sprint(err, fault.Explain(err).Evidence), want) {
			t.Errorf("%q: want %q, got: %v", text, want, err)
		}
	}
}

func TestAFileWithSeveralAppsIsKnownAsOneWithVariables(t *testing.T) {
	for text, want := range map[string]bool{
		"apps: {a: {configuration: {environment: {A: b}}}}":           true,
		"environments: {p: {configuration: {environment: {A: b}}}}":   true,
		"apps: [{script: server.js, environment: production}]":        false,
		"hosts: 1\napps: {a: {configuration: {environment: {A: b}}}}": false,
	} {
		if got := Recognize(save(t, "other.yml", text), false); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
