package appspec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// The build modes, in upstream's words.
const (
	BuildpackMode  = "buildpack"
	DockerfileMode = "dockerfile"
)

// An Engine builds Dockerfiles.
type Engine string

// The engines, and the two wishes that leave the choice open.
const (
	Kaniko Engine = "kaniko"
	Docker Engine = "docker"
	Podman Engine = "podman"

	AnyEngine   Engine = "auto"
	LocalEngine Engine = "local"
)

// UsesDockerfile reports whether buildpacks play no part.
func (s Staging) UsesDockerfile() bool { return s.BuildMode == DockerfileMode }

// DockerfileName is its path in the source.
func (s Staging) DockerfileName() string { return cmp.Or(s.DockerfilePath, "Dockerfile") }

// Apply returns the staging with a change merged in.
func (s Staging) Apply(c Change) Staging {
	if c.ResetStaging {
		s.Builder, s.Registry, s.RegistrySecret, s.BuildMode, s.DockerfilePath = "", "", "", "", ""
	}
	s.Builder = cmp.Or(c.Builder, s.Builder)
	s.Registry = cmp.Or(c.Registry, s.Registry)
	s.RegistrySecret = cmp.Or(c.RegistrySecret, s.RegistrySecret)
	s.DockerfilePath = cmp.Or(c.DockerfilePath, s.DockerfilePath)
	switch mode := strings.ToLower(c.BuildMode); {
	case mode == BuildpackMode || mode == BuildpackMode+"s":
		s.BuildMode, s.DockerfilePath = "", ""
	case mode != "":
		s.BuildMode = mode
	case c.DockerfilePath != "":
		s.BuildMode = DockerfileMode
	}
	if d := c.Declared; d != nil {
		s.Bindings = Set(d.BuildBindings)
		s.Target, s.BuildArgs, s.BuildSecrets = d.BuildTarget, d.BuildArgs, Set(d.BuildSecrets)
	}
	if len(c.BuildArgs) > 0 {
		s.BuildArgs = merged(s.BuildArgs, c.BuildArgs)
	}
	return s
}

// BuilderWish is the builder that the app asks for, or "".
func (s Spec) BuilderWish() string { return cmp.Or(s.Staging.Builder, s.Project.Builder) }

// BuildArgs returns those of a Dockerfile's build. One whose variable is not set is left out, as by Docker.
func (s Spec) BuildArgs() map[string]string {
	args := map[string]string{}
	for name, value := range s.Staging.BuildArgs {
		if _, isVariable := s.Environment[name]; value != "" || isVariable {
			args[name] = cmp.Or(value, s.Environment[name])
		}
	}
	return args
}

func (v *validator) dockerfile(s Spec) {
	staging := s.Staging
	if staging.BuildMode != "" && !staging.UsesDockerfile() {
		v.Addf("the build mode must be %s or %s, not %q", BuildpackMode, DockerfileMode, staging.BuildMode)
	}
	v.environment(staging.BuildArgs)
	for _, name := range staging.BuildSecrets {
		if !variableName.MatchString(name) {
			v.Addf("buildSecrets lists names of variables, and one of its items is no such name") // it may be a value
		}
	}
	if !staging.UsesDockerfile() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.Runtime.Processes)) {
		if len(s.Runtime.Processes[name].Command) == 0 {
			v.Addf("process %s needs a command, since an image from a Dockerfile has only one of its own", name)
		}
	}
}
