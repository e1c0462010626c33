package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// instance picks a running pod: the one that is named, or one of the process that is named, or one of web.
func (m Manager) instance(ctx context.Context, name, wanted string) (*corev1.Pod, error) {
	if err := names.Check("app", name); err != nil {
		return nil, err
	}
	list, err := m.Cluster.CoreV1().Pods(m.Cluster.Namespace).List(ctx, names.Application.Of(name))
	if err != nil {
		return nil, err
	}
	var fitting []*corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && (pod.Name == wanted || view.Process(pod) == cmp.Or(wanted, appspec.Web)) {
			fitting = append(fitting, pod)
		}
	}
	if len(fitting) > 0 {
		return fitting[max(0, slices.IndexFunc(fitting, kube.Ready))], nil
	}
	if _, err := m.Get(ctx, name); err != nil {
		return nil, err
	}
	return nil, fault.NotFound.Errorf("%s has no running instance %s", name, cmp.Or(wanted, "of web")).Advise("See its instances: kubectl epinio app show %s", name)
}

// Exec runs a command in one of an app's instances, with the buildpacks' environment. No command means a shell.
func (m Manager) Exec(ctx context.Context, name, instance string, command []string, streams kube.Streams) error {
	s, err := m.load(ctx, name)
	if err != nil {
		return err
	}
	pod, err := m.instance(ctx, name, instance)
	if err != nil {
		return err
	}
	container := kube.Container{Pod: pod.Name, Name: kube.MainContainer(pod).Name}
	if len(command) == 0 {
		if command, err = m.findShell(ctx, name, container); err != nil {
			return err
		}
	}
	return m.Cluster.Exec(ctx, container, s.stored.Values.RunningImage().Launch(command), streams)
}

func (m Manager) findShell(ctx context.Context, name string, container kube.Container) ([]string, error) {
	for _, shell := range []string{"/bin/bash", "/bin/sh"} {
		err := m.Cluster.Exec(ctx, container, []string{shell, "-c", ":"}, kube.Streams{Stdout: io.Discard})
		if err == nil {
			return []string{shell}, nil
		}
		// Runtimes differ in how they report a program that is not there.
		if _, ran := errors.AsType[fault.Exit](err); !ran && !strings.Contains(err.Error(), "no such file") {
			return nil, err
		}
	}
	return nil, fault.Failed.Errorf("the image of %s has no shell", name).Advise("Name a program that it has: kubectl epinio app exec %s -- PROGRAM", name)
}

// Forward leads local ports to one of an app's instances. With no ports given, a free one leads to the app's own.
func (m Manager) Forward(ctx context.Context, name, instance string, forward kube.Forward) error {
	pod, err := m.instance(ctx, name, instance)
	if err != nil {
		return err
	}
	forward.Pod = pod.Name
	if ports := kube.MainContainer(pod).Ports; len(forward.Ports) == 0 && len(ports) > 0 {
		forward.Ports = []string{fmt.Sprint(":", ports[0].ContainerPort)}
	}
	return m.Cluster.Forward(ctx, forward)
}
