package appspec

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

func (r Record) processes(around Surroundings) []ProcessValues {
	all := []ProcessValues{r.process(Web, Process{Instances: &r.Spec.Instances}, around)}
	web := &all[0]
	web.Name = names.Workload(r.Name)
	if autoscale := r.Spec.autoscale(); autoscale != nil && r.Scaled {
		web.Budget = autoscale.Max > 1 && !around.NoBudgets
		if r.Spec.Runtime.CPU == "" {
			web.Resources.Requests[corev1.ResourceCPU] = autoscaledCPU
		}
	}
	processes := r.Spec.Processes()
	for _, name := range slices.Sorted(maps.Keys(processes)) {
		all = append(all, r.process(name, processes[name], around))
	}
	return all
}

// autoscaledCPU is what an autoscaler's percentage is of. Of the usual 25m, an idle app would use enough to scale up.
var autoscaledCPU = resource.MustParse("250m")

func (r Record) process(name string, process Process, around Surroundings) ProcessValues {
	runtime := r.Spec.Runtime
	replicas := r.Spec.replicas(ptr.Deref(process.Instances, 1))
	memory := cmp.Or(process.Memory, runtime.Memory, around.Settings.AppMemory)
	return ProcessValues{
		Type: name, Name: names.Part(r.Name, name), Replicas: replicas,
		Command:   podpolicy.EscapeCommand(r.Launch(r.Spec.commandOf(name))...),
		Resources: resources(memory, cmp.Or(process.CPU, runtime.CPU)),
		Disks:     r.disksOf(name), Recreate: r.Spec.HasOwnVolume(name),
		Budget:   r.Scaled && replicas > 1 && !around.NoBudgets,
		Shutdown: seconds(cmp.Or(process.Shutdown, runtime.Shutdown)), Start: around.ProcessStarts[name],
	}
}

func (r Record) tasks(around Surroundings) []ProcessValues {
	runtime := r.Spec.Runtime
	var all []ProcessValues
	for _, name := range slices.Sorted(maps.Keys(runtime.Tasks)) {
		task := runtime.Tasks[name]
		all = append(all, ProcessValues{
			Type: name, Name: names.Part(r.Name, name), Replicas: r.Spec.replicas(1), Schedule: task.Schedule,
			Command:   podpolicy.EscapeCommand(r.Launch(task.Command)...),
			Resources: resources(cmp.Or(runtime.Memory, around.Settings.AppMemory), runtime.CPU),
			Disks:     r.disksOf(name), Shutdown: seconds(runtime.Shutdown),
			Timezone: task.Timezone, Timeout: seconds(task.Timeout),
		})
	}
	return all
}

// resources reserves what was asked for. Otherwise it reserves little and allows enough for a JVM.
func resources(memory, cpu string) corev1.ResourceRequirements {
	list := func(defaultMemory, defaultCPU string) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceMemory: resource.MustParse(cmp.Or(memory, defaultMemory)),
			corev1.ResourceCPU:    resource.MustParse(cmp.Or(cpu, defaultCPU)),
		}
	}
	return corev1.ResourceRequirements{Requests: list("128Mi", "25m"), Limits: list("1Gi", "2")}
}
