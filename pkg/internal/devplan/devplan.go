// Package devplan decides what a saved file means for the pod of "dev": where it goes, and whether it takes a build.
package devplan

import (
	"path"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/patterns"
	"github.com/epinio/kubectl-epinio/pkg/internal/preflight"
)

// Rules are for one source.
type Rules struct {
	// Places returns where a path of the source lies in the pod. It may lie nowhere.
	Places func(name string, isFolder bool) []string
	// needsBuild is asked about files.
	needsBuild func(name string) bool
	restarts   bool
}

// An Action brings the pod up to date.
type Action int

// The actions, of which each takes longer than the one before.
const (
	Nothing Action = iota
	Sync
	SyncAndRestart
	Build
)

// Decide is given the files that have changed, come or gone. With Build it names the first that is the reason.
func (r Rules) Decide(files []string) (_ Action, reason string) {
	switch i := slices.IndexFunc(files, r.needsBuild); {
	case i >= 0:
		return Build, files[i]
	case !slices.ContainsFunc(files, func(name string) bool { return len(r.Places(name, false)) > 0 }):
		return Nothing, ""
	case r.restarts:
		return SyncAndRestart, ""
	default:
		return Sync, ""
	}
}

// Workspace is where buildpacks have the source.
const Workspace = "/workspace"

// readByBuildpacks are the files that buildpacks make something of, in languages that need no compiler.
var readByBuildpacks = []string{
	"/Procfile", "/project.toml", "/.tool-versions", "/Aptfile", "/nginx.conf", "/httpd.conf",
	// Node.js
	"package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml",
	"bun.lock*", ".npmrc", ".yarnrc*", "/.nvmrc", "/.node-version",
	// Python
	"requirements*.txt", "/requirements/", "/pyproject.toml", "/Pipfile*", "/poetry.lock", "/uv.lock", "/setup.py",
	"/setup.cfg", "/environment.yml", "/runtime.txt", "/.python-version",
	// Ruby, and the assets of Rails
	"/Gemfile*", "*.gemspec", "/.ruby-version", "/app/assets/", "/app/javascript/",
	// PHP
	"/composer.json", "/composer.lock",
}

// ForBuildpacks returns the rules of a source that buildpacks build. Where it is not known that its files run as they
// are, all take a build. IsDjango stands for a manage.py, whose static files a build collects.
func ForBuildpacks(dev appspec.Dev, contents preflight.Source, project appspec.Project, isDjango bool) Rules {
	lines := slices.Clone(readByBuildpacks)
	if isDjango {
		lines = append(lines, "static/")
	}
	isStatic := contents.StaticRoot != ""
	hasOwnBuildpack := slices.ContainsFunc(project.Group, func(b appspec.Buildpack) bool {
		return b.Folder != "" || b.Script.Inline != ""
	})
	mayBeTransformed := contents.HasBuildScript() || hasOwnBuildpack || len(contents.Languages) == 0 && !isStatic
	takesCare := len(dev.Command)+len(dev.AfterSync) > 0
	if contents.Compiled || mayBeTransformed && !takesCare {
		lines = []string{"*"}
	}
	rebuild := patterns.Git(slices.Concat(lines, dev.Rebuild), "", "")
	return Rules{
		Places: func(name string, _ bool) []string { return []string{path.Join(Workspace, name)} },
		needsBuild: func(name string) bool {
			matched, _ := rebuild.VerdictWithin(name, false)
			return matched
		},
		restarts: ptr.Deref(dev.Restart, !isStatic),
	}
}
