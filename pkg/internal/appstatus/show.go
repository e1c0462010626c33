// Package appstatus says how apps are doing: list, show, variables, history and inventory. It only reads.
package appstatus

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A Reader describes the apps of one namespace, or with the empty namespace those of the cluster.
type Reader struct {
	Cluster *kube.Cluster
	Report  progress.Reporter
}

// Get describes one app as List does.
func (r Reader) Get(ctx context.Context, name string) (view.App, error) {
	stored, err := appstore.Release(r.Cluster, name, r.Report)
	if err != nil {
		return view.App{}, err
	}
	ofThisApp := func(c names.Component) metav1.ListOptions { return c.Of(name) }
	found, err := r.describe(ctx, ofThisApp, func() ([]helm.Revision, error) {
		history, err := stored.Load(ctx)
		if err != nil {
			return nil, err
		}
		return []helm.Revision{history.Head()}, nil
	})
	if err != nil {
		return view.App{}, err
	}
	if len(found) == 0 {
		return view.App{}, stored.NotFound()
	}
	return found[0], nil
}

// Show adds usage and recent warnings, as far as the cluster has them and the user may see them.
func (r Reader) Show(ctx context.Context, name string) (view.App, error) {
	a, err := r.Get(ctx, name)
	if err == nil && a.Deployment != nil {
		r.addUsage(ctx, name, a.Deployment.Replicas)
		a.Warnings = r.warnings(ctx, a.Deployment)
	}
	return a, err
}

func (r Reader) addUsage(ctx context.Context, name string, replicas map[string]view.Replica) {
	var metrics struct {
		Items []struct {
			Metadata   struct{ Name string }
			Containers []struct{ Usage corev1.ResourceList }
		}
	}
	raw, err := r.Cluster.Discovery().RESTClient().Get().
		AbsPath("/apis/metrics.k8s.io/v1beta1/namespaces", r.Cluster.Namespace, "pods").
		Param("labelSelector", names.Application.Of(name).LabelSelector).Timeout(3 * time.Second).DoRaw(ctx)
	if err != nil || json.Unmarshal(raw, &metrics) != nil {
		return
	}
	for _, pod := range metrics.Items {
		replica, ok := replicas[pod.Metadata.Name]
		if !ok {
			continue
		}
		for _, container := range pod.Containers {
			replica.MetricsOK = true
			replica.MemoryBytes += container.Usage.Memory().Value()
			replica.MilliCPUs += container.Usage.Cpu().MilliValue()
		}
		replicas[pod.Metadata.Name] = replica
	}
}

func (r Reader) warnings(ctx context.Context, d *view.Deployment) []view.Warning {
	events, err := r.Cluster.CoreV1().Events(r.Cluster.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "type=Warning",
	})
	if err != nil {
		return nil
	}
	var warnings []view.Warning
	for _, event := range events.Items {
		about := event.InvolvedObject
		replica, ours := d.Replicas[about.Name]
		if about.Kind == "ReplicaSet" { // named after its Deployment, with a hash
			about.Name = about.Name[:max(strings.LastIndexByte(about.Name, '-'), 0)]
		}
		// Every pod fails a probe or two before it listens.
		if harmless := replica.Ready && event.Reason == "Unhealthy"; (ours || about.Name == d.Name) && !harmless {
			when := cmp.Or(event.LastTimestamp.Time, event.EventTime.Time).UTC()
			warnings = append(warnings, view.Warning{
				Time: when, Object: event.InvolvedObject.Name, Reason: event.Reason, Message: event.Message,
			})
		}
	}
	slices.SortStableFunc(warnings, func(a, b view.Warning) int { return a.Time.Compare(b.Time) })
	return warnings[max(0, len(warnings)-5):]
}
