package apps

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Get describes one app as List does.
func (m Manager) Get(ctx context.Context, name string) (view.App, error) {
	s, err := m.subject(name)
	if err != nil {
		return view.App{}, err
	}
	found, err := m.describe(ctx, func(c names.Component) metav1.ListOptions { return c.Of(name) }, func() ([]helm.Revision, error) {
		if err := s.Load(ctx); err != nil {
			return nil, err
		}
		return []helm.Revision{s.Head()}, nil
	})
	if err != nil {
		return view.App{}, err
	}
	if len(found) == 0 {
		return view.App{}, s.NotFound()
	}
	return found[0], nil
}

// Show adds usage and recent warnings, as far as the cluster has them and the user may see them.
func (m Manager) Show(ctx context.Context, name string) (view.App, error) {
	a, err := m.Get(ctx, name)
	if err == nil && a.Deployment != nil {
		m.addUsage(ctx, name, a.Deployment.Replicas)
		a.Warnings = m.warnings(ctx, a.Deployment)
	}
	return a, err
}

func (m Manager) addUsage(ctx context.Context, name string, replicas map[string]view.Replica) {
	var metrics struct {
		Items []struct {
			Metadata   struct{ Name string }
			Containers []struct{ Usage corev1.ResourceList }
		}
	}
	raw, err := m.Cluster.Discovery().RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1/namespaces", m.Cluster.Namespace, "pods").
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

func (m Manager) warnings(ctx context.Context, d *view.Deployment) []view.Warning {
	events, err := m.Cluster.CoreV1().Events(m.Cluster.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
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
			warnings = append(warnings, view.Warning{Time: when, Object: event.InvolvedObject.Name, Reason: event.Reason, Message: event.Message})
		}
	}
	slices.SortStableFunc(warnings, func(a, b view.Warning) int { return a.Time.Compare(b.Time) })
	return warnings[max(0, len(warnings)-5):]
}

// Variables lists an app's environment, with what its bindings add. Nothing is masked.
func (m Manager) Variables(ctx context.Context, name string) ([]view.Variable, error) {
	s, err := m.load(ctx, name)
	if err != nil {
		return nil, err
	}
	spec := s.record().Spec
	variables := []view.Variable{}
	for _, key := range slices.Sorted(maps.Keys(spec.Environment)) {
		source := "command"
		if slices.Contains(spec.ManifestKeys, key) {
			source = "manifest"
		}
		variables = append(variables, view.Variable{Name: key, Value: spec.Environment[key], Source: source})
	}
	bindings, _, err := m.bindings(ctx, spec)
	if err != nil {
		m.Report.Warnf("%v", err)
	}
	bound := appspec.BoundVariables(bindings, spec.Environment)
	for _, key := range slices.Sorted(maps.Keys(bound)) {
		from := bound[key]
		binding := bindings[slices.IndexFunc(bindings, func(b appspec.Binding) bool { return b.Name == from.Binding })]
		variables = append(variables, view.Variable{Name: key, Value: binding.Details[from.Key].Value, Source: "binding " + from.Binding})
	}
	return variables, nil
}

// Manifest describes an app as a file to be saved in folder.
func (m Manager) Manifest(ctx context.Context, name, folder string) (manifest.Manifest, error) {
	s, err := m.survey(ctx, name, nil)
	if err != nil {
		return manifest.Manifest{}, err
	}
	if !s.Exists() {
		return manifest.Manifest{}, s.NotFound()
	}
	return manifest.Describe(s.record(), s.place(), folder), nil
}
