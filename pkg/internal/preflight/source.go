// Package preflight tells from a source's files, and from the buildpacks that a builder has, what a build would come
// to. It follows the detect rules of Paketo's and Heroku's buildpacks, and says nothing about anyone else's.
package preflight

import (
	"encoding/json"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Language is one that buildpacks recognise.
type Language string

// The languages that there is something to say about. Other stands for the rest.
const (
	Node   Language = "Node.js"
	Python Language = "Python"
	Java   Language = "Java"
	Other  Language = "other"
)

// markers are the files, at the top of a source, by which some buildpack would take it.
var markers = map[Language][]string{
	Node:   {"package.json"},
	Python: {"*.py", "requirements.txt", "pyproject.toml", "Pipfile", "environment.yml", "package-list.txt"},
	Java: {
		"pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "project.clj", "deps.edn", "*.jar", "*.war",
		"META-INF/MANIFEST.MF", "WEB-INF",
	},
	Other: {
		"go.mod", "*.go", "Gemfile", "composer.json", "*.php", "public/*.php", "htdocs/*.php", "*.csproj", "*.fsproj",
		"*.vbproj", "*.sln", "*.runtimeconfig.json", "nginx.conf", "httpd.conf",
	},
}

// Source is what a source has been found to be.
type Source struct {
	Languages []Language
	// StaticRoot is the folder with the index.html, if the source is nothing but static files.
	StaticRoot string
	// HasWeb means that the Procfile has a web process, or that a buildpack will supply one that is meant to serve.
	HasWeb bool

	// Compiled means that what runs is not the source.
	Compiled bool

	// These are about a package.json.
	needsPackages, hasBuildScript, hasLockfile bool
	// hasScripts is true of a pyproject.toml with a script, which Paketo may start with Poetry.
	hasScripts bool
	// reactive is true of Spring WebFlux, for which Paketo reckons with fewer threads.
	reactive bool
}

// HasBuildScript is true of a package.json with a script that buildpacks run.
func (s Source) HasBuildScript() bool { return s.hasBuildScript }

func (s Source) isOnly(language Language) bool {
	return slices.Equal(s.Languages, []Language{language})
}

type files struct {
	paths []string
	text  func(string) string
}

func (f files) has(patterns ...string) bool {
	return slices.ContainsFunc(f.paths, func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}

type packageFile struct {
	Dependencies map[string]json.RawMessage
	Scripts      map[string]string
}

// Inspect looks at the paths that are uploaded. Text returns a file, and procfile is the command of each process type.
func Inspect(paths iter.Seq[string], text func(string) string, procfile map[string]string) Source {
	f := files{text: text}
	for name := range paths {
		folder, _ := path.Split(name)
		if slices.Contains([]string{"", "public/", "htdocs/", "META-INF/", "BOOT-INF/lib/"}, folder) {
			f.paths = append(f.paths, name)
		}
	}
	var pkg packageFile
	_ = json.Unmarshal([]byte(text("package.json")), &pkg) // the buildpack will say what is wrong with it

	s := Source{
		needsPackages:  len(pkg.Dependencies) > 0 && !f.has("node_modules"),
		hasBuildScript: pkg.Scripts["build"] != "" || pkg.Scripts["heroku-postbuild"] != "",
		hasLockfile:    f.has("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"),
		hasScripts:     strings.Contains(text("pyproject.toml"), ".scripts]"),
		reactive:       f.has("BOOT-INF/lib/spring-webflux*") || strings.Contains(f.projectFiles(), "webflux"),
	}
	for _, language := range []Language{Node, Python, Java, Other} {
		if f.has(markers[language]...) {
			s.Languages = append(s.Languages, language)
		}
	}
	s.Compiled = slices.Contains(s.Languages, Java) ||
		f.has("go.mod", "*.go", "*.??proj", "*.sln", "Cargo.toml", "mix.exs")
	if len(s.Languages) == 0 && len(procfile) == 0 && !f.hasNodeServer() {
		s.StaticRoot = f.staticRoot()
	}
	s.HasWeb = procfile["web"] != "" || f.startsNodeServer(pkg, procfile) ||
		f.has("config.ru", "composer.json", "index.php", "nginx.conf", "httpd.conf") ||
		f.has("*.war", "WEB-INF", "BOOT-INF/lib/spring-web*") || webFramework.MatchString(f.projectFiles())
	return s
}

var webFramework = regexp.MustCompile(`spring-boot-starter-web|io\.quarkus|io\.micronaut|Microsoft\.NET\.Sdk\.Web`)

// projectFiles joins those that name what a program for the JVM or .NET depends on.
func (f files) projectFiles() string {
	var all strings.Builder
	for _, name := range f.paths {
		if slices.Contains([]string{"pom.xml", "build.gradle", "build.gradle.kts"}, name) || strings.HasSuffix(name, "proj") {
			all.WriteString(f.text(name))
		}
	}
	return all.String()
}

func (f files) staticRoot() string {
	switch {
	case f.has("index.html", "index.htm"):
		return "."
	case f.has("public/index.html"):
		return "public"
	default:
		return ""
	}
}

// hasNodeServer looks for the scripts that Paketo runs even without a package.json. One that the page loads is none.
func (f files) hasNodeServer() bool {
	page := f.text("index.html") + f.text("index.htm")
	for _, name := range []string{"server", "app", "main", "index"} {
		for _, script := range []string{name + ".js", name + ".cjs", name + ".mjs"} {
			if f.has(script) && (name == "server" || !strings.Contains(page, script)) {
				return true
			}
		}
	}
	return false
}

// startsNodeServer reports whether the buildpack's default process is anything other than one of the Procfile's own.
func (f files) startsNodeServer(pkg packageFile, procfile map[string]string) bool {
	start := pkg.Scripts["start"]
	if start == "" && f.has("server.js") {
		start = "node server.js"
	}
	for _, command := range procfile {
		if slices.Contains([]string{start, "npm start", "npm run start", "yarn start", "pnpm start"}, command) {
			return false
		}
	}
	return start != ""
}
