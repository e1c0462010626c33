package devpod

import (
	"context"
	"errors"
	"path"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

// A Pod is one that has started. Its process waits for an Order.
type Pod struct {
	*Link
	// Files are those that the app has.
	Files Mirror
	// Port is the one that holds requests.
	Port string
	App  kube.Container

	cluster *kube.Cluster
	job     *jobs.Job
	source  Mirror
}

// Start returns a pod that must be closed. The index is that of the source which the image was built from.
func Start(
	ctx context.Context, owner *Owner, app App, image Image, index source.Index, report progress.Reporter,
) (*Pod, error) {
	wanted, err := app.job(image)
	if err != nil {
		return nil, err
	}
	wanted.OwnerReferences = []metav1.OwnerReference{owner.Reference()}
	cluster := owner.cluster
	job, err := jobs.Start(ctx, cluster, jobs.Spec{Job: wanted, What: "dev", Failure: fault.Failed, Report: report})
	if err != nil {
		return nil, err
	}
	started, err := job.Await(ctx, job.Started)
	if err != nil {
		if started != nil && podstatus.Finished(started) {
			err = fault.Failed.Errorf("the pod of dev could not copy the app's files").
				Showing(cluster.LastLines(ctx, kube.Container{Pod: started.Name, Name: copyContainer}, false)...).
				Advise("If no shell was found: the image of the setting busyboxImage must be linked statically.")
		}
		job.Delete(ctx)
		return nil, err
	}
	p := &Pod{
		Files: Mirror{Index: index}, Port: strconv.Itoa(int(app.proxyPort(image))),
		App:     kube.Container{Pod: started.Name, Name: wanted.Spec.Template.Spec.Containers[0].Name},
		cluster: cluster, job: job,
	}
	p.source.Places = func(name string, _ bool) []string { return []string{path.Join(sourceFolder, name)} }
	p.Link = &Link{exec: func(ctx context.Context, command []string, streams kube.Streams) error {
		return cluster.Exec(ctx, p.App, command, streams)
	}}
	return p, nil
}

// ErrEnded means that the pod has stopped by itself, as it would again.
var ErrEnded = errors.New("a container of dev has ended")

// Runs is false if the pod is gone, and with ErrEnded.
func (p *Pod) Runs(ctx context.Context) (bool, error) {
	pod, err := p.cluster.CoreV1().Pods(p.cluster.Namespace).Get(ctx, p.App.Pod, metav1.GetOptions{})
	if err != nil || pod.DeletionTimestamp != nil || pod.Status.Reason != "" {
		return false, kube.IgnoreNotFound(err)
	}
	for _, container := range p.job.Spec.Template.Spec.Containers {
		if end := podstatus.Container(pod, container.Name).State.Terminated; end != nil {
			return false, fault.Failed.Errorf("%w: %s (%s)", ErrEnded, container.Name, end.Reason).
				Advise("The next save starts a new pod. Its limits are the app's, and for a build the setting buildResources.")
		}
	}
	return true, nil
}

// Build stops the process, and runs the buildpacks on a tree in the pod.
func (p *Pod) Build(
	ctx context.Context, tree *source.Tree, platform appspec.BuildPlatform, report progress.Reporter,
) error {
	if err := p.Send(ctx, &p.source, tree, Stop); err != nil {
		return err
	}
	p.Files.Index = nil
	if err := staging.Rebuild(ctx, p.cluster, p.App.Pod, sourceFolder, platform, report); err != nil {
		return err
	}
	p.Files.Index = tree.Index
	return nil
}

// Close deletes the pod.
func (p *Pod) Close(ctx context.Context) {
	p.Link.Close()
	p.job.Delete(ctx)
}
