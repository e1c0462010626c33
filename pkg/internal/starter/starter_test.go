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
func written(t *testing.T, dir string) string {
	t.Helper()
	summary, err := Init(dir, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	options := checkout.SystemOptions{Options: checkout.Options{Dir: dir}}
	if _, err := options.Resolve(func(e progress.Event) { t.Errorf("%s", e.Text) }); err != nil {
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
		code, err := checkout.Open(t.Context(), app.Change.Origin, system.Target(app).Rules(), nil)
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
		_, err := Init(dir, "", nil)
		files, _ := os.ReadDir(dir)
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) || len(files) > 1 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheBlankOneIsValidWithEveryExampleTurnedOn(t *testing.T) {
	dir := t.TempDir()
	_, err := Init(dir, "1337", nil)
	if _, again := Init(dir, "again", nil); err != nil || !fault.Is(again, fault.InUse) {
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
