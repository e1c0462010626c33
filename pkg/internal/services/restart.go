package services

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// Restart replaces an instance's servers, one after another, and changes nothing else.
func (m Manager) Restart(ctx context.Context, name string) ([]step.Step, error) {
	r, survey, err := m.survey(ctx, name)
	if err != nil {
		return nil, err
	}
	outcome, err := release.Run(ctx, r, survey.History, release.Change[restart]{
		User: survey.User, Action: "service restart", DryRun: m.DryRun,
		Doing: "Restarting " + name, Done: "Restarted " + name,
		Plan: func(ctx context.Context, state release.State) (restart, error) {
			i, err := newInstance(r, state.History)
			if err != nil {
				return restart{}, err
			}
			if !i.history.Exists() {
				return restart{}, r.NotFound()
			}
			err = i.refuseWhileRotating(ctx)
			if err == nil && len(state.Repair) == 0 { // a repair may bring them back
				_, _, err = i.servers(ctx)
			}
			return restart{name}, err
		},
	})
	return outcome.Steps, err
}

// A restart is the plan of one.
type restart struct{ name string }

// Steps implements release.Plan.
func (r restart) Steps() []step.Step { return []step.Step{step.RestartServer.On(r.name)} }

// CleanUp implements release.Plan.
func (r restart) CleanUp(context.Context, *release.Writer) {}

// Do implements release.Plan. It deletes pods, which works for an operator's too, and leaves no mark on the release.
func (r restart) Do(ctx context.Context, w *release.Writer, _ step.Step) error {
	i, err := newInstance(w.Release, w.History)
	if err != nil {
		return err
	}
	if err := awaitRestores(ctx, w); err != nil {
		return err
	}
	selector, pods, err := i.servers(ctx)
	if err != nil {
		return err
	}
	// Those that serve nobody go first, and the first by name, which often is the primary, goes last.
	slices.Reverse(pods)
	var unready, ready []corev1.Pod
	for _, pod := range pods {
		if podstatus.Ready(&pod) {
			ready = append(ready, pod)
		} else {
			unready = append(unready, pod)
		}
	}
	for _, group := range append([][]corev1.Pod{unready}, slices.Collect(slices.Chunk(ready, 1))...) {
		if err := i.replace(ctx, selector, group, len(pods)); err != nil {
			return err
		}
	}
	return i.awaitRouting(ctx)
}

// replace deletes some pods, and waits until as many are ready as there were in all.
func (i instance) replace(ctx context.Context, selector metav1.ListOptions, old []corev1.Pod, count int) error {
	if len(old) == 0 {
		return nil
	}
	client := i.cluster().CoreV1().Pods(i.cluster().Namespace)
	for _, pod := range old {
		err := client.Delete(ctx, pod.Name, kube.Only(&pod))
		if kube.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	pods := kube.Observe[*corev1.Pod](observer, client, selector)
	isOld := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(old, func(o corev1.Pod) bool { return o.UID == pod.UID })
	}
	if err := observer.Until(func() (bool, error) { return !slices.ContainsFunc(pods(), isOld), nil }); err != nil {
		return err
	}
	if err := i.release.Await(ctx, i.history.Head()); err != nil { // which tells why a server does not start
		return err
	}
	return observer.Until(func() (bool, error) {
		return len(slices.DeleteFunc(pods(), func(pod *corev1.Pod) bool { return !podstatus.Ready(pod) })) >= count, nil
	})
}
