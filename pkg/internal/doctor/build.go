package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

func (d *doctor) checkBuild(ctx context.Context, wish appspec.Staging) {
	target, targetErr := registry.Choose(ctx, d.cluster, wish, d.settings)
	d.failed("push", targetErr)
	builder, ok := d.checkBuilder(ctx, wish.Builder, target.Login)
	defer d.cleanUp(ctx)

	var storage sync.WaitGroup
	defer storage.Wait()
	storageWorks := false
	storage.Go(func() { storageWorks = d.checkStorage(ctx, builder, target.Login) })
	if !ok || targetErr != nil {
		return
	}
	// The build takes no volume, so that a problem with storage does not hide one with the registry.
	b := staging.Build{
		App: d.testApp, Namespace: d.cluster.Namespace, Builder: builder,
		Target: target, Settings: d.settings, Policy: d.policy,
	}
	b.Settings.Storage = false
	if target.Builtin {
		storage.Wait()
		builtin := registry.Builtin{Cluster: d.cluster, Settings: d.settings, Policy: d.policy, Report: d.hints}
		if !storageWorks && d.settings.Storage {
			return
		}
		var err error
		b.Target.Pull, err = builtin.Start(ctx)
		defer builtin.RemoveIfUnused(ctx)
		if d.failed("push", err) || !builtin.Proven() && d.failed("pull", builtin.Prove(ctx, d.testApp)) {
			return
		}
	}
	d.checkRegistry(ctx, b)
}

// storagePatience is how long a new volume may take, a cloud's included.
const storagePatience = 90 * time.Second

func (d *doctor) checkStorage(ctx context.Context, builder appspec.Builder, login registry.Login) bool {
	if !d.settings.Storage {
		d.note("storage", OK, "it is turned off, so there is no cache and no restage")
		return false
	}
	const remedy = "Make a storage class the default, name one in the setting storageClass, or set storage to false."
	meta := metav1.ObjectMeta{Name: names.Volume(d.testApp), Labels: names.Probe.Labels(d.testApp)}
	claim, err := kube.Ensure(ctx, d.cluster.CoreV1().PersistentVolumeClaims(d.cluster.Namespace),
		kube.NewClaim(meta, d.settings.StorageClass, d.settings.StorageSize))
	if d.failed("storage", err) {
		return false
	}
	if claim.Spec.StorageClassName == nil {
		return !d.failed("storage", fault.Failed.Errorf("the cluster has no default storage class").Advise(remedy))
	}
	if builder.Reference == "" {
		return false
	}
	probe := jobs.Probe(d.testApp, login.Secrets(), d.policy, corev1.Container{
		Name: "write", Image: builder.Reference, Command: []string{"touch", "/volume/probe"},
		VolumeMounts: []corev1.VolumeMount{{Name: "volume", MountPath: "/volume"}},
	})
	probe.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "volume", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}}}
	class := *claim.Spec.StorageClassName
	// The time that an image takes to be pulled does not count against the volume.
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	began := time.Now()
	onHint := func(hint progress.Event) {
		if time.Since(began) > storagePatience && strings.Contains(hint.Text, "volume claim") {
			giveUp(fault.Failed.Errorf("there is no storage class %q that gives a volume", class).
				Showing(hint.Text).Advise(remedy))
		}
	}
	spec := jobs.Spec{Job: probe, What: "a volume", Failure: fault.Failed, Report: onHint}
	err = jobs.Run(ctx, d.cluster, spec, func(job *jobs.Job) error {
		pod, err := job.Await(waiting, job.Ended)
		if err != nil || podstatus.Container(pod, "write").State.Terminated.ExitCode == 0 {
			return err
		}
		return fault.Failed.Errorf("a pod cannot write to a volume of the class %s", class).
			Advise("It seems to ignore fsGroup. Name another in the setting storageClass.")
	})
	if d.failed("storage", err) {
		return false
	}
	d.note("storage", OK, "a pod wrote to a volume of the class %s", class)
	return true
}

func (d *doctor) checkRegistry(ctx context.Context, b staging.Build) {
	// Without an image of our own, asking for one that is absent still shows a node that does not get through.
	pull := registry.TestPull{
		App: d.testApp, Image: b.Target.Pull.Join(names.Repository(d.testApp, d.cluster.Namespace)) + ":absent",
		Secret: b.Target.Secret(), Policy: d.policy, Report: d.hints, Patience: registry.PullPatience,
	}
	built, err := d.build(ctx, b)
	if fault.Is(err, fault.Forbidden) {
		d.note("push", Unknown, "a pod may write to %s, but nothing could be uploaded to build an image of: %v",
			b.Target.Push.Host, err)
	} else if !d.failed("push", err) {
		d.note("push", OK, "a pod built an image and pushed it to %s", b.Target.Push.Host)
		pull.Image, pull.Patience = built.Reference, 10*time.Minute // it has the whole run image
		defer d.removeImage(ctx, built)
	}

	err = pull.Run(ctx, d.cluster)
	switch refusal, refused := errors.AsType[*readiness.PullError](err); {
	case errors.Is(err, registry.ErrPullUnanswered):
		d.note("pull", Unknown, "%v", err)
	case refused && built.Reference == "" && mayBeFromMirror.MatchString(refusal.Message):
		d.note("pull", Unknown, "there is no image for a node to pull from %s", b.Target.Pull.Host)
	case refused:
		d.failed("pull", fault.Failed.Errorf("a node cannot pull from the registry %s", b.Target.Pull.Host).
			Showing(refusal.Message).
			Advise("Nodes do not know cluster names, and need the registry's CA and login too. "+
				"If they know it by another address, set registryPull."))
	case !d.failed("pull", err):
		d.note("pull", OK, "a node pulled that image from %s", b.Target.Pull.Host)
	}
}

// mayBeFromMirror matches what a registry that works, or a node's mirror of it, says of an image that is absent.
var mayBeFromMirror = regexp.MustCompile(`not found|manifest unknown|status.*: 50\d`)

// sample is an app that any builder can build, because it brings its own buildpack.
var sample = map[string]string{
	"buildpack.toml": "api = \"0.8\"\n[buildpack]\nid = \"epinio/doctor\"\nversion = \"1\"\n[[stacks]]\nid = \"*\"\n",
	"bin/detect":     "#!/bin/sh\n",
	"bin/build":      "#!/bin/sh\n",
}

func (d *doctor) build(ctx context.Context, b staging.Build) (appspec.Image, error) {
	folder, err := os.MkdirTemp("", "epinio-doctor-")
	if err != nil {
		return appspec.Image{}, err
	}
	defer os.RemoveAll(folder)
	for name, text := range sample {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
			return appspec.Image{}, err
		}
	}
	tree, err := source.Scan(ctx, folder, source.Rules{Everything: true}, nil)
	if err != nil {
		return appspec.Image{}, err
	}
	run, err := b.Start(ctx, d.cluster, nil)
	if err == nil {
		err = run.CheckRegistry(ctx)
	}
	if err != nil {
		return appspec.Image{}, fault.Failed.Errorf("%s", err).Showing(fault.Explain(err).Evidence...).
			Advise("%s", fault.Explain(err).Advice)
	}
	access, err := d.cluster.Access(ctx)
	if err == nil {
		err = access.Require(ctx, kube.Permissions("pods/exec", "create"))
	}
	if err != nil {
		return appspec.Image{}, err
	}
	return run.Finish(ctx, staging.Input{Tree: tree, Platform: appspec.BuildPlatform{
		Group: []appspec.Buildpack{{ID: "epinio/doctor", Version: "1", Folder: "."}},
	}})
}

func (d *doctor) removeImage(ctx context.Context, built appspec.Image) {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	var err error
	if registry.IsBuiltin(built.Pushed, d.cluster.Namespace) {
		err = registry.Prune(ctx, d.cluster, d.testApp, nil)
	} else if remote, reachErr := registry.Reach(ctx, d.cluster, built, d.settings); reachErr != nil {
		err = reachErr
	} else {
		err = remote.DeleteRepository()
	}
	if err != nil {
		d.report.Warnf("the test image %s could not be removed: %v", built.Pushed, err)
	}
}

func (d *doctor) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	core, namespace, ours := d.cluster.CoreV1(), d.cluster.Namespace, names.Everything(d.testApp)
	err := errors.Join(
		d.cluster.BatchV1().Jobs(namespace).DeleteCollection(ctx, kube.Cascade(), ours),
		staging.RemoveVolume(ctx, d.cluster, d.testApp))
	if err == nil {
		err = errors.Join(kube.AwaitGone(ctx, core.Pods(namespace), ours),
			kube.AwaitGone(ctx, core.PersistentVolumeClaims(namespace), ours))
	}
	if err != nil && !kube.Unavailable(err) {
		d.report.Warnf("could not remove all that is labelled %s: %v", ours.LabelSelector, err)
	}
}
