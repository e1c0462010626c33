package image

import (
	"cmp"
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/buildpacks/lifecycle/api"
	"github.com/google/go-containerregistry/pkg/name"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

//go:embed probe.sh
var probeScript string

// Architecture translates what uname -m says.
func Architecture(machine string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], machine)
}

func (i Inspector) probeBuilder(ctx context.Context, image string) (appspec.Builder, error) {
	command := []string{"/bin/sh", "-c", probeScript, "probe"}
	for _, version := range api.Platform.Supported {
		command = append(command, version.String())
	}
	job := jobs.Probe(i.App, i.Login.Secrets(), i.Policy, corev1.Container{
		Name: "probe", Image: image, Command: podpolicy.EscapeCommand(command...),
	})
	facts := builderFacts{buildpacks: map[string]string{}}
	var machine string
	pinned, err := i.probe(ctx, job, i.Settings.BuildPlacement, fault.BuildFailed, func(pod *corev1.Pod) error {
		return i.Cluster.Log(ctx, kube.Container{Pod: pod.Name, Name: "probe"}, kube.LogOptions{}, func(line kube.Line) bool {
			switch key, value, _ := strings.Cut(line.Text, " "); key {
			case "user":
				facts.uid, facts.gid, _ = strings.Cut(value, " ")
			case "machine":
				machine = value
			case "api":
				facts.platformAPIs = append(facts.platformAPIs, value)
			case "run":
				facts.runImage = cmp.Or(facts.runImage, strings.Trim(value, `"'`))
			case "buildpack":
				folder, version, _ := strings.Cut(value, "/")
				facts.addBuildpack(strings.ReplaceAll(folder, "_", "/"), version)
			}
			return true
		})
	})
	if err != nil {
		return appspec.Builder{}, err
	}
	return facts.builder(pinned, Architecture(machine))
}

var namedUser = regexp.MustCompile(`non-numeric user \((.*?)\)`)

// probeImage needs nothing in the image, not even a shell. One container shows whether the launcher can be started.
// The other names no uid, so that the kubelet has to say whom the image runs as.
func (i Inspector) probeImage(ctx context.Context, image string, kind fault.Kind) (appspec.Image, error) {
	job := jobs.Probe(i.App, i.Login.Secrets(), i.Policy,
		corev1.Container{Name: "probe", Image: image, Command: []string{appspec.Launcher, "--", "/absent"}},
		corev1.Container{Name: "user", Image: image, Command: []string{"/absent"}})
	pod := &job.Spec.Template.Spec
	pod.Containers[0].SecurityContext.RunAsUser = pod.SecurityContext.RunAsUser
	pod.SecurityContext.RunAsUser = nil
	pod.SecurityContext.RunAsGroup = nil // a runtime refuses a group without a user

	found := appspec.Image{PullSecret: i.Login.Secret}
	var err error
	found.Reference, err = i.probe(ctx, job, i.Settings.AppPlacement, kind, func(pod *corev1.Pod) error {
		found.Launcher = !podstatus.LacksProgram(podstatus.Container(pod, "probe"))
		if user := podstatus.Container(pod, "user"); user.State.Waiting == nil || podstatus.LacksProgram(user) {
			found.User = appspec.SomeNumericUser
		} else if match := namedUser.FindStringSubmatch(user.State.Waiting.Message); match != nil {
			found.User = match[1]
		}
		return nil
	})
	return found, err
}

// isProbeAnswer reports whether the node's refusal to start a container is what probeImage wants to know.
func isProbeAnswer(status corev1.ContainerStatus) bool {
	waiting := status.State.Waiting
	return podstatus.LacksProgram(status) ||
		status.Name == "user" && waiting != nil && waiting.Reason == "CreateContainerConfigError"
}

// probe runs a Job until each of its containers has answered, lets the caller read the pod, and returns the image by
// digest.
func (i Inspector) probe(ctx context.Context, spec *batchv1.Job, placement settings.Placement, kind fault.Kind,
	read func(*corev1.Pod) error,
) (string, error) {
	if i.ReadOnly {
		return "", ErrNeedsProbe
	}
	template := &spec.Spec.Template.Spec
	template.NodeSelector = placement.NodeSelector
	template.Tolerations = placement.Tolerations
	template.Affinity = placement.Affinity
	image := template.Containers[0].Image
	step := i.Report.Beginf("Asking a node about %s, which this machine cannot read", image)
	answered := func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(template.Containers, func(container corev1.Container) bool {
			status := podstatus.Container(pod, container.Name)
			return status.State.Terminated == nil && !isProbeAnswer(status)
		})
	}
	var imageID string
	probe := jobs.Spec{
		Job: spec, What: "a node to pull " + image, Failure: kind, Expected: isProbeAnswer, Report: i.Report,
	}
	err := jobs.Run(ctx, i.Cluster, probe, func(job *jobs.Job) error {
		pod, err := job.Await(ctx, answered)
		if err != nil {
			return err
		}
		imageID = podstatus.Container(pod, "probe").ImageID
		return read(pod)
	})
	if err != nil {
		return "", err
	}
	step.Endf("A node has read %s", image)
	// An image that was loaded onto the node, and never pulled, has no digest to pin.
	_, digest, pulled := strings.Cut(imageID, "@")
	reference, err := name.ParseReference(image)
	if err != nil || !pulled {
		return image, err
	}
	return pin(reference, digest), nil
}
