package appspec

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"
)

// A Procfile is what the source says about its processes, and what has been made of that.
type Procfile struct {
	// Read is true even of a source that has none. It is false if a plugin that ignored Procfiles has pushed the app.
	Read bool `json:"read,omitzero"`
	// Commands has the line of each process type.
	Commands map[string]string `json:"commands,omitempty"`
	// Profile means that the source has a .profile.
	Profile bool `json:"profile,omitzero"`
	// WorkersOnly means that the app has no web process.
	WorkersOnly bool `json:"workersOnly,omitzero"`

	// Instances are those of the processes that have been started without the manifest.
	Instances map[string]int32 `json:"instances,omitempty"`
	// ReleaseIgnored means that the app has run without its release line, and nobody has asked for that line since.
	ReleaseIgnored bool `json:"releaseIgnored,omitzero"`
}

// Release is the Procfile's name for the release command.
const Release = "release"

// The words that the manifest's release may be in place of a command.
const (
	releaseNone     = "none"
	releaseProcfile = "procfile"
)

// command is empty if there is no such line. Paketo's and Heroku's buildpacks give lines to bash.
func (p Procfile) command(process string) Command {
	return parseCommand(p.Commands[process], "/bin/bash")
}

// Workers lists the process types besides web and release.
func (p Procfile) Workers() []string {
	return Without(slices.Sorted(maps.Keys(p.Commands)), Web, Release)
}

func (c Command) is(word string) bool { return len(c) == 1 && c[0] == word }

// ReleaseCommand is the manifest's, or else the Procfile's. It is empty if there is none to run.
func (s Spec) ReleaseCommand() Command {
	switch own := s.Runtime.Release; {
	case own.is(releaseNone), len(own) == 0 && s.Procfile.ReleaseIgnored:
		return nil
	case own.is(releaseProcfile), len(own) == 0:
		return s.Procfile.command(Release)
	default:
		return own
	}
}

// reliesOnProcfile reports whether the app would run in another way if a plugin dropped what it knows of the Procfile.
func (s Spec) reliesOnProcfile() bool {
	return len(s.Procfile.Instances) > 0 || !slices.Equal(s.ReleaseCommand(), s.Runtime.Release)
}

// Processes returns those that run beside web: the manifest's, and those of the Procfile that have been started.
func (s Spec) Processes() map[string]Process {
	if len(s.Procfile.Instances) == 0 {
		return s.Runtime.Processes
	}
	all := map[string]Process{}
	for name, instances := range s.Procfile.Instances {
		if command := s.Procfile.command(name); len(command) > 0 {
			all[name] = Process{Command: command, Instances: ptr.To(instances)}
		}
	}
	maps.Copy(all, s.Runtime.Processes)
	return all
}

// IdleProcesses lists the Procfile's processes that have never been started, as a process or as a task.
func (s Spec) IdleProcesses() []string {
	started := slices.Concat(slices.Collect(maps.Keys(s.Processes())), slices.Collect(maps.Keys(s.Runtime.Tasks)))
	return Without(s.Procfile.Workers(), started...)
}

// commandOf returns what a process runs. It is empty for a web process that is the image's default.
func (s Spec) commandOf(process string) Command {
	own := s.Processes()[process].Command
	if process == Web {
		own = s.Runtime.Command
	}
	line := s.Procfile.command(process)
	switch {
	case len(own) > 0:
		return own
	case len(line) > 0 && s.Procfile.Profile: // as the image's own process, it would not get .profile from every builder
		return line
	case process == Web:
		return nil
	default:
		return Command{imageProcesses + process}
	}
}

// NamedCommand returns what the process or task of that name runs. It is empty if there is none.
func (r Record) NamedCommand(name string) Command {
	spec := r.Spec
	_, isProcess := spec.Processes()[name]
	switch task, isTask := spec.Runtime.Tasks[name]; {
	case isProcess, name == Web && len(spec.Runtime.Command) > 0:
		return spec.commandOf(name)
	case isTask:
		return task.Command
	case name == Release && len(spec.ReleaseCommand()) > 0:
		return spec.ReleaseCommand()
	case name == Web && spec.Procfile.Commands[Web] == "" && r.Image.Launcher:
		return Command{imageProcesses + Web}
	default:
		return spec.Procfile.command(name)
	}
}
