package appstatus

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Events lists what the cluster still remembers about an app, oldest first. That is usually the last hour.
func (r Reader) Events(ctx context.Context, name string) ([]view.Event, error) {
	a, err := r.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return r.eventsOf(ctx, a)
}

func (r Reader) eventsOf(ctx context.Context, a view.App) ([]view.Event, error) {
	all, err := r.Cluster.CoreV1().Events(r.Cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	isOurs := r.matcher(ctx, a)
	events := []view.Event{}
	for _, event := range all.Items {
		if about := event.InvolvedObject; isOurs(about) {
			events = append(events, view.Event{Type: event.Type, Count: max(event.Count, 1), Warning: view.Warning{
				Time:   cmp.Or(event.LastTimestamp.Time, event.EventTime.Time).UTC(),
				Object: about.Name, Reason: event.Reason, Message: event.Message,
			}})
		}
	}
	slices.SortStableFunc(events, func(a, b view.Event) int { return a.Time.Compare(b.Time) })
	return events, nil
}

// generated matches what Kubernetes adds to a workload's name for its ReplicaSets, Jobs and pods. It has no vowels,
// which sets it apart from most other apps' names.
const generated = `(-[bcdfghjklmnpqrstvwxz0-9]{5,10}){0,2}`

// matcher tells an app's objects by name, since an event outlives its object, and has no labels.
func (r Reader) matcher(ctx context.Context, a view.App) func(corev1.ObjectReference) bool {
	own := []string{regexp.QuoteMeta(names.Workload(a.Meta.Name))}
	app, _ := appstore.Load(ctx, r.Cluster, a.Meta.Name) // not every user may
	objects, _ := app.History.Head().Objects()
	for _, object := range objects {
		own = append(own, regexp.QuoteMeta(object.GetName()))
	}
	pattern := regexp.MustCompile("^(" + strings.Join(own, "|") + ")" + generated + "$")
	return func(about corev1.ObjectReference) bool {
		return pattern.MatchString(about.Name) || a.Deployment != nil && a.Deployment.Replicas[about.Name].Name != ""
	}
}

func recentWarnings(events []view.Event, d *view.Deployment) []view.Warning {
	var warnings []view.Warning
	for _, event := range events {
		// Every pod fails a probe or two before it listens, and when it ends.
		replica, runs := d.Replicas[event.Object]
		harmless := event.Reason == "Unhealthy" && (replica.Ready || !runs) && !strings.HasPrefix(event.Message, "Liveness")
		if event.Type == corev1.EventTypeWarning && !harmless {
			warnings = append(warnings, event.Warning)
		}
	}
	return warnings[max(0, len(warnings)-5):]
}

// explainExits finds those that the kubelet has caused. The pod's status shows them as any other.
func explainExits(events []view.Event, replicas map[string]view.Replica) {
	for _, event := range events {
		replica, runs := replicas[event.Object]
		whileItRan := event.Time.After(replica.LastExit.StartedAt) && !event.Time.After(replica.LastExit.Time)
		if runs && whileItRan && event.Reason == "Killing" && strings.Contains(event.Message, "liveness probe") {
			replica.LastExit.Reason = "failed its liveness check"
			replicas[event.Object] = replica
		}
	}
}
