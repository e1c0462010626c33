package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// Facts are what is known of one app.
type Facts struct {
	Meta     Meta
	Values   appspec.Values
	Revision int
	// Failure is why the latest revision failed, if it did.
	Failure string
	// Staging is the latest build's status.
	Staging string
	// Web is nil unless the app's chart makes a Deployment by our name.
	Web  *appsv1.Deployment
	Pods []*corev1.Pod
	Now  time.Time
}

// Describe says how an app is doing.
func Describe(f Facts) App {
	record, running := f.Values.Record, f.Values.Running
	spec := record.Spec
	a := App{
		Meta: f.Meta, Origin: describeOrigin(spec.Origin), Staging: Staging(spec.Staging), StagingStatus: f.Staging,
		StageID: record.Image.StageID, ImageURL: record.Image.Reference,
		URLs: List(running.Workload.URLs), InternalURL: f.Values.InternalURL(),
		Release: names.AppRelease(f.Meta.Name), Revision: f.Revision, Ignored: record.Ignored,
		IdleProcesses: spec.IdleProcesses(),
		Configuration: Configuration{
			Instances: spec.Instances, Configurations: List(spec.Configurations), Environment: mask.All(spec.Environment),
			Services: List(spec.Services), AppChart: cmp.Or(spec.Chart, record.Chart.Name),
			Settings: spec.Settings, Probation: spec.Probation, Runtime: describeRuntime(spec),
			Routes: List(ptr.Deref(spec.Routes, appspec.Without([]string{record.DefaultRoute}, ""))),
		},
	}
	a.Staging.Builder = cmp.Or(spec.Staging.Builder, record.Image.Builder.Name)
	if running.Deployed() {
		a.Deployment = describeDeployment(f)
	}
	a.State, a.StatusMessage = judge(f, a.Deployment)
	a.Status = map[State]string{
		NotDeployed: "created", Building: "staging", Starting: "running",
		Running: "running", Stopped: "running", Failed: "error",
	}[a.State]
	return a
}

func describeOrigin(origin appspec.Origin) Origin {
	switch {
	case origin.Path != "":
		return Origin{1, origin}
	case origin.Git.URL != "":
		return Origin{2, origin}
	case origin.Container != "":
		return Origin{3, origin}
	default:
		return Origin{0, origin}
	}
}

// ProcessOf returns which of an app's processes a pod belongs to. Others' charts have only the one.
func ProcessOf(pod *corev1.Pod) string { return cmp.Or(pod.Labels[names.ProcessLabel], appspec.Web) }

// describeDeployment leaves out pods that are on their way out.
func describeDeployment(f Facts) *Deployment {
	contract := f.Values.Epinio
	d := &Deployment{
		Name: names.Workload(f.Meta.Name), Active: true,
		DesiredReplicas: contract.ReplicaCount, Replicas: map[string]Replica{},
		Username: contract.Username, StageID: contract.StageID, Routes: f.Values.RouteNames(),
	}
	if f.Web != nil {
		d.CreatedAt = f.Web.CreationTimestamp.UTC()
		d.DesiredReplicas = ptr.Deref(f.Web.Spec.Replicas, 1)
	}
	for _, pod := range f.Pods {
		if pod.DeletionTimestamp != nil || podstatus.Finished(pod) {
			continue
		}
		replica := describeReplica(pod)
		d.Replicas[pod.Name] = replica
		if replica.Ready && replica.Process == appspec.Web {
			d.ReadyReplicas++
		}
	}
	d.Status = fmt.Sprintf("%d/%d", d.ReadyReplicas, d.DesiredReplicas)
	return d
}

const crashing = "crashing"

func describeReplica(pod *corev1.Pod) Replica {
	r := Replica{
		Name: pod.Name, Process: ProcessOf(pod), CreatedAt: pod.CreationTimestamp.UTC(), Ready: podstatus.Ready(pod),
	}
	for _, status := range pod.Status.ContainerStatuses {
		r.Restarts += status.RestartCount
		switch death := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); {
		case status.Ready:
		case death != nil:
			r.Reason = fmt.Sprintf("%s: %s, exit code %d", crashing, death.Reason, death.ExitCode)
		case status.State.Waiting != nil:
			r.Reason = status.State.Waiting.Reason
		}
	}
	return r
}

func judge(f Facts, d *Deployment) (State, string) {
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
	var notes []string
	state := Running
	crashes := slices.ContainsFunc(f.Pods, func(pod *corev1.Pod) bool {
		return strings.HasPrefix(d.Replicas[pod.Name].Reason, crashing)
	})
	switch short := d.ReadyReplicas < d.DesiredReplicas; {
	case d.DesiredReplicas == 0 && len(d.Replicas) == 0:
		state, notes = Stopped, []string{"deployed, scaled to zero"}
	case f.Failure != "" && (short || crashes):
		state, notes = Failed, []string{"deployment failed: " + f.Failure}
	case crashes && short && d.ReadyReplicas == 0:
		state, notes = Failed, []string{"its instances are crashing"}
	case crashes:
		notes = []string{"an instance is crashing"}
	case short:
		state = Starting
	}
	switch f.Staging {
	case "active":
		notes = append(notes, "a build is running")
	case "failed":
		notes = append(notes, "the last build failed")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Replicas)) {
		run := d.Replicas[name]
		interval := f.Values.Record.Spec.Runtime.Tasks[run.Process].Interval(run.CreatedAt)
		if interval > 0 && f.Now.Sub(run.CreatedAt) > interval {
			notes = append(notes, "a run of the task "+run.Process+" holds up the next; a restart ends it")
		}
	}
	if f.Values.Record.Waiting {
		notes = append(notes, "saved changes await a restart")
	}
	return state, strings.Join(notes, "; ")
}
