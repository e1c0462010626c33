package starter

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/golden"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

func folder(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "Project")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// written returns the manifest and what was said, after checking that a push can read it.
func written(t *testing.T, dir string, options ...Options) string {
	t.Helper()
	summary, err := Init(t.Context(), dir, append(options, Options{})[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	system, err := checkout.SystemOptions{Options: checkout.Options{Dir: dir}}.
		Resolve(func(e progress.Event) { t.Errorf("%s", e.Text) })
	for _, app := range system.Apps {
		err = errors.Join(err, appspec.NewSpec().Apply(app.Change, appspec.Place{}).Validate())
	}
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(filepath.Join(dir, "epinio.yml"))
	return fmt.Sprintf("%s# From %s\n# %s\n", text, summary.Read, strings.Join(summary.NotCarried, "\n# "))
}

const herokuApp = `{
  "name": "Grüße App", "description": "d", "stack": "heroku-24", "buildpacks": [{"url": "heroku/ruby"}],
  "env": {
    "LOG": "info", "WORKERS": {"value": 5}, "TEXT": "${apps.a.url} grüß", "SESSION": {"generator": "secret"},
    "API_TOKEN": {"value": "hush"}, "MAIL_FROM": {"description": "who"}, "EXTRA": {"required": false}
  },
  "addons": ["heroku-postgresql:essential-0", {"plan": "heroku-redis", "as": "JOBS", "options": {"timeout": 3}},
    "cloudamqp", "papertrail", "jawsdb"],
  "formation": {"web": {"quantity": 2, "size": "Standard-2X"}, "worker": {"quantity": 0, "size": "private-s"}, "x": {}},
  "scripts": {"postdeploy": "rake db:seed", "pr-predestroy": {"command": "bye"}},
  "environments": {"review": {"env": {"LOG": "debug"}, "formation": {"web": {"quantity": 1}}}, "test": {}}
}
`

func TestAHerokuAppHoweverItIsSaved(t *testing.T) {
	for _, text := range saved.Forms(herokuApp) {
		golden.Check(t, "testdata/heroku.yml", written(t, folder(t, map[string]string{
			"app.json": text, "Procfile": "web: s\nworker: w\nclock: c\nconsole: c\nrelease: m\n",
		})))
	}
}

func TestAWorkspaceGivesEachAppWhatItDependsOn(t *testing.T) {
	files := map[string]string{
		"package.json":                     `{"workspaces": {"packages": ["./apps/*", "libs/**", "!libs/old"]}}`,
		"apps/api/package.json":            `{"name": "@x/api", "scripts": {"start": "s"}, "dependencies": {"@x/db": "*"}}`,
		"apps/web/package.json":            `{"name": "@x/web", "scripts": {"start": "s", "build": "b"}}`,
		"libs/db/package.json":             `{"name": "@x/db", "devDependencies": {"@x/types": "*"}}`,
		"libs/types/package.json":          `{"name": "@x/types"}`,
		"libs/unused/package.json":         `{"name": "@x/unused"}`,
		"libs/old/package.json":            `{"name": "@x/old", "scripts": {"start": "s"}}`,
		"libs/node_modules/a/package.json": `{"scripts": {"start": "s"}}`,
		"apps/web/index.js":                "", "libs/types/index.js": "", "app.json": `{"addons": ["heroku-postgresql"]}`,
	}
	dir := folder(t, files)
	golden.Check(t, "testdata/workspace.yml", written(t, dir))
	system, _ := checkout.SystemOptions{Options: checkout.Options{Dir: dir}}.Resolve(nil)
	for _, app := range system.Apps {
		code, err := checkout.Open(t.Context(), app.Change.Origin, appspec.Staging{}, system.Target(app).Rules(), nil)
		if err != nil {
			t.Fatal(err)
		}
		has := func(name string) bool { return code.Tree.HasFile(name) }
		if isAPI := app.Key == "api"; has("apps/web/index.js") == isAPI || has("libs/types/index.js") != isAPI ||
			!has("apps/web/package.json") || !has("libs/db/package.json") {
			t.Errorf("%s has %v", app.Key, slices.Sorted(maps.Keys(code.Tree.Index)))
		}
	}

	files["package.json"], files["pnpm-workspace.yaml"] = "{}", "packages:\n  - apps/*\ncatalog: {a: 1}\n"
	if got := written(t, folder(t, files)); !strings.Contains(got, "[pnpm, --dir, apps/api, start]") {
		t.Error(got)
	}
}

func TestAppsInFoldersOfTheirOwn(t *testing.T) {
	golden.Check(t, "testdata/folders.yml", written(t, folder(t, map[string]string{
		"Back End/go.mod": "", "apps/site/index.html": "", "services/site/Gemfile": "", "docs/a.md": "",
		".cache/package.json": "", "app.json": `{"expo": {}}`,
	})))
}

func TestWhatCannotBeReadIsRefusedAndNothingIsWritten(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"name\": \"a\",\n}": "app.json, line 3", "// note\n{}": "app.json, line 1", "": "app.json, line 1",
		`{"formation": [1]}`: "cannot be a JSON array", "[]": "the file cannot be a JSON array",
	} {
		dir := folder(t, map[string]string{"app.json": text})
		_, err := Init(t.Context(), dir, Options{}, nil)
		files, _ := os.ReadDir(dir)
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) || len(files) > 1 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheBlankOneIsValidWithEveryExampleTurnedOn(t *testing.T) {
	dir := t.TempDir()
	_, err := Init(t.Context(), dir, Options{Name: "1337"}, nil)
	if _, again := Init(t.Context(), dir, Options{}, nil); err != nil || !fault.Is(again, fault.InUse) {
		t.Fatal(err, again)
	}
	text, _ := os.ReadFile(filepath.Join(dir, "epinio.yml"))
	_, examples, _ := strings.Cut(string(text), "\n")
	m, err := manifest.Parse("m", regexp.MustCompile(`(?m)^( *)# `).ReplaceAllString(examples, "$1"),
		func(e progress.Event) { t.Errorf("%s", e.Text) })
	if err != nil || m.Name != "1337" || m.Services["db"].Catalog != "postgresql" || len(m.Configuration.Processes) != 1 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestADockerfileIsOffered(t *testing.T) {
	agree := Options{UseDockerfile: func() (bool, error) { return true, nil }}
	app := map[string]string{"Dockerfile": "FROM a", "Procfile": "web: s\nworker: w x\nrelease: m"}
	withOnly := func(file string) string { return written(t, folder(t, map[string]string{file: ""})) }
	for want, got := range map[string]string{
		"# From [Dockerfile]":          written(t, folder(t, map[string]string{"Dockerfile": "FROM a"})),
		"Dockerfile. To build with it": written(t, folder(t, app)),
		"release: [m]\n  processes:\n    worker:\n      command: [w, x]": written(t, folder(t, app), agree),
		"path: a\n    staging:\n      buildMode: dockerfile":             withOnly("a/Dockerfile"),
		"init --from compose.yaml":                                       withOnly("compose.yaml"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestAComposeFileHoweverItIsSaved(t *testing.T) {
	compose, err := os.ReadFile("testdata/compose.yaml")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("STRIPE", "hush from the shell")
	for _, text := range saved.Forms(string(compose)) {
		t.Chdir(folder(t, map[string]string{
			"compose.yaml": text, ".env": "MAIL=hush\nWEB_PORT=3000\nNPM=hush\nLOG=hush\n", "api/Dockerfile.prod": "FROM a",
		}))
		got := written(t, ".", Options{Compose: "compose.yaml"})
		if strings.Contains(got, "hush") {
			t.Errorf("a secret is written:\n%s", got)
		}
		golden.Check(t, filepath.Join(testdata, "compose.imported.yml"), got)
	}
}

var testdata, _ = filepath.Abs("testdata")

func TestAComposeFileThatCannotBeImported(t *testing.T) {
	for text, want := range map[string]string{
		"services: {db: {image: postgres}}":               "no service that could be an app",
		"services: {a_b: {image: x}, a-b: {image: x}}":    "no name of its own",
		"services: {a: {imgae: x}}":                       "imgae",
		"services:\n\ta: {}":                              "compose.yaml cannot be read",
		"services: {a: {image: x, depends_on: [absent]}}": "absent",
	} {
		t.Chdir(folder(t, map[string]string{"compose.yaml": text}))
		_, err := Init(t.Context(), ".", Options{Compose: "compose.yaml"}, nil)
		files, _ := os.ReadDir(".")
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) || len(files) > 1 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestWhatAComposeFileMeansIsKeptOrListed(t *testing.T) {
	const once = "depends_on: {m: {condition: service_completed_successfully}"
	for services, want := range map[string]string{
		`a: {image: aa, ports: ["127.0.0.1:80:80"]}`:                          "a: a route, since it is published only",
		`a: {image: aa, volumes: ["${UP}:/data", "${B:?}:/b"]}`:               "a: the files of this machine at /b",
		`a: {image: "${REGISTRY}aa"}`:                                         "a: what its image or build takes",
		`a: {image: aa, environment: {DRIVER: redis}}, redis: {image: redis}`: "DRIVER: redis",
		`a: {image: aa, environment: {MAIL_HOST: b}}, b: {image: bb}`:         "a: the address in MAIL_HOST",

		`a: {image: aa, environment: {PGHOST: pg}}, db: {image: postgres, container_name: pg}`: "PGHOST is now DB_HOST",
		`a: {image: aa, environment: {REDIS_URL: "redis://r/2"}}, r: {image: redis}`:           "number in REDIS_URL",

		"a: {image: aa, " + once + ", b: {condition: service_started}}}, b: {image: aa, " + once + "}}," +
			"m: {image: aa, command: m}": "the release command of b",
	} {
		dir := folder(t, map[string]string{"compose.yaml": "services: {" + services + "}"})
		if got := written(t, dir, Options{Compose: filepath.Join(dir, "compose.yaml")}); !strings.Contains(got, want) {
			t.Errorf("%s: want %q in:\n%s", services, want, got)
		}
	}
}
