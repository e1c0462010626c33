package preflight

import (
	"maps"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

type tree map[string]string

func (files tree) inspect(procfile map[string]string) Source {
	return Inspect(maps.Keys(files), func(name string) string { return files[name] }, procfile)
}

func builderWith(ids ...string) appspec.Builder {
	builder := appspec.Builder{Name: "the builder", Buildpacks: map[string]string{}}
	for _, id := range ids {
		builder.Buildpacks[id] = "1"
	}
	return builder
}

var (
	paketo = builderWith("paketo-buildpacks/python", "paketo-buildpacks/java", "paketo-buildpacks/nginx")
	heroku = builderWith("heroku/python", "heroku/java", "heroku/nodejs")
)

func TestWhatIsBoundToFail(t *testing.T) {
	python, java := tree{"app.py": "", "requirements.txt": ""}, tree{"pom.xml": ""}
	const needsExpress = `{"dependencies": {"express": "5"}}`
	type spec = *appspec.Spec
	small := func(s spec) { s.Runtime.Memory = "512Mi" }
	for name, test := range map[string]struct {
		files   tree
		builder appspec.Builder
		edit    func(spec)
		// want is a part of the cure. It starts with "maybe " if the failure is not certain.
		want string
	}{
		"Python on Paketo":        {python, paketo, nil, "web: gunicorn"},
		"Python on Heroku":        {python, heroku, nil, "web: gunicorn"},
		"Python on another":       {python, builderWith("google.python.runtime"), nil, ""},
		"a script beside Go":      {tree{"go.mod": "", "tool.py": ""}, paketo, nil, ""},
		"Python with a command":   {python, paketo, func(s spec) { s.Runtime.Command = []string{"a"} }, ""},
		"Python with no web":      {python, paketo, func(s spec) { s.Instances = 0 }, ""},
		"Python with a binding":   {python, paketo, func(s spec) { s.Staging.Bindings = []string{"a"} }, "maybe web:"},
		"Python with a web line":  {python, paketo, func(s spec) { s.Procfile.Commands = tree{"web": "a"} }, ""},
		"Python with a group":     {python, paketo, func(s spec) { s.Project.Group = []appspec.Buildpack{{}} }, ""},
		"Poetry with a script":    {tree{"pyproject.toml": "[tool.poetry.scripts]"}, paketo, nil, ""},
		"Poetry on Heroku":        {tree{"pyproject.toml": "[tool.poetry.scripts]"}, heroku, nil, "web:"},
		"no lockfile on Heroku":   {tree{"package.json": needsExpress}, heroku, nil, "--package-lock-only"},
		"no lockfile on Paketo":   {tree{"package.json": needsExpress}, paketo, nil, ""},
		"a lockfile":              {tree{"package.json": needsExpress, "yarn.lock": ""}, heroku, nil, ""},
		"vendored packages":       {tree{"package.json": needsExpress, "node_modules": ""}, heroku, nil, ""},
		"no packages":             {tree{"package.json": "{}"}, heroku, nil, ""},
		"only a build script":     {tree{"package.json": `{"scripts": {"build": "a"}}`}, heroku, nil, "maybe npm install"},
		"packages beside Ruby":    {tree{"package.json": needsExpress, "Gemfile": ""}, heroku, nil, "maybe npm install"},
		"a small JVM":             {java, paketo, small, "memory: 1Gi"},
		"a small JVM from a jar":  {tree{"META-INF/MANIFEST.MF": ""}, paketo, small, "memory: 1Gi"},
		"a small JVM on Heroku":   {java, heroku, small, ""},
		"a small JVM, reactive":   {tree{"pom.xml": "spring-boot-starter-webflux"}, paketo, small, ""},
		"a JVM of the usual size": {java, paketo, nil, ""},
		"a small JVM, tuned": {java, paketo, func(s spec) {
			s.Runtime.Memory, s.Environment = "512Mi", tree{"BPL_JVM_THREAD_COUNT": "50"}
		}, ""},
		"static files on Heroku": {tree{"index.html": ""}, heroku, nil, "builder-jammy-full"},
		"static files on Paketo": {tree{"index.html": ""}, paketo, nil, ""},
	} {
		asked := appspec.NewSpec()
		if test.edit != nil {
			test.edit(&asked)
		}
		problems := Check(test.files.inspect(asked.Procfile.Commands), asked, test.builder)
		cure, maybe := strings.CutPrefix(test.want, "maybe ")
		if len(problems) != min(len(cure), 1) ||
			cure != "" && (!strings.Contains(problems[0].Cure, cure) || problems[0].Certain == maybe) {
			t.Errorf("%s: got %+v", name, problems)
		}
	}
}

func TestOnlyStaticFilesAreServedAsSuch(t *testing.T) {
	for want, all := range map[string][]tree{
		".":      {{"index.html": ""}, {"index.html": `<script src="app.js">`, "app.js": "", "lib/tool.py": ""}},
		"public": {{"public/index.html": "", "README.md": ""}},
		"": { // serving these would publish their code
			{"about.html": ""}, {"index.html": "", "app.js": ""}, {"index.html": "server.js", "server.js": ""},
			{"index.html": "", "package.json": ""}, {"index.html": "", "mail.php": ""}, {"index.html": "", "nginx.conf": ""},
			{"public/index.html": "", "public/index.php": ""},
		},
	} {
		for _, files := range all {
			if got := files.inspect(nil).StaticRoot; got != want {
				t.Errorf("%v: got %q", files, got)
			}
		}
	}
}

func TestTheWebServerIsAskedForUnlessTheUserHas(t *testing.T) {
	spec := appspec.Spec{Project: appspec.Project{StaticRoot: "."}}
	if got := BuildEnvironment(spec, paketo); !maps.Equal(got, tree{"BP_WEB_SERVER": "nginx", "BP_WEB_SERVER_ROOT": "."}) {
		t.Errorf("on Paketo: %v", got)
	}
	if got := BuildEnvironment(spec, heroku); len(got) > 0 {
		t.Errorf("on Heroku: %v", got)
	}
	spec.Environment = tree{"BP_NODE_PROJECT_PATH": "server"}
	if got := BuildEnvironment(spec, paketo); !maps.Equal(got, spec.Environment) {
		t.Errorf("with a program further down: %v", got)
	}
	spec.Environment = tree{"BP_WEB_SERVER": "httpd"}
	if got := BuildEnvironment(spec, paketo); !maps.Equal(got, spec.Environment) {
		t.Errorf("with a choice: %v", got)
	}
}

func TestWhetherABuildpackSuppliesTheWebProcess(t *testing.T) {
	const startsBot = `{"scripts": {"start": "node bot.js"}}`
	for _, test := range []struct {
		files  tree
		worker string
		want   bool
	}{
		{tree{"bot.py": ""}, "python bot.py", false},
		{tree{"package.json": startsBot}, "node bot.js", false},
		{tree{"package.json": startsBot}, "npm start", false},
		{tree{"package.json": startsBot}, "node queue.js", true},
		{tree{"package.json": "{}", "server.js": ""}, "node queue.js", true},
		{tree{"package.json": "{}"}, "node queue.js", false},
		{tree{"Gemfile": "", "config.ru": ""}, "sidekiq", true},
	} {
		if got := test.files.inspect(tree{"worker": test.worker}).HasWeb; got != test.want {
			t.Errorf("%v with %q: got %v", test.files, test.worker, got)
		}
	}
}

func TestAWebFrameworkServesWithoutALineInTheProcfile(t *testing.T) {
	for want, all := range map[bool][]tree{
		true:  {{"pom.xml": "spring-boot-starter-web"}, {"shop.csproj": `<Project Sdk="Microsoft.NET.Sdk.Web">`}},
		false: {{"pom.xml": "spring-boot-starter-amqp"}, {"shop.csproj": `<Project Sdk="Microsoft.NET.Sdk.Worker">`}},
	} {
		for _, files := range all {
			if got := files.inspect(tree{"worker": "work"}).HasWeb; got != want {
				t.Errorf("%v: got %v", files, got)
			}
		}
	}
}
