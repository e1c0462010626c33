package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// Run runs a command once, in a pod of its own with the app's image, environment and bindings.
// A command that fails gives a fault.Exit. Without a terminal, its two output streams both go to Stdout.
func (m Manager) Run(ctx context.Context, name string, command []string, streams kube.Streams) error {
	s, err := m.load(ctx, name)
	if err != nil {
		return err
	}
	if !s.running().Deployed() {
		return notDeployed(name)
	}
	objects, err := s.Head().Objects()
	if err != nil {
		return err
	}
	job, err := commandJob(name, "run", objects, s.stored.Values.RunningImage().Launch(command))
	if err != nil {
		return err
	}
	container := &job.Spec.Template.Spec.Containers[0]
	container.Stdin, container.StdinOnce, container.TTY = streams.Stdin != nil, streams.Stdin != nil, streams.Tty
	return s.runCommand(ctx, job, fault.Failed, streams, func(line kube.Line) { fmt.Fprint(streams.Stdout, line.Text, line.End) })
}

// runRelease runs the release command with the new image and environment, before any instance has them.
func (p *plan) runRelease(ctx context.Context, values appspec.Values, command appspec.Command) error {
	step := p.Report.Beginf("Running the release command")
	rendering, err := p.render(values)
	if err != nil {
		return err
	}
	for _, object := range rendering.Objects {
		if object.GetLabels()[names.ComponentLabel] == string(names.Environment) {
			if err := p.Preinstall(ctx, object); err != nil {
				return err
			}
		}
	}
	job, err := commandJob(p.Subject, "release", rendering.Objects, p.next.Image.Launch(command))
	if err != nil {
		return err
	}
	// A migration whose client was killed may still be at work, and two must never run at once.
	if err := p.awaitEarlierRelease(ctx, job.Spec.Template.Spec.Containers[0].Name); err != nil {
		return err
	}
	var tail []string
	err = p.runCommand(ctx, job, fault.RolloutFailed, kube.Streams{}, func(line kube.Line) {
		p.Report.Output(line.Text)
		tail = append(tail[max(0, len(tail)-9):], line.Text)
	})
	if code, failed := errors.AsType[fault.Exit](err); failed {
		return fault.RolloutFailed.Errorf("the release command failed, with exit code %d", int(code)).Showing(tail...).
			Advise("Nothing was deployed: whatever ran before still does.")
	} else if err != nil {
		return err
	}
	step.Endf("Ran the release command")
	return nil
}

func (p *plan) awaitEarlierRelease(ctx context.Context, container string) error {
	earlier := names.Command.Of(p.Subject)
	earlier.LabelSelector += "," + names.ProcessLabel + "=release"
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	pods := kube.Observe[*corev1.Pod](observer, p.Cluster.CoreV1().Pods(p.Cluster.Namespace), earlier)
	if err := observer.Until(func() (bool, error) {
		return !slices.ContainsFunc(pods(), func(pod *corev1.Pod) bool { return kube.Busy(pod, container) }), nil
	}); err != nil {
		return fmt.Errorf("waiting for an earlier release command to end: %w", err)
	}
	return p.Cluster.BatchV1().Jobs(p.Cluster.Namespace).DeleteCollection(ctx, kube.Cascade(), earlier)
}

// commandJob borrows the pod of the app's web process, whichever chart rendered it.
func commandJob(name, purpose string, objects []*unstructured.Unstructured, command []string) (*batchv1.Job, error) {
	template, err := webTemplate(objects)
	if err != nil {
		return nil, err
	}
	// Other labels keep it out of the app's Service and its logs.
	labels := names.Command.Labels(name)
	labels[names.ProcessLabel] = purpose
	template.Labels = labels
	template.Spec.RestartPolicy, template.Spec.Containers = corev1.RestartPolicyNever, template.Spec.Containers[:1]
	container := &template.Spec.Containers[0]
	container.Command, container.Args, container.Ports, container.Lifecycle = kube.Verbatim(command...), nil, nil, nil
	container.ReadinessProbe, container.LivenessProbe, container.StartupProbe = nil, nil, nil
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: names.Job(name, purpose, names.NewID()), Labels: labels},
		Spec: batchv1.JobSpec{
			Template: template, BackoffLimit: new(int32(0)),
			// These two only matter when the client is killed.
			ActiveDeadlineSeconds: new(int64(24 * 60 * 60)), TTLSecondsAfterFinished: new(int32(600)),
		},
	}, nil
}

func webTemplate(objects []*unstructured.Unstructured) (corev1.PodTemplateSpec, error) {
	for _, object := range objects {
		var template corev1.PodTemplateSpec
		content, found, _ := unstructured.NestedMap(object.Object, "spec", "template")
		if found && runtime.DefaultUnstructuredConverter.FromUnstructured(content, &template) == nil && len(template.Spec.Containers) > 0 &&
			template.Labels[names.ComponentLabel] == string(names.Application) && cmp.Or(template.Labels[names.ProcessLabel], appspec.Web) == appspec.Web {
			return template, nil
		}
	}
	return corev1.PodTemplateSpec{}, fault.Invalid.Errorf("the app's chart has no pod labelled %s=%s to run a command in", names.ComponentLabel, names.Application)
}

// runCommand reads output from the log, which unlike attaching misses nothing. Only a terminal has to attach.
func (s *subject) runCommand(ctx context.Context, spec *batchv1.Job, kind fault.Kind, streams kube.Streams, emit func(kube.Line)) error {
	job, err := readiness.StartJob(ctx, s.Cluster, spec, "the command", kind, s.Report)
	if err != nil {
		return err
	}
	defer job.Delete(ctx)
	pod, err := job.Await(ctx, job.Started)
	if err != nil {
		return err
	}
	container := kube.Container{Pod: pod.Name, Name: spec.Spec.Template.Spec.Containers[0].Name}
	attached := false
	if streams.Tty && !job.Ended(pod) {
		fmt.Fprint(streams.Stdout, "If you see no prompt, press Enter.\r\n")
		attached = s.Cluster.Attach(ctx, container, streams) == nil
	} else if streams.Stdin != nil {
		go s.Cluster.Attach(ctx, container, kube.Streams{Stdin: streams.Stdin, Stdout: io.Discard}) //nolint:errcheck // the command may end without reading
	}
	if !attached {
		if err := s.Cluster.Log(ctx, container, kube.LogOptions{Follow: true}, func(line kube.Line) bool {
			emit(line)
			return true
		}); err != nil {
			return err
		}
	}
	if pod, err = job.Await(ctx, job.Ended); err != nil {
		return err
	}
	switch end := kube.Status(pod, container.Name).State.Terminated; {
	case kube.FailedToStart(end):
		return kind.Errorf("the command cannot start").Showing(strings.TrimSpace(end.Message))
	case end.Reason == "OOMKilled":
		return kind.Errorf("the command ran out of memory").Advise("It has the app's limit: raise configuration.memory in epinio.yml.")
	case end.ExitCode != 0:
		return fault.Exit(end.ExitCode)
	}
	return nil
}
