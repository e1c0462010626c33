package memcluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// What makes pods misbehave.
const (
	// CrashVariable makes a server exit at once if it is set. So does a memory limit under 16Mi.
	CrashVariable = "CRASH"
	// CrashLaterVariable makes a server get ready, and exit two seconds later.
	CrashLaterVariable = "CRASH_LATER"
	// HangVariable makes a server run, and never get ready.
	HangVariable = "HANG"
	// FailingCommand, as the last word of a Job's command, makes it exit with 1. Any other command prints its words.
	FailingCommand = "false"
	// HangingCommand, in that place, makes it run forever.
	HangingCommand = "hang"
	// BrokenFile, in the source, makes its build fail.
	BrokenFile = "broken"
)

const (
	podStartTime  = time.Second
	lateCrashTime = podStartTime + 2*time.Second
)

var leastMemory = resource.MustParse("16Mi")

// syncPod is the kubelet. It starts a pod once its time has come, and its image and Secrets are there.
func (c *Cluster) syncPod(stored *corev1.Pod) {
	age := time.Since(stored.CreationTimestamp.Time)
	if age >= lateCrashTime && podstatus.Ready(stored) && c.started[stored.UID][CrashLaterVariable] != "" {
		pod := clone(stored)
		c.print(pod, "crashing later, as told")
		setCrashing(pod, corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1})
		c.store(pod)
	}
	if isTools(stored) && stored.Status.Phase == corev1.PodRunning && age >= toolsIdleTime {
		pod := clone(stored)
		setExited(pod, 0)
		c.store(pod)
	}
	if stored.Status.Phase != corev1.PodPending || age < podStartTime {
		return
	}
	pod := clone(stored)
	container := pod.Spec.Containers[0]
	variables, missing := c.environment(pod)
	limit := container.Resources.Limits.Memory()
	switch {
	case !c.canPull(container.Image):
		setWaiting(pod, "ErrImagePull", container.Image+": not found")
	case missing != "":
		setWaiting(pod, "CreateContainerConfigError", fmt.Sprintf("secret %q not found", missing))
	case pod.Labels[names.ComponentLabel] == string(names.Staging):
		c.startBuild(pod, variables)
	case isTools(pod):
		setRunning(pod, true)
		c.reconcileAfter(toolsIdleTime)
	case pod.Labels[names.DevLabel] != "",
		pod.Spec.RestartPolicy == corev1.RestartPolicyNever && slices.Contains(container.Command, HangingCommand):
		setRunning(pod, true)
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever && c.refusesAny(pod.Namespace, variables):
		c.print(pod, "connection refused")
		setExited(pod, 1)
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		c.print(pod, strings.Join(container.Command, " "))
		setExited(pod, exitCodeOf(container.Command))
	case variables[CrashVariable] != "":
		c.print(pod, "crashing, as told")
		setCrashing(pod, corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1})
	case !limit.IsZero() && limit.Cmp(leastMemory) < 0:
		setCrashing(pod, corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137})
	default:
		c.print(pod, "listening")
		setRunning(pod, variables[HangVariable] == "")
		if variables[CrashLaterVariable] != "" {
			c.reconcileAfter(lateCrashTime - podStartTime)
		}
	}
	c.store(pod)
	if pod.Status.Phase != corev1.PodPending {
		c.started[pod.UID] = variables
		c.setUpServer(pod, variables)
	}
}

// refusesAny takes a command to connect to every Service that one of its variables names.
func (c *Cluster) refusesAny(namespace string, variables map[string]string) bool {
	for _, value := range variables {
		if c.refuses(namespace, value) {
			return true
		}
	}
	return false
}

func exitCodeOf(command []string) int32 {
	if len(command) > 0 && command[len(command)-1] == FailingCommand {
		return 1
	}
	return 0
}

// environment returns the variables of a pod's containers, and the name of a Secret that the pod needs and lacks.
func (c *Cluster) environment(pod *corev1.Pod) (variables map[string]string, missing string) {
	read := func(name string) map[string][]byte {
		secret, found := find[*corev1.Secret](c, pod.Namespace, name)
		if !found {
			missing = name
			return nil
		}
		return secret.Data
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			read(volume.Secret.SecretName)
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			read(source.Secret.Name)
		}
	}
	variables = map[string]string{}
	for _, container := range pod.Spec.Containers {
		for _, source := range container.EnvFrom {
			if _, found := find[*corev1.Secret](c, pod.Namespace, source.SecretRef.Name); !found &&
				ptr.Deref(source.SecretRef.Optional, false) {
				continue
			}
			for name, value := range read(source.SecretRef.Name) {
				variables[name] = string(value)
			}
		}
		for _, variable := range container.Env {
			variables[variable.Name] = variable.Value
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				variables[variable.Name] = string(read(from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
			}
		}
	}
	return variables, missing
}

// CanPull reports whether a node could pull an image now.
func (c *Cluster) CanPull(image string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.canPull(image)
}

// canPull takes any image of Docker Hub's to exist.
func (c *Cluster) canPull(image string) bool {
	host, path, _ := strings.Cut(image, "/")
	if present, wasBuilt := c.built[path]; wasBuilt {
		return present
	}
	return host == "docker.io" || c.Registry.Has(image)
}

func setStatuses(pod *corev1.Pod, phase corev1.PodPhase, status corev1.ContainerStatus) {
	pod.Status = corev1.PodStatus{Phase: phase}
	for _, container := range pod.Spec.Containers {
		status.Name, status.Image = container.Name, container.Image
		if phase != corev1.PodPending {
			status.ContainerID = string(pod.UID) + "/" + container.Name
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	if status.Ready {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
}

func setWaiting(pod *corev1.Pod, reason, message string) {
	waiting := &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	setStatuses(pod, corev1.PodPending, corev1.ContainerStatus{State: corev1.ContainerState{Waiting: waiting}})
}

func setRunning(pod *corev1.Pod, ready bool) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	setStatuses(pod, corev1.PodRunning, corev1.ContainerStatus{State: running, Ready: ready})
}

func setCrashing(pod *corev1.Pod, end corev1.ContainerStateTerminated) {
	setStatuses(pod, corev1.PodRunning, corev1.ContainerStatus{
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &end}, RestartCount: 2,
	})
}

func setExited(pod *corev1.Pod, code int32) {
	phase := corev1.PodSucceeded
	if code != 0 {
		phase = corev1.PodFailed
	}
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	setStatuses(pod, phase, corev1.ContainerStatus{State: ended})
}

// MakeUnready has a pod fail its health check from now on, after one restart.
func (c *Cluster) MakeUnready(pod *corev1.Pod) {
	pod = clone(pod)
	setStatuses(pod, corev1.PodRunning, corev1.ContainerStatus{
		State:                corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}},
		RestartCount:         1,
	})
	c.Put(pod)
}

// An Instance is a pod that takes traffic.
type Instance struct {
	Image string
	// Variables are those that it was started with.
	Variables map[string]string
	Canary    bool
}

func (i Instance) String() string { return fmt.Sprintf("{%s %v}", i.Image, i.Variables) }

// Serving returns the instances behind a Service.
func (c *Cluster) Serving(namespace, service string) []Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	slice, found := find[*discoveryv1.EndpointSlice](c, namespace, service)
	if !found {
		return nil
	}
	var instances []Instance
	for _, endpoint := range slice.Endpoints {
		pod, _ := find[*corev1.Pod](c, namespace, endpoint.TargetRef.Name)
		instances = append(instances, Instance{
			Image: pod.Spec.Containers[0].Image, Variables: c.started[pod.UID],
			Canary: pod.Labels["app.kubernetes.io/component"] == "canary",
		})
	}
	return instances
}
