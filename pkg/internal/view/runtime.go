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
}

// A Command is a program and its arguments.
type Command []string

// A Process runs beside the web process, with no route.
type Process struct {
	Command   Command `json:"command,omitempty"`
	Instances *int32  `json:"instances,omitempty"`
	Memory    string  `json:"memory,omitempty"`
	CPU       string  `json:"cpu,omitempty"`
}

// A Task runs on a schedule.
type Task struct {
	Schedule string  `json:"schedule"`
	Command  Command `json:"command"`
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
}

func describeRuntime(spec appspec.Spec) Runtime {
	stored := spec.Runtime
	stored.Release, stored.Processes = spec.ReleaseCommand(), spec.Processes()
	r := Runtime{
		Port: stored.Port, HealthCheck: stored.HealthCheck, Memory: stored.Memory, CPU: stored.CPU,
		Command: Command(stored.Command), Release: Command(stored.Release),
		Autoscale: (*Autoscale)(stored.Autoscale), Allow: stored.Allow,
	}
	if stored.Processes != nil {
		r.Processes = map[string]Process{}
	}
	for name, p := range stored.Processes {
		r.Processes[name] = Process{Command: Command(p.Command), Instances: p.Instances, Memory: p.Memory, CPU: p.CPU}
	}
	if stored.Tasks != nil {
		r.Tasks = map[string]Task{}
	}
	for name, task := range stored.Tasks {
		r.Tasks[name] = Task{Schedule: task.Schedule, Command: Command(task.Command)}
	}
	return r
}
