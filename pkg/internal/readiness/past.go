package readiness

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The past is what had gone wrong before a wait began. It is told by counts and versions, since clocks differ.
type past struct {
	deaths map[containerID]int32
	events map[types.UID]string
}

type containerID struct {
	pod  types.UID
	name string
}

func (w *Watcher) recordPast() *past {
	p := &past{deaths: map[containerID]int32{}, events: map[types.UID]string{}}
	for _, s := range w.workloads {
		for _, pod := range s.allPods() {
			for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				if w.JustApplied || status.State.Running != nil { // otherwise, one that is down now is the present
					p.deaths[containerID{pod.UID, status.Name}] = countDeaths(status)
				}
			}
		}
	}
	if w.JustApplied {
		for _, event := range w.events() {
			p.events[event.UID] = event.ResourceVersion
		}
	}
	return p
}

func countDeaths(status corev1.ContainerStatus) int32 {
	down := status.State.Terminated != nil || status.State.Waiting != nil && status.LastTerminationState.Terminated != nil
	if down {
		return status.RestartCount + 1
	}
	return status.RestartCount
}

// newDeath returns the end of a container that has died more often than is tolerated, or nil.
// One that is ready again counts only with evenIfReady.
func (p *past) newDeath(pod *corev1.Pod, tolerated int32, evenIfReady bool) *death {
	if pod.Status.Reason != "" { // the node has ended it, and its controller replaces it
		return nil
	}
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		isInit := i < len(pod.Status.InitContainerStatuses)
		mayEnd := isInit || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		if end == nil || end.ExitCode == 0 && mayEnd || status.Ready && (!evenIfReady || isInit) {
			continue
		}
		if countDeaths(status)-p.deaths[containerID{pod.UID, status.Name}] > tolerated {
			return &death{pod: pod, container: status.Name, end: end, restarted: status.State.Terminated == nil}
		}
	}
	return nil
}
