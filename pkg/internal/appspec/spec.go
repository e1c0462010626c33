// Package appspec is the pure core: what an app is, how a change merges into it, and which chart values follow.
// Nothing here reads a file or calls a cluster.
package appspec

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/utils/ptr"
)

// A Spec is everything that users have asked of an app. It is stored, so fields may be added but never changed.
type Spec struct {
	Instances int32 `json:"instances"`
	Stopped   bool  `json:"stopped,omitempty"`

	Environment map[string]string `json:"environment,omitempty"`
	// ManifestKeys are the variables that came from the manifest, and so go when it no longer has them.
	ManifestKeys []string `json:"manifestKeys,omitempty"`

	// Routes is nil for the default route, which follows the platform's domain.
	Routes         *[]string `json:"routes,omitempty"`
	Configurations []string  `json:"configurations,omitempty"`
	Services       []string  `json:"services,omitempty"`

	Chart    string            `json:"chart,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	Runtime  Runtime           `json:"runtime,omitzero"`
	// Probation is how long a new version is watched, as it was written. If it is empty, the setting applies.
	Probation string `json:"probation,omitempty"`

	Origin  Origin   `json:"origin,omitzero"`
	Ignore  []string `json:"ignore,omitempty"`
	Staging Staging  `json:"staging,omitzero"`
	Project Project  `json:"project,omitzero"`

	Procfile Procfile `json:"procfile,omitzero"`
	// Dockerfile is the text of the one that was last pushed.
	Dockerfile string `json:"dockerfile,omitempty"`
	// Preview names the one that the app is a part of.
	Preview string `json:"preview,omitempty"`
}

// Runtime is how the image is run. The manifest holds it in the same shape.
type Runtime struct {
	Port        int32              `json:"port,omitempty" yaml:"port,omitempty"`
	HealthCheck string             `json:"healthcheck,omitempty" yaml:"healthcheck,omitempty"`
	Memory      string             `json:"memory,omitempty" yaml:"memory,omitempty"`
	CPU         string             `json:"cpu,omitempty" yaml:"cpu,omitempty"`
	Command     Command            `json:"command,omitempty" yaml:"command,omitempty,flow"`
	Release     Command            `json:"release,omitempty" yaml:"release,omitempty,flow"`
	Processes   map[string]Process `json:"processes,omitempty" yaml:"processes,omitempty"`
	Tasks       map[string]Task    `json:"tasks,omitempty" yaml:"tasks,omitempty"`
	Autoscale   *Autoscale         `json:"autoscale,omitempty" yaml:"autoscale,omitempty"`
	// Allow lists the apps that may call this one, as APP or NAMESPACE/APP. Nil restricts nothing.
	Allow *[]string `json:"allow,omitempty" yaml:"allow,omitempty"`

	Disks    `yaml:",inline"`
	Health   `yaml:",inline"`
	Edge     `yaml:",inline"`
	Metadata `yaml:",inline"`
}

// The health checks besides an HTTP path.
const (
	checkPort = "port"
	checkNone = "none"
)

// Web is the process that has the routes.
const Web = "web"

// A Process runs beside Web, with no route. Without a command it is the image's process of that name.
type Process struct {
	Command   Command `json:"command,omitempty" yaml:"command,omitempty,flow"`
	Instances *int32  `json:"instances,omitempty" yaml:"instances,omitempty"`
	Memory    string  `json:"memory,omitempty" yaml:"memory,omitempty"`
	CPU       string  `json:"cpu,omitempty" yaml:"cpu,omitempty"`
	Shutdown  string  `json:"shutdown,omitempty" yaml:"shutdown,omitempty"`
}

// A Task runs on a schedule.
type Task struct {
	Schedule string  `json:"schedule" yaml:"schedule"`
	Command  Command `json:"command" yaml:"command,flow"`
	Timezone string  `json:"timezone,omitempty" yaml:"timezone,omitempty"`
	Timeout  string  `json:"timeout,omitempty" yaml:"timeout,omitempty"`
}

// Interval returns the time from a run that has started to the next, in UTC. It is 0 for a task with no schedule.
func (t Task) Interval(started time.Time) time.Duration {
	schedule, err := cron.ParseStandard(t.Schedule)
	if err != nil {
		return 0
	}
	started = started.UTC().Truncate(time.Minute)
	next := schedule.Next(started)
	// In a cluster with another time zone, the run after that tells better.
	return max(next.Sub(started), schedule.Next(next).Sub(next), 0)
}

// Autoscale hands the number of Web's instances to an autoscaler.
type Autoscale struct {
	Min int32 `json:"min,omitempty" yaml:"min,omitempty"`
	Max int32 `json:"max" yaml:"max"`
	// CPU is the target use, in percent of the request.
	CPU int32 `json:"cpu,omitempty" yaml:"cpu,omitempty"`
}

// An Origin is where the code comes from. At most one of Path, Container and Git is set.
type Origin struct {
	Path      string `json:"path,omitempty"`
	Archive   bool   `json:"archive,omitempty"`
	Container string `json:"container,omitempty"`
	Git       Git    `json:"git,omitzero"`
}

// Git is a revision of a repository.
type Git struct {
	URL      string `json:"repository"`
	Revision string `json:"revision,omitempty"`
	// Commit is what Revision meant when it was fetched.
	Commit string `json:"commit,omitempty"`
}

func (o Origin) String() string {
	return cmp.Or(o.Path, o.Container, strings.TrimSuffix(o.Git.URL+","+o.Git.Revision, ","))
}

// Staging is where and with what the app is built. What is empty follows the platform's settings.
type Staging struct {
	Builder        string `json:"builder,omitempty" yaml:"builder,omitempty"`
	Registry       string `json:"registry,omitempty" yaml:"registry,omitempty"`
	RegistrySecret string `json:"registrySecret,omitempty" yaml:"registry_secret,omitempty"`
	// Bindings are configurations that the build sees, and the running app does not.
	Bindings []string `json:"bindings,omitempty" yaml:"bindings,omitempty"`

	// BuildMode is DockerfileMode, or empty for buildpacks. The rest is only for that mode.
	BuildMode string `json:"buildMode,omitempty" yaml:"buildMode,omitempty"`
	// DockerfilePath starts at the top of the source.
	DockerfilePath string `json:"dockerfilePath,omitempty" yaml:"dockerfilePath,omitempty"`
	Target         string `json:"target,omitempty" yaml:"target,omitempty"`
	// A build argument with no value has that of the app's variable of the same name.
	BuildArgs map[string]string `json:"buildArgs,omitempty" yaml:"buildArgs,omitempty"`
	// BuildSecrets name variables of the app.
	BuildSecrets []string `json:"buildSecrets,omitempty" yaml:"buildSecrets,omitempty"`
}

// portSetting is the chart value by which upstream's users choose the port.
const portSetting = "appListeningPort"

// Port is where Web must listen, unless its image has another say.
func (s Spec) Port() int32 { return cmp.Or(s.ChosenPort(), 8080) }

// Port is where Web must listen.
func (r Record) Port() int32 { return cmp.Or(r.Spec.ChosenPort(), r.Image.Port, r.Spec.Port()) }

// ChosenPort is 0 if the user has named none.
func (s Spec) ChosenPort() int32 {
	number := func(text string) int32 {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return 0
		}
		return int32(port)
	}
	return cmp.Or(number(s.Settings[portSetting]), s.Runtime.Port, number(s.Environment["PORT"]))
}

// HasInstances reports whether any process is meant to run.
func (s Spec) HasInstances() bool {
	count := s.Instances
	for _, process := range s.Processes() {
		count += min(ptr.Deref(process.Instances, 1), 1)
	}
	return !s.Stopped && count != 0
}

// HasSeveralInstances reports whether any one process has, or may come to have, more than one.
func (s Spec) HasSeveralInstances() bool {
	several := s.Instances > 1 || s.Runtime.Autoscale != nil
	for _, process := range s.Processes() {
		several = several || ptr.Deref(process.Instances, 1) > 1
	}
	return several
}
