package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// The reasons for which an instance that has run is not ready.
const (
	crashing     = "crashing"
	failingCheck = "failing its health check"
)

func describeReplica(pod *corev1.Pod) Replica {
	resources := podstatus.MainContainer(pod).Resources
	r := Replica{
		Name: pod.Name, Process: ProcessOf(pod), CreatedAt: pod.CreationTimestamp.UTC(), Ready: podstatus.Ready(pod),
		MemoryLimitBytes: resources.Limits.Memory().Value(), MilliCPUsLimit: resources.Limits.Cpu().MilliValue(),
		MilliCPUsRequest: resources.Requests.Cpu().MilliValue(), Node: pod.Spec.NodeName,
	}
	if !r.Ready && wasReady(pod) {
		r.Reason = failingCheck
	}
	for _, status := range pod.Status.ContainerStatuses {
		r.Restarts += status.RestartCount
		death := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if death != nil && death.FinishedAt.After(r.LastExit.Time) {
			r.LastExit = describeExit(death)
		}
		switch {
		case status.Ready:
		case death != nil:
			r.Reason = fmt.Sprintf("%s: %s, exit code %d", crashing, death.Reason, death.ExitCode)
		case status.State.Waiting != nil:
			r.Reason = status.State.Waiting.Reason
		}
	}
	return r
}

// wasReady goes by when a pod's readiness last changed. For one that has never been ready, that is when it began.
func wasReady(pod *corev1.Pod) bool {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	began := pod.Status.StartTime
	return i >= 0 && began != nil && pod.Status.Conditions[i].LastTransitionTime.Sub(began.Time) > 2*time.Second
}

func describeExit(end *corev1.ContainerStateTerminated) Exit {
	exit := Exit{StartedAt: end.StartedAt.UTC(), Time: end.FinishedAt.UTC(), Code: end.ExitCode, Reason: "crashed"}
	switch {
	case end.Reason == "OOMKilled":
		exit.Reason = "out of memory"
	case podstatus.FailedToStart(end):
		exit.Reason = "could not start"
	case end.ExitCode == 0:
		exit.Reason = "ended"
	}
	return exit
}

// isCrashing also holds between two crashes, when a worker counts as ready.
func (r Replica) isCrashing(now time.Time) bool {
	return strings.HasPrefix(r.Reason, crashing) || r.Restarts > 1 && now.Sub(r.LastExit.Time) < time.Minute
}

func judge(f Facts, a App) (State, string) {
	d := a.Deployment
	if d == nil {
		switch f.Staging {
		case "active":
			return Building, "not deployed, a build is running"
		case "failed":
			return Failed, "not deployed, the build failed"
		default:
			return NotDeployed, ""
		}
	}
	state, notes := judgeInstances(f, d)
	switch f.Staging {
	case "active":
		notes = append(notes, "a build is running")
	case "failed":
		notes = append(notes, "the last build failed")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Replicas)) {
		run := d.Replicas[name]
		interval := f.Values.Record.Stable().Spec.Runtime.Tasks[run.Process].Interval(run.CreatedAt)
		if interval > 0 && f.Now.Sub(run.CreatedAt) > interval {
			notes = append(notes, "a run of the task "+run.Process+" holds up the next; a restart ends it")
		}
	}
	if a.Canary != nil {
		notes = append(notes, fmt.Sprintf("a canary gets %d%%", a.Canary.Share))
	}
	if f.Values.Record.Waiting {
		notes = append(notes, "saved changes await a restart")
	}
	return state, strings.Join(notes, "; ")
}

func judgeInstances(f Facts, d *Deployment) (State, []string) {
	var troubles []string
	webCrashes := false
	for _, name := range slices.Sorted(maps.Keys(d.Replicas)) {
		r := d.Replicas[name]
		switch _, isRun := f.Values.Record.Stable().Spec.Runtime.Tasks[r.Process]; {
		case isRun:
		case r.isCrashing(f.Now):
			troubles = append(troubles, "an instance of "+r.Process+" is crashing")
			webCrashes = webCrashes || r.Process == appspec.Web
		case r.Reason == failingCheck:
			troubles = append(troubles, "an instance of "+r.Process+" is "+failingCheck)
		}
	}
	switch short := d.ReadyReplicas < d.DesiredReplicas; {
	case d.DesiredReplicas == 0 && len(d.Replicas) == 0:
		return Stopped, []string{"deployed, scaled to zero"}
	case f.Failure != "" && (short || len(troubles) > 0):
		return Failed, []string{"deployment failed: " + f.Failure}
	case webCrashes && short && d.ReadyReplicas == 0:
		return Failed, []string{"its instances are crashing"}
	case len(troubles) > 0:
		return Unhealthy, appspec.Set(troubles)
	case short:
		return Starting, nil
	default:
		return Running, nil
	}
}
