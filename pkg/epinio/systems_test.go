package epinio_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
)

const threeApps = `name: shop
apps:
  web:
    origin: {path: web}
    configuration:
      environment: {API: "${apps.api.internal_url}"}
  api:
    origin: {path: api}
    configuration:
      release: migrate
      services: [db]
      environment: {WEB: "${apps.web.url}"}
  worker:
    origin: {path: api}
    configuration:
      routes: []
      services: [db]
      environment: {WEB: "${apps.web.url}"}
services:
  db: {catalog: postgresql}
`

// system returns the options for a manifest, beside the folders web and api.
func system(t testing.TB, manifest ...string) epinio.SystemOptions {
	dir := folder(t, "web/index.html", "web", "api/index.html", "api", "epinio.yml", strings.Join(manifest, "\n"))
	return epinio.SystemOptions{Push: epinio.PushOptions{Dir: dir}}
}

func (w *world) pushAll(options epinio.SystemOptions) epinio.SystemResult {
	w.Helper()
	result, err := w.Systems().Push(w.ctx, options)
	w.check(err)
	return result
}

// outcomes wants each app's, in order.
func (w *world) outcomes(result epinio.SystemResult, want string) {
	w.Helper()
	var got []string
	for _, app := range result.Apps {
		outcome := string(app.Result.Effect)
		if app.HeldUpBy != "" {
			outcome = "held up by " + app.HeldUpBy
		} else if app.Err != nil {
			outcome = fmt.Sprint("exit code ", epinio.ExitCode(app.Err))
		}
		got = append(got, app.Now.Meta.Name+" "+outcome)
	}
	w.equal(strings.Join(got, ", "), want)
}

// eventsWith lists the apps of the events that have a text, and forgets all events.
func (w *world) eventsWith(text string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var apps []string
	for _, event := range w.events {
		if strings.Contains(event.Text, text) {
			apps = append(apps, event.App)
		}
	}
	w.events = nil
	return apps
}

func TestOnePushBuildsWhatHasChangedAndSharesABuild(t *testing.T) {
	for _, registry := range []string{"", memcluster.RegistryHost + "/apps"} {
		t.Run(registry, func(t *testing.T) {
			inMemory(t, func(w *world) {
				w.setting("registry", registry)
				options := system(t, threeApps)
				result := w.pushAll(options)
				w.outcomes(result, "api deployed, web deployed, worker deployed")
				w.equal(slices.Sorted(slices.Values(w.eventsWith("Built the image"))), "[api web]")
				_, digest, _ := strings.Cut(result.Apps[0].Now.Image, "@")
				w.equal(strings.HasSuffix(result.Apps[2].Now.Image, "@"+digest), "true")
				w.equal(w.serving("web").Variables["API"], "http://api")
				w.equal(w.serving("api").Variables["WEB"], result.Apps[1].Now.URLs[0])

				quiet := w.cluster.Client(memcluster.Developer)
				again, err := w.connect(quiet).Systems().Push(w.ctx, options)
				w.check(err)
				w.outcomes(again, "api unchanged, web unchanged, worker unchanged")
				w.equal(quiet.Writes(), "[]")

				save(t, options.Push.Dir, "api/index.html", "edited")
				options.Only = []string{"api"}
				w.outcomes(w.pushAll(options), "api deployed")
				options.Only = nil
				w.eventsWith("")
				w.outcomes(w.pushAll(options), "api unchanged, web unchanged, worker deployed")
				w.equal(w.eventsWith("Built the image"), "[]")

				// The copy outlives the app that it was built for, and can have a build of its own.
				w.ok(w.Apps().Delete(w.ctx, "api", epinio.DeleteAppOptions{}))
				w.ok(w.Apps().Restart(w.ctx, "worker"))
				w.fails(3, "push it with --clear-cache", errorOf(w.Apps().Restage(w.ctx, "worker", epinio.RestageOptions{})))
				options.Only, options.Push.ClearCache = []string{"worker"}, true
				w.pushAll(options)
				w.ok(w.Apps().Restage(w.ctx, "worker", epinio.RestageOptions{}))
			})
		})
	}
}

func TestBuildsAreSideBySideWithinTheBound(t *testing.T) {
	for _, bound := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(bound), func(t *testing.T) {
			inMemory(t, func(w *world) {
				manifest := "apps:"
				for i := range 5 {
					manifest += fmt.Sprintf("\n  a%d: {origin: {path: web}, configuration: {environment: {N: %[1]d}}}", i)
				}
				options := system(t, manifest)
				options.Parallel = bound
				w.pushAll(options)
				building, most := 0, 0
				for _, event := range w.events {
					if strings.HasPrefix(event.Text, "Starting the build pod") {
						building++
					} else if strings.HasPrefix(event.Text, "Built the image") {
						building--
					}
					most = max(most, building)
				}
				w.equal(most, fmt.Sprint(bound))
			})
		})
	}
}

func TestAFailureHoldsUpOnlyThoseThatNeedTheApp(t *testing.T) {
	inMemory(t, func(w *world) {
		options := system(t, strings.Replace(threeApps, "apps:", "apps:\n  blog: {origin: {path: web}}", 1))
		first := w.pushAll(options)
		save(t, options.Push.Dir, "web/index.html", "edited")
		save(t, options.Push.Dir, "api/"+memcluster.BrokenFile, "")
		result, err := w.Systems().Push(w.ctx, options)
		w.fails(6, "api: ", err)
		w.outcomes(result, "api exit code 6, blog deployed, web held up by api, worker held up by api")
		for i, app := range result.Apps {
			w.equal([]any{app.Key, app.Now.Image == first.Apps[i].Now.Image}, fmt.Sprint([]any{app.Key, app.Key != "blog"}))
		}

		w.check(os.Remove(filepath.Join(options.Push.Dir, "api", memcluster.BrokenFile)))
		w.outcomes(w.pushAll(options), "api unchanged, blog unchanged, web deployed, worker unchanged")
	})
}

func TestASystemIsRefusedAsAWhole(t *testing.T) {
	inMemory(t, func(w *world) {
		process := w.cluster.Client(memcluster.Developer)
		client := w.connect(process)
		for want, c := range map[string]struct {
			manifest string
			edit     func(*epinio.SystemOptions)
		}{
			"b: memory must be":          {manifest: "apps: {a: {}, b: {configuration: {memory: lots}}}"},
			"b: the manifest requires K": {manifest: "apps: {a: {}, b: {configuration: {required_env: K}}}"},
			"b: cannot read the source":  {manifest: "apps: {a: {}, b: {origin: {path: absent}}}"},
			"Pass --environment staging": {manifest: "environments: {staging: {namespace: team}}"},
			"a canary is of one app":     {threeApps, func(o *epinio.SystemOptions) { o.Push.Canary = new(int32(5)) }},
			"--instances can be given":   {threeApps, func(o *epinio.SystemOptions) { o.Push.Instances = new(int32(2)) }},
			"--name cannot":              {threeApps, func(o *epinio.SystemOptions) { o.Push.Name = "x" }},
			`did you mean "worker"`:      {threeApps, func(o *epinio.SystemOptions) { o.Only = []string{"wroker"} }},
			"only a preview expires":     {threeApps, func(o *epinio.SystemOptions) { o.TTL = time.Hour }},
			"has no environments":        {threeApps, func(o *epinio.SystemOptions) { o.Environment = "staging" }},
			"Name one with --preview":    {threeApps, func(o *epinio.SystemOptions) { o.Environment = "preview" }},
			`Try "fix-it"`:               {threeApps, func(o *epinio.SystemOptions) { o.Preview = "Fix/it" }},
			"name is added to those":     {threeApps, func(o *epinio.SystemOptions) { o.Preview = strings.Repeat("p", 60) }},
			"is in the context elsewhere": {
				"environments: {far: {namespace: team, context: elsewhere}}",
				func(o *epinio.SystemOptions) { o.Environment = "far" },
			},
			"a preview gets hosts of its own": {"", func(o *epinio.SystemOptions) {
				o.Preview, o.Push.Routes = "p", []string{"shop.example.com"}
			}},
		} {
			options := system(t, c.manifest)
			save(t, options.Push.Dir, "index.html", "top")
			if c.edit != nil {
				c.edit(&options)
			}
			w.fails(2, want, errorOf(client.Systems().Push(w.ctx, options)))
			w.equal(process.Writes(), "[]")
		}
		w.fails(2, "use Client.Systems", errorOf(client.Apps().Push(w.ctx, system(t, threeApps).Push)))
	})
}

func TestARequiredVariableMayComeFromAnywhere(t *testing.T) {
	inMemory(t, func(w *world) {
		manifest := "configuration: {required_env: [OWN, API_KEY, DATABASE_URL], configurations: [keys]}\n" +
			"services: {db: {catalog: postgresql}}"
		w.ok(w.Configurations().Create(w.ctx, "keys", map[string][]byte{"API_KEY": []byte("k")}))
		options := shop(t, "one", manifest)
		w.fails(2, "requires OWN, which shop", errorOf(w.Apps().Push(w.ctx, options)))
		w.ok(w.Apps().Build(w.ctx, options))
		options.Environment = map[string]string{"OWN": "given once"}
		w.ok(w.Apps().Push(w.ctx, options))
		w.push("two", manifest)
		w.ok(w.Apps().UnsetVariables(w.ctx, "shop", []string{"OWN"}, epinio.UpdateOptions{}))
		w.fails(2, "requires OWN", errorOf(w.Apps().Push(w.ctx, shop(t, "three", manifest))))
	})
}

func TestAnAppThatLeavesTheFileIsNamedAndStays(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("not of the system")
		w.pushAll(system(t, "name: s\napps: {a: {origin: {path: web}}, b: {origin: {path: web}}}"))
		options := system(t, "name: s\napps: {a: {origin: {path: web}}, c: {origin: {path: api}}}")
		diff, err := w.Systems().Diff(w.ctx, options)
		w.check(err)
		w.equal(diff, "Only in the manifest: the app c\nNo longer in the manifest: the app b\n")
		w.equal(w.pushAll(options).Left, "[b]")
		w.said("b is no longer in the manifest")
		w.serving("b")
		parts, err := w.Systems().Status(w.ctx, options)
		w.check(err)
		w.equal([]any{len(parts), parts[2].Meta.Name, parts[2].State, parts[2].Left}, "[3 b running true]")
	})
}

func TestPromotionAppliesTheEnvironment(t *testing.T) {
	inMemory(t, func(w *world) {
		w.cluster.AddNamespace("production")
		options := system(t, threeApps, `environments:
  staging: {namespace: team, apps: {web: {name: front}}}
  production:
    namespace: production
    configuration: {memory: 2Gi}
    apps: {web: {configuration: {instances: 3, routes: [shop.example.com]}}}`)
		options.Environment = "production"
		w.fails(3, "there is no app", errorOf(w.Systems().Promote(w.ctx, w.Client, options)))
		options.Environment = "staging"
		staged := w.pushAll(options)
		w.fails(2, "from staging itself", errorOf(w.Systems().Promote(w.ctx, w.Client, options)))

		save(t, options.Push.Dir, "api/index.html", "not pushed")
		options.Environment = "production"
		planned, err := w.DryRun().Systems().Promote(w.ctx, w.Client, options)
		w.check(err)
		w.equal(planned.Apps[0].Result.Preview.Services, "[db]")
		promoted, err := w.Systems().Promote(w.ctx, w.Client, options)
		w.check(err)
		w.outcomes(promoted, "api deployed, web deployed, worker deployed")
		for i, app := range promoted.Apps {
			_, digest, _ := strings.Cut(staged.Apps[i].Now.Image, "@")
			w.equal(strings.HasSuffix(app.Now.Image, "@"+digest), "true")
		}
		again, err := w.Systems().Promote(w.ctx, w.Client, options)
		w.check(err)
		w.outcomes(again, "api unchanged, web unchanged, worker unchanged")
		diff, err := w.Systems().Diff(w.ctx, options)
		w.equal([]any{diff, err}, "[ <nil>]")

		w.Client = w.InNamespace("production")
		w.equal(w.serving("api").Variables["WEB"], "http://shop.example.com")
		web := memcluster.Get[*appsv1.Deployment](w.cluster, "production", "web")
		w.equal([]any{*web.Spec.Replicas, web.Spec.Template.Spec.Containers[0].Resources.Limits.Memory()}, "[3 2Gi]")
		w.equal(namesOf[*batchv1.Job](w), "[]")

		renderings, err := epinio.RenderSystem(w.ctx, w.cluster.Client(memcluster.Developer),
			epinio.RenderSystemOptions{System: options}, nil)
		w.check(err)
		w.equal(len(renderings), "3")
	})
}

func TestASystemRendersWithNoCluster(t *testing.T) {
	inMemory(t, func(w *world) {
		options := epinio.RenderSystemOptions{
			System: system(t, threeApps), Images: map[string]string{"api": "r.test/api:1", "web": "r.test/web:1"},
			Settings: map[string]string{"domain": "apps.test"}, IncludeSecrets: true,
		}
		dead := w.cluster.Client(memcluster.Developer)
		dead.Kill()
		w.fails(2, "no image for worker", errorOf(epinio.RenderSystem(w.ctx, dead, options, nil)))
		options.Images["worker"] = "r.test/api:1"
		renderings, err := epinio.RenderSystem(w.ctx, dead, options, nil)
		w.check(err)
		text, err := renderings[0].YAML()
		w.check(err)
		w.equal(strings.Contains(text, base64.StdEncoding.EncodeToString([]byte("http://web-team.apps.test"))), "true")
	})
}

func TestAnInterruptSaysWhatEachAppRuns(t *testing.T) {
	inMemory(t, func(w *world) {
		options := system(t, threeApps)
		first := w.pushAll(options)
		save(t, options.Push.Dir, "epinio.yml", strings.Replace(threeApps, "migrate", memcluster.HangingCommand, 1))
		save(t, options.Push.Dir, "web/index.html", "edited")
		ctx, cancel := context.WithTimeout(w.ctx, time.Minute)
		defer cancel()
		result, err := w.Systems().Push(ctx, options)
		w.fails(8, "api: ", err)
		for i, app := range result.Apps {
			w.equal(app.Now.Image, first.Apps[i].Now.Image)
		}
	})
}
