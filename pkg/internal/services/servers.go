package services

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// selectors returns those by which an instance's servers may be found: that of the Service to connect to, which leads
// to the primary, and the release's label, which all have if the chart keeps to the custom.
func (i instance) selectors(ctx context.Context) ([]metav1.ListOptions, error) {
	endpoints, err := i.endpoints(ctx)
	sets := []labels.Set{{names.InstanceLabel: i.releaseName()}}
	if len(endpoints) > 0 && len(endpoints[0].Spec.Selector) > 0 {
		sets = slices.Insert(sets, 0, endpoints[0].Spec.Selector)
	}
	var all []metav1.ListOptions
	for _, set := range sets {
		all = append(all, metav1.ListOptions{LabelSelector: set.String() + ",!" + batchv1.JobNameLabel})
	}
	return all, err
}

// firstMatch returns the first selector that finds pods, and those.
func (i instance) firstMatch(
	ctx context.Context, selectors []metav1.ListOptions,
) (metav1.ListOptions, []corev1.Pod, error) {
	for _, selector := range selectors {
		pods, err := i.cluster().CoreV1().Pods(i.cluster().Namespace).List(ctx, selector)
		if err != nil {
			return selector, nil, err
		}
		if len(pods.Items) > 0 {
			return selector, pods.Items, nil
		}
	}
	return metav1.ListOptions{}, nil, i.noServer()
}

func (i instance) noServer() error {
	return fault.NotFound.Errorf("%s has no server that runs in this cluster", i.name).
		Advise("See how it is doing: kubectl epinio service show %s", i.name)
}

// server returns the pod that clients reach. It need not be ready: its probe may be waiting for a new password.
func (i instance) server(ctx context.Context) (*corev1.Pod, error) {
	selectors, err := i.selectors(ctx)
	if err != nil {
		return nil, err
	}
	_, pods, err := i.firstMatch(ctx, selectors)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning
	})
	if len(pods) == 0 {
		return nil, i.noServer()
	}
	return &pods[max(0, slices.IndexFunc(pods, func(pod corev1.Pod) bool { return podstatus.Ready(&pod) }))], nil
}

// servers returns all, and what selects them.
func (i instance) servers(ctx context.Context) (metav1.ListOptions, []corev1.Pod, error) {
	selectors, err := i.selectors(ctx)
	if err != nil {
		return metav1.ListOptions{}, nil, err
	}
	slices.Reverse(selectors)
	return i.firstMatch(ctx, selectors)
}

// Servers returns what selects the pods of an instance.
func (m Manager) Servers(ctx context.Context, name string) (metav1.ListOptions, error) {
	i, err := m.load(ctx, name)
	if err != nil {
		return metav1.ListOptions{}, err
	}
	selector, _, err := i.servers(ctx)
	return selector, err
}
