// Package readiness waits for what was applied to run. It stops at the first evidence that it never will,
// and otherwise says what it is waiting for.
package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A Wait describes one rollout.
type Wait struct {
	// What is rolled out, for messages.
	What    string
	Objects []*unstructured.Unstructured
	// Secrets must come to exist. An operator may write them long after its resources were applied.
	Secrets []string
	// Restarts is how often a container may die before that counts as a failure.
	Restarts int32
	// JustApplied means that whatever has gone wrong so far did so before the change, and does not count against it.
	JustApplied bool
}

// Await returns when every object is ready, and its Services lead to its new pods alone.
func Await(ctx context.Context, cluster *kube.Cluster, wait Wait, report progress.Reporter) error {
	w, err := Watch(ctx, cluster, wait)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Await(ctx, report)
}

// Await is the package's Await, for a caller that goes on watching.
func (w *Watcher) Await(ctx context.Context, report progress.Reporter) error {
	hints := NewHinter(report, w.explain)
	return hints.ExplainTimeout(ctx, w.observer.Until(func() (bool, error) {
		hints.Tick(ctx)
		return w.judge(ctx)
	}), w.What)
}

// Hold watches what has become ready until over ends, and returns the first crash among the given workloads.
func (w *Watcher) Hold(ctx, over context.Context, workloads []*unstructured.Unstructured) error {
	defer context.AfterFunc(over, w.observer.Wake)()
	ready := time.Now()
	return w.observer.Until(func() (bool, error) {
		when := fmt.Sprintf("%v after it became ready", max(time.Since(ready).Round(time.Second), time.Second))
		for _, s := range w.among(workloads) {
			for _, pod := range s.look().pods {
				if died := w.past.newDeath(pod, w.Restarts, true); died != nil {
					return false, died.explain(ctx, w.cluster, when)
				}
			}
		}
		return over.Err() != nil, nil
	})
}

func (w *Watcher) among(objects []*unstructured.Unstructured) []*workload {
	return slices.DeleteFunc(slices.Clone(w.workloads), func(s *workload) bool {
		return kubeobj.Find(objects, s.rendered) == nil
	})
}

// Close ends the watches.
func (w *Watcher) Close() { w.observer.Close() }

// Pods returns those of the present templates, as they were last seen.
func (w *Watcher) Pods() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, s := range w.workloads {
		pods = append(pods, s.look().pods...)
	}
	return pods
}

// Deciding returns those of the workloads that tell whether a version has served: the ones behind a Service,
// or all if there is none.
func (w *Watcher) Deciding(workloads []*unstructured.Unstructured) []*unstructured.Unstructured {
	found := w.among(workloads)
	if slices.ContainsFunc(found, w.takesRequests) {
		found = slices.DeleteFunc(found, func(s *workload) bool { return !w.takesRequests(s) })
	}
	var deciding []*unstructured.Unstructured
	for _, s := range found {
		deciding = append(deciding, s.rendered)
	}
	return deciding
}

// Served says whether the given workloads have ever taken traffic with their present templates.
func (w *Watcher) Served(workloads []*unstructured.Unstructured) revisions.Evidence {
	evidence := revisions.HasServed
	for _, s := range w.among(workloads) {
		evidence = min(evidence, s.served())
	}
	return evidence
}

func (w *Watcher) takesRequests(s *workload) bool {
	for text := range w.endpoints {
		if selector, _ := labels.Parse(text); selector.Matches(s.podLabels) {
			return true
		}
	}
	return false
}

// Listed returns once the Watcher has seen every object.
func (w *Watcher) Listed() error {
	return w.observer.Until(func() (bool, error) { return true, nil })
}

// Check looks once. It returns what is not ready, or nothing if all is.
func Check(ctx context.Context, cluster *kube.Cluster, wait Wait) (string, error) {
	w, err := newWatcher(kube.NewSnapshot(ctx), cluster, wait)
	if err != nil {
		return "", err
	}
	defer w.Close()
	err = w.observer.Until(func() (bool, error) {
		_, err := w.judge(ctx)
		return true, err
	})
	if fault.Is(err, fault.RolloutFailed) {
		return err.Error(), nil
	}
	return w.pending, err
}

// A Watcher follows the objects of one rollout.
type Watcher struct {
	Wait
	cluster  *kube.Cluster
	observer *kube.Observer
	quota    QuotaWait
	volumes  VolumeWait
	// past is nil until the first look.
	past *past

	workloads []*workload
	secrets   []func() []*corev1.Secret
	endpoints map[string]func() []*discoveryv1.EndpointSlice
	events    func() []*corev1.Event

	pending string        // what the last look found not to be ready
	pods    []*corev1.Pod // the new ones, at that time
}

// Watch returns a Watcher that must be closed.
func Watch(ctx context.Context, cluster *kube.Cluster, wait Wait) (*Watcher, error) {
	return newWatcher(kube.NewObserver(ctx), cluster, wait)
}

func newWatcher(observer *kube.Observer, cluster *kube.Cluster, wait Wait) (*Watcher, error) {
	w := &Watcher{
		Wait: wait, cluster: cluster, observer: observer,
		endpoints: map[string]func() []*discoveryv1.EndpointSlice{},
	}
	w.events = kube.Observe[*corev1.Event](w.observer, cluster.CoreV1().Events(cluster.Namespace), warningEvents())
	for _, name := range wait.Secrets {
		w.secrets = append(w.secrets,
			kube.Observe[*corev1.Secret](w.observer, cluster.CoreV1().Secrets(cluster.Namespace), kube.Named(name)))
	}
	for _, object := range wait.Objects {
		if object.GetAPIVersion() == "v1" && object.GetKind() == "Service" {
			w.watchEndpoints(object)
		} else if needsWaiting(object) {
			s, err := newWorkload(w.observer, cluster, object)
			if err != nil {
				w.observer.Close()
				return nil, err
			}
			w.workloads = append(w.workloads, s)
		}
	}
	return w, nil
}

// watchEndpoints keys a Service's slices by its selector, which is all that judging them needs.
func (w *Watcher) watchEndpoints(service *unstructured.Unstructured) {
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	if len(selector) > 0 {
		w.endpoints[labels.Set(selector).String()] = kube.Observe[*discoveryv1.EndpointSlice](w.observer,
			w.cluster.DiscoveryV1().EndpointSlices(w.cluster.Namespace), slicesOf(service.GetName()))
	}
}

func (w *Watcher) judge(ctx context.Context) (bool, error) {
	if w.past == nil {
		w.past = w.recordPast()
	}
	var waiting []string
	var refusal *fault.Error
	w.pods = nil
	for _, s := range w.workloads {
		state := s.look()
		if state.failure != nil {
			return false, state.failure
		}
		w.pods = append(w.pods, state.pods...)
		if state.pending == "" {
			continue
		}
		waiting = append(waiting, state.pending)
		if err := w.evidence(ctx, state); err != nil {
			return false, err
		}
		refusal = cmp.Or(refusal, state.refusal, w.refusalOf(state))
	}
	if err := w.volumes.Failure(ctx, w.cluster, fault.RolloutFailed, w.pods...); err != nil {
		return false, err
	}
	if w.quota.IsFinal(ctx, w.cluster, refusal) {
		return false, refusal
	} else if refusal != nil {
		waiting = append(waiting, refusal.Evidence...)
	}
	for i, secret := range w.secrets {
		if len(secret()) == 0 {
			waiting = append(waiting, "the Secret "+w.Secrets[i]+" has not been written yet")
		}
	}
	if len(waiting) == 0 && !w.routed() {
		waiting = append(waiting, "the Service's endpoints are not up to date")
	}
	w.pending = strings.Join(waiting, "; ")
	return len(waiting) == 0, nil
}

func (w *Watcher) evidence(ctx context.Context, state state) error {
	for _, pod := range state.pods {
		evicted := podstatus.Finished(pod) // its controller replaces it
		if err := StartFailure(pod, fault.RolloutFailed, nil); err != nil && !evicted {
			return err
		}
		if died := w.past.newDeath(pod, w.Restarts, false); died != nil {
			return died.explain(ctx, w.cluster, "at start")
		}
	}
	return nil
}

// refusalOf is for controllers that tell of a refusal only in an event, which stays when the refusal has passed.
func (w *Watcher) refusalOf(state state) *fault.Error {
	events := slices.DeleteFunc(w.events(), func(event *corev1.Event) bool {
		overtaken := slices.ContainsFunc(state.pods, func(pod *corev1.Pod) bool {
			return event.LastTimestamp.Before(&pod.CreationTimestamp)
		})
		return overtaken || w.past.events[event.UID] == event.ResourceVersion
	})
	return FindRefusal(events, state.creators, fault.RolloutFailed)
}

// routed reports whether each Service sends traffic to all of the new pods that it selects, and to no old one.
func (w *Watcher) routed() bool {
	for text, found := range w.endpoints {
		selector, _ := labels.Parse(text)
		var wanted, serving []types.UID
		for _, pod := range w.pods {
			if podstatus.Ready(pod) && selector.Matches(labels.Set(pod.Labels)) {
				wanted = append(wanted, pod.UID)
			}
		}
		for _, slice := range found() {
			for _, endpoint := range slice.Endpoints {
				if endpoint.TargetRef != nil && takesTraffic(endpoint) {
					serving = append(serving, endpoint.TargetRef.UID)
				}
			}
		}
		ours := slices.ContainsFunc(w.workloads, func(s *workload) bool { return selector.Matches(s.podLabels) })
		slices.Sort(wanted)
		slices.Sort(serving)
		if ours && !slices.Equal(wanted, slices.Compact(serving)) {
			return false
		}
	}
	return true
}

// OfDeployment describes a Deployment that was not applied from a chart.
func OfDeployment(deployment *appsv1.Deployment) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(deployment)
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	return object, err
}
