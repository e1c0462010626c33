package devplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/preflight"
)

func TestWhatASaveTakesWithBuildpacks(t *testing.T) {
	type files = map[string]string
	node, bundled := files{"package.json": "{}"}, files{"package.json": `{"scripts": {"build": "tsc"}}`}
	reloading := appspec.Dev{Command: appspec.Command{"vite"}, Restart: new(false)}
	for _, c := range []struct {
		source files
		dev    appspec.Dev
		saved  string
		want   Action
	}{
		{node, appspec.Dev{}, "lib/server.js", SyncAndRestart},
		{node, appspec.Dev{}, "", Nothing},
		{node, appspec.Dev{}, "server.js packages/api/package.json", Build},
		{node, appspec.Dev{}, "Procfile", Build},
		{node, appspec.Dev{Rebuild: []string{"schema/"}}, "schema/a/b.sql", Build},
		{bundled, appspec.Dev{}, "src/a.ts", Build},
		{bundled, appspec.Dev{Rebuild: []string{"!views/"}}, "views/a.html", SyncAndRestart},
		{bundled, appspec.Dev{AfterSync: appspec.Command{"tsc"}}, "src/a.ts", SyncAndRestart},
		{bundled, reloading, "src/a.ts", Sync},
		{bundled, reloading, "yarn.lock", Build},
		{files{"index.html": ""}, appspec.Dev{}, "index.html", Sync},
		{files{"index.html": ""}, appspec.Dev{}, "nginx.conf", Build},
		{files{"app.py": ""}, appspec.Dev{}, "static/a.css", SyncAndRestart},
		{files{"app.py": ""}, appspec.Dev{}, "requirements-dev.txt", Build},
		{files{"manage.py": ""}, appspec.Dev{}, "shop/static/a.css", Build},
		{files{"Gemfile": ""}, appspec.Dev{}, "app/models/user.rb", SyncAndRestart},
		{files{"Gemfile": ""}, appspec.Dev{}, "app/assets/a.scss", Build},
		{files{"index.php": ""}, appspec.Dev{}, "index.php", SyncAndRestart},
		{files{"index.php": ""}, appspec.Dev{}, "composer.lock", Build},
		{files{"go.mod": "", "package.json": "{}"}, reloading, "page.html", Build},
		{files{"pom.xml": ""}, appspec.Dev{}, "src/A.java", Build},
		{files{"main.zig": ""}, appspec.Dev{}, "main.zig", Build},
	} {
		contents := preflight.Inspect(maps.Keys(c.source), func(name string) string { return c.source[name] }, nil)
		_, isDjango := c.source["manage.py"]
		got, reason := ForBuildpacks(c.dev, contents, appspec.Project{}, isDjango).Decide(strings.Fields(c.saved))
		if got != c.want || !strings.HasSuffix(c.saved, reason) || (reason != "") != (got == Build) {
			t.Errorf("%+v: got %v, for %q", c, got, reason)
		}
	}
}

func TestAProjectsOwnBuildpackMayChangeAnyFile(t *testing.T) {
	contents := preflight.Source{Languages: []preflight.Language{preflight.Node}}
	project := appspec.Project{Group: []appspec.Buildpack{{Folder: "own"}}}
	if got, _ := ForBuildpacks(appspec.Dev{}, contents, project, false).Decide([]string{"a.js"}); got != Build {
		t.Errorf("got %v", got)
	}
}

func TestWhatASaveTakesWithADockerfile(t *testing.T) {
	const node = "WORKDIR /app; COPY package*.json ./; RUN npm ci; COPY . ."
	for _, c := range []struct{ steps, rebuild, saved, want string }{
		{node, "", "src/a.js", "/app/src/a.js"},
		{node, "", "package-lock.json", "build"},
		{node, "*.sql", "a.sql", "build"},
		{node + "; RUN npm run build", "", "src/a.js", "build"},
		{node + "; RUN chown -R web .", "!src/", "src/a.js", "/app/src/a.js"},
		{node + "; COPY prod.json config.json", "", "prod.json", "/app/config.json /app/prod.json"},
		{node + "; COPY prod.json config.json", "", "config.json", ""},
		{"COPY src /usr/share/nginx/html", "", "src/a/b.html", "/usr/share/nginx/html/a/b.html"},
		{"COPY src /site", "", "README.md", ""},
		{"COPY . .", "", "a.js", "/base/a.js"},
		{"WORKDIR sub; COPY . .", "", "a.js", "build"},
		{"ARG AT=/srv; WORKDIR $AT; WORKDIR $SUB; COPY [\"a.js\", \"b.js\", \"lib/\"]", "", "b.js", "/srv/sub/lib/b.js"},
		{"COPY . $UNKNOWN", "", "a.js", "build"},
		{"COPY $UNKNOWN /app/", "", "a.js", "build"},
		{"COPY start.sh /usr/local/bin/", "!*", "start.sh", "build"},
		{"COPY --chmod=755 . /app", "", "a.js", "build"},
		{"ADD site.tar.gz /app/", "", "site.tar.gz", "build"},
		{"RUN --mount=source=go.mod,target=/go.mod true; COPY . /app", "", "go.mod", "build"},
		{"RUN --mount=type=cache,target=/cache true; COPY . /app", "", "a.js", "/app/a.js"},
		{"COPY src /src; FROM base; COPY --from=0 /src /app; COPY views /app/views", "", "src/a.go", "build"},
		{"COPY src /src; FROM base; COPY --from=0 /src /app; COPY views /app/views", "", "views/a", "/app/views/a"},
		{"COPY . /test; RUN test; FROM base; COPY . /app", "", "a.js", "/app/a.js"},
		{"WORKDIR /app; COPY src src; FROM first; CMD serve", "", "src/a.js", "/app/src/a.js"},
	} {
		file, err := dockerfile.Parse("FROM base AS first\n"+strings.ReplaceAll(c.steps, "; ", "\n"), dockerfile.Options{})
		if err != nil {
			t.Fatal(err)
		}
		layout := NewLayout(file.Copies([]string{"SUB=sub"}, "/base"),
			func(name string) bool { return slices.Contains([]string{"src", "views"}, name) })
		rules := ForDockerfile(appspec.Dev{Rebuild: []string{c.rebuild}}, layout)
		action, _ := rules.Decide([]string{c.saved})
		got := strings.Join(rules.Places(c.saved, false), " ")
		if action == Build {
			got = "build"
		}
		if got != c.want || (action == Nothing) != (got == "") {
			t.Errorf("%+v: got %q, %v", c, got, action)
		}
	}
}

func TestAFolderWithinAnotherIsCopiedOnce(t *testing.T) {
	copies := []dockerfile.Copy{
		{Source: ".", Destination: "/app/public"}, {Source: ".", Destination: "/app"}, {Source: ".", Destination: "/app-2"},
	}
	if got := fmt.Sprint(NewLayout(copies, nil).Folders); got != "[/app /app-2]" {
		t.Errorf("got %s", got)
	}
}
