package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
)

// A Problem is something that will keep an app from being built or from running.
type Problem struct {
	Cause, Cure string
	// Certain is false if the app may work anyway.
	Certain bool
}

// build is a source, as it is to be run, on one builder.
type build struct {
	Source
	spec    appspec.Spec
	builder appspec.Builder
}

func (b build) builderHas(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return b.builder.Buildpacks[id] != "" })
}

// Check returns what is wrong. A project that chooses its own buildpacks is taken to know them.
func Check(source Source, spec appspec.Spec, builder appspec.Builder) []Problem {
	if len(spec.Project.Group) > 0 {
		return nil
	}
	b := build{source, spec, builder}
	return slices.DeleteFunc([]Problem{b.pythonStart(), b.nodeLockfile(), b.jvmMemory(), b.staticFiles()},
		func(p Problem) bool { return p == Problem{} })
}

// BuildEnvironment is what buildpacks see. For static files it asks Paketo for the web server, unless the user has.
func BuildEnvironment(spec appspec.Spec, builder appspec.Builder) map[string]string {
	environment := spec.BuildEnvironment()
	_, chosen := environment["BP_WEB_SERVER"]
	if spec.Project.StaticRoot != "" && !chosen && !namesOtherBuildpack(spec) &&
		(build{builder: builder}).servesFiles() {
		environment["BP_WEB_SERVER"] = "nginx"
		environment["BP_WEB_SERVER_ROOT"] = cmp.Or(environment["BP_WEB_SERVER_ROOT"], spec.Project.StaticRoot)
	}
	return environment
}

// namesOtherBuildpack reports whether a variable such as BP_NODE_PROJECT_PATH hints at a program further down,
// whose code a web server would publish.
func namesOtherBuildpack(spec appspec.Spec) bool {
	for name := range spec.BuildEnvironment() {
		isForFiles := strings.HasPrefix(name, "BP_WEB_SERVER") || strings.HasPrefix(name, "BP_NGINX") ||
			name == "BP_LOG_LEVEL"
		if strings.HasPrefix(name, "BP_") && !isForFiles {
			return true
		}
	}
	return false
}

func (b build) servesFiles() bool { return b.builderHas("paketo-buildpacks/nginx") }

// pythonStart knows that Paketo starts Python's prompt, which ends at once, and that Heroku starts nothing.
func (b build) pythonStart() Problem {
	hasCommand := b.spec.Procfile.Commands[appspec.Web] != "" || len(b.spec.Runtime.Command) > 0 ||
		b.spec.BuildEnvironment()["BP_PROCFILE_DEFAULT_PROCESS"] != "" ||
		b.builderHas("paketo-buildpacks/python") && (b.hasScripts || b.spec.BuildEnvironment()["BP_POETRY_RUN_TARGET"] != "")
	if !b.isOnly(Python) || hasCommand || b.spec.Instances == 0 ||
		!b.builderHas("paketo-buildpacks/python", "heroku/python") {
		return Problem{}
	}
	return Problem{
		Cause: "this Python source does not say how it is started, and its buildpack will not guess",
		Cure:  "Add a file named Procfile, with a line such as:\n  web: gunicorn --bind :$PORT app:app",
		// A binding can bring a Procfile.
		Certain: len(b.spec.Staging.Bindings) == 0,
	}
}

func (b build) nodeLockfile() Problem {
	if !slices.Contains(b.Languages, Node) || b.hasLockfile || !b.needsPackages && !b.hasBuildScript ||
		!b.builderHas("heroku/nodejs") {
		return Problem{}
	}
	return Problem{
		Cause: "no lockfile is uploaded, and without one Heroku's Node.js buildpack installs no packages " +
			"and runs no build script",
		Cure:    "Make one, and check that no ignore rule hides it:\n  npm install --package-lock-only",
		Certain: b.needsPackages && b.isOnly(Node),
	}
}

// leastForJVM is what Paketo's memory calculator sets aside before any heap: 240Mi for compiled code, 1Mi for each of
// 250 threads, 10Mi of direct memory, and at least 50Mi for classes.
var leastForJVM = resource.MustParse("550Mi")

func (b build) jvmMemory() Problem {
	environment := b.spec.BuildEnvironment()
	for name := range environment {
		if strings.HasPrefix(name, "BPL_") || strings.HasPrefix(name, "BPE_") ||
			name == "JAVA_TOOL_OPTIONS" || name == "BP_NATIVE_IMAGE" {
			return Problem{} // the user has seen to it
		}
	}
	memory, err := quantity.Parse(b.spec.Runtime.Memory)
	if err != nil || memory.Cmp(leastForJVM) >= 0 || b.reactive || !slices.Contains(b.Languages, Java) ||
		!b.builderHas("paketo-buildpacks/java") {
		return Problem{}
	}
	return Problem{
		Cause: fmt.Sprintf("Paketo's JVM will not start in %s, as it sets more than %s aside before any heap",
			b.spec.Runtime.Memory, &leastForJVM),
		Cure: "Under configuration in epinio.yml, set 'memory: 1Gi'. " +
			"Or ask for fewer threads, with the variable BPL_JVM_THREAD_COUNT=50.",
		Certain: b.isOnly(Java),
	}
}

func (b build) staticFiles() Problem {
	if b.StaticRoot == "" || b.servesFiles() || !b.builderHas("heroku/nodejs") ||
		b.builderHas("heroku/static-web-server") {
		return Problem{}
	}
	return Problem{
		Cause: fmt.Sprintf("this source is only static files, and %s has no buildpack for those", b.builder.Name),
		Cure: "Use one of Paketo's builders:\n  --builder-image paketobuildpacks/builder-jammy-full\n" +
			"On arm64, which that one lacks, add a small server instead, with a package.json or a composer.json.",
		Certain: true,
	}
}
