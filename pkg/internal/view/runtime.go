package view

import "github.com/epinio/kubectl-epinio/pkg/internal/appspec"

// Runtime is how an app's image is run, as its manifest and Procfile say. It is a copy of the stored type,
// so that the record can grow without changing what scripts and programs see.
type Runtime struct {
	Port        int32              `json:"port,omitempty"`
	HealthCheck string             `json:"healthcheck,omitempty"`
	Memory      string             `json:"memory,omitempty"`
	CPU         string             `json:"cpu,omitempty"`
	Command     Command            `json:"command,omitempty"`
	Release     Command            `json:"release,omitempty"`
	Processes   map[string]Process `json:"processes,omitempty"`
	Tasks       map[string]Task    `json:"tasks,omitempty"`
	Autoscale   *Autoscale         `json:"autoscale,omitempty"`
	Allow       *[]string          `json:"allow,omitempty"`

	Volumes            map[string]Volume `json:"volumes,omitempty"`
	Scratch            []string          `json:"scratch,omitempty"`
	HealthCheckTimeout string            `json:"healthcheck_timeout,omitempty"`
	Liveness           string            `json:"liveness,omitempty"`
	LivenessTimeout    string            `json:"liveness_timeout,omitempty"`
	Shutdown           string            `json:"shutdown,omitempty"`
	ForceHTTPS         bool              `json:"force_https,omitempty"`
	Sticky             bool              `json:"sticky,omitempty"`
	Protocol           string            `json:"protocol,omitempty"`
	Ports              map[string]int32  `json:"ports,omitempty"`
	Annotations        Marks             `json:"annotations,omitzero"`
	Labels             Marks             `json:"labels,omitzero"`
	ServiceAccount     string            `json:"service_account,omitempty"`
}

// A Volume outlives every version of an app.
type Volume struct {
	Path    string `json:"path"`
	Size    string `json:"size,omitempty"`
	Class   string `json:"class,omitempty"`
	Shared  bool   `json:"shared,omitempty"`
	Process string `json:"process,omitempty"`
}

// Marks are annotations or labels.
type Marks struct {
	Pods   map[string]string `json:"pods,omitempty"`
	Routes map[string]string `json:"routes,omitempty"`
}

// A Command is a program and its arguments.
type Command []string

// A Process runs beside the web process, with no route.
type Process struct {
	Command   Command `json:"command,omitempty"`
	Instances *int32  `json:"instances,omitempty"`
	Memory    string  `json:"memory,omitempty"`
	CPU       string  `json:"cpu,omitempty"`
	Shutdown  string  `json:"shutdown,omitempty"`
}

// A Task runs on a schedule.
type Task struct {
	Schedule string  `json:"schedule"`
	Command  Command `json:"command"`
	Timezone string  `json:"timezone,omitempty"`
	Timeout  string  `json:"timeout,omitempty"`
}

// Autoscale is the range of the web process's instances, and the processor use to aim for, in percent.
type Autoscale struct {
	Min int32 `json:"min,omitempty"`
	Max int32 `json:"max"`
	CPU int32 `json:"cpu,omitempty"`
}

// Staging is where and with what an app is built.
type Staging struct {
	Builder        string   `json:"builder,omitempty"`
	Registry       string   `json:"registry,omitempty"`
	RegistrySecret string   `json:"registrySecret,omitempty"`
	Bindings       []string `json:"bindings,omitempty"`
	BuildMode      string   `json:"buildMode,omitempty"`
	DockerfilePath string   `json:"dockerfilePath,omitempty"`
	Target         string   `json:"target,omitempty"`
	// The values of BuildArgs are masked where they look secret.
	BuildArgs    map[string]string `json:"buildArgs,omitempty"`
	BuildSecrets []string          `json:"buildSecrets,omitempty"`
}

func describeRuntime(spec appspec.Spec) Runtime {
	stored := spec.Runtime
	stored.Release, stored.Processes = spec.ReleaseCommand(), spec.Processes()
	r := Runtime{
		Port: stored.Port, HealthCheck: stored.HealthCheck, Memory: stored.Memory, CPU: stored.CPU,
		Command: Command(stored.Command), Release: Command(stored.Release),
		Autoscale: (*Autoscale)(stored.Autoscale), Allow: stored.Allow, Scratch: stored.Scratch,
		HealthCheckTimeout: stored.HealthCheckTimeout, Liveness: stored.Liveness, LivenessTimeout: stored.LivenessTimeout,
		Shutdown: stored.Shutdown, ForceHTTPS: stored.ForceHTTPS, Sticky: stored.Sticky, Protocol: stored.Protocol,
		Ports: stored.Ports, Annotations: Marks(stored.Annotations), Labels: Marks(stored.Labels),
		ServiceAccount: stored.ServiceAccount,
	}
	if stored.Volumes != nil {
		r.Volumes = map[string]Volume{}
	}
	for name, volume := range stored.Volumes {
		r.Volumes[name] = Volume(volume)
	}
	if stored.Processes != nil {
		r.Processes = map[string]Process{}
	}
	for name, p := range stored.Processes {
		r.Processes[name] = Process{
			Command: Command(p.Command), Instances: p.Instances, Memory: p.Memory, CPU: p.CPU, Shutdown: p.Shutdown,
		}
	}
	if stored.Tasks != nil {
		r.Tasks = map[string]Task{}
	}
	for name, task := range stored.Tasks {
		r.Tasks[name] = Task{
			Schedule: task.Schedule, Command: Command(task.Command), Timezone: task.Timezone, Timeout: task.Timeout,
		}
	}
	return r
}
