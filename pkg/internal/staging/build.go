// Package staging runs builds: it starts the Job, uploads what has changed, and follows the log to the image's digest.
package staging

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/buildpacks/lifecycle/api"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// A Build is what decides a Job. The source and the variables come later, so a Job can be started ahead of them.
type Build struct {
	App, Namespace string
	// ImagesOf, if set, is another app, whose repository the image goes to.
	ImagesOf string
	Builder  appspec.Builder
	Target   registry.Target
	// Kaniko is true of a Dockerfile's build. Then the builder is only a name and a reference.
	Kaniko     bool
	BaseImages []string
	// Previous is the app's newest image, whose layers may be reused.
	Previous appspec.Image
	Bindings []string
	// BoundValues changes with what those hold. A pod that runs already would get new values only after a minute.
	BoundValues string
	Settings    settings.Settings
	Policy      podpolicy.Policy
	// RegistryStarting tells the Job to wait for its registry.
	RegistryStarting bool
	// OnGKE stands for Autopilot, which a user with few rights cannot tell from other clusters of GKE.
	OnGKE bool
}

// RepositoryName is below the registry's prefix.
func (b Build) RepositoryName() string {
	return names.Repository(cmp.Or(b.ImagesOf, b.App), b.Namespace)
}

func (b Build) repository() string { return b.Target.Push.Join(b.RepositoryName()) }

// longestBuild ends a Job whose client is gone and whose buildpack hangs.
const longestBuild = 6 * time.Hour

func (b Build) spec(id string) stagingjob.Spec {
	placement := b.Settings.BuildPlacement.On(b.Builder.Architecture)
	builderName, _, _ := strings.Cut(b.Builder.Reference, "@")
	spec := stagingjob.Spec{
		Name: names.Job(b.App, "build", id), Labels: names.Staging.Labels(b.App),
		Token: names.NewID(), Deadline: longestBuild,
		Builder: b.Builder.Reference, PlatformAPI: b.Builder.PlatformAPI, Cache: appspec.Digest(builderName)[:12],
		Registry: stagingjob.Registry{
			Image: b.repository() + ":" + id, Secret: b.Target.Secret(), CA: b.Target.Login.CA, Patience: 3 * time.Second,
		},
		Bindings: b.Bindings, Env: b.proxy(), Resources: b.resources(),
		ServiceAccount: b.Settings.BuildServiceAccount, PullSecrets: podpolicy.PullSecrets(b.Target.Login.Secrets()),
		NodeSelector: placement.NodeSelector, Tolerations: placement.Tolerations, Affinity: placement.Affinity,
	}
	spec.Labels[names.StageLabel] = id
	if !b.Policy.AssignsUIDs {
		spec.User = &stagingjob.User{UID: b.Builder.UID, GID: b.Builder.GID}
	}
	if b.Settings.Storage {
		spec.Claim = names.Volume(b.App)
	}
	// Left to itself, the lifecycle also knows the mirrors of the builder's own run image.
	if b.Builder.RunImage != b.Builder.OwnRunImage {
		spec.Registry.RunImage = b.Builder.RunImage
	}
	if strings.HasPrefix(b.Previous.Pushed, b.repository()+"@") {
		spec.Registry.Previous = b.Previous.Pushed
	}
	spec.Registry.PlainHTTP = strings.Join(b.plainHosts(), ",")
	spec.Registry.NoAWS = !privateECR.MatchString(b.Target.Push.Host) && !privateECR.MatchString(b.Builder.RunImage) &&
		b.Target.Push.Host != "public.ecr.aws"
	if b.Target.Builtin {
		spec.Registry.ReadSecret = b.Target.Login.Secret
	} else {
		spec.Registry.SecretKey = b.Target.Login.ChosenKey(b.repository())
	}
	if spec.ServiceAccount != "" && strings.HasSuffix(b.Target.Push.Host, ".azurecr.io") {
		spec.Labels["azure.workload.identity/use"] = "true" // without it, the account's identity is not injected
	}
	if b.RegistryStarting {
		spec.Registry.Patience = time.Hour // the client gives up first
	} else if b.Target.Builtin {
		spec.Registry.Patience = 20 * time.Second
	}
	return spec
}

func (b Build) job(spec stagingjob.Spec) *batchv1.Job {
	if b.Kaniko {
		return stagingjob.Kaniko(spec, b.BaseImages)
	}
	return stagingjob.Build(spec)
}

// root is where the build container has our folders.
func (b Build) root() string {
	if b.Kaniko {
		return stagingjob.KanikoRoot
	}
	return ""
}

// Refusal asks whether the namespace would admit the build's pod, and writes nothing. It returns "" if so.
func (b Build) Refusal(ctx context.Context, cluster *kube.Cluster) (string, error) {
	job := b.job(b.spec(names.NewID()))
	pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
	pod.Name = job.Name
	_, err := cluster.CoreV1().Pods(b.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil, strings.Contains(err.Error(), "quota"): // which has nothing against Kaniko, and may be free by then
		return "", nil
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return err.Error(), nil
	default:
		return "", err
	}
}

var privateECR = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr`)

func (b Build) plainHosts() []string {
	mirror, _ := settings.ParsePrefix(b.Settings.ImageMirror)
	var hosts []string
	for _, prefix := range []settings.Prefix{b.Target.Push, mirror} {
		if prefix.PlainHTTP {
			hosts = append(hosts, prefix.Host)
		}
	}
	return hosts
}

// resources asks for disk space on GKE, where a container that asks for none may be limited to 1Gi. Elsewhere a
// request could exceed a namespace's default limit.
func (b Build) resources() corev1.ResourceRequirements {
	resources := *b.Settings.BuildResources.DeepCopy()
	asked := !resources.Requests.StorageEphemeral().IsZero() || !resources.Limits.StorageEphemeral().IsZero()
	if b.OnGKE && !asked {
		if resources.Requests == nil {
			resources.Requests = corev1.ResourceList{}
		}
		// The other two containers get 1Gi each, and Autopilot allows a pod 10Gi.
		resources.Requests[corev1.ResourceEphemeralStorage] = resource.MustParse("7Gi")
	}
	return resources
}

// proxy sets both spellings, as tools disagree on which they read.
func (b Build) proxy() []corev1.EnvVar {
	s := b.Settings
	if s.HTTPProxy == "" && s.HTTPSProxy == "" {
		return nil
	}
	var all []corev1.EnvVar
	for _, v := range [][2]string{
		{"http_proxy", s.HTTPProxy}, {"https_proxy", s.HTTPSProxy}, {"no_proxy", strings.Trim(s.NoProxy+",.svc", ",")},
	} {
		all = append(all, corev1.EnvVar{Name: v[0], Value: v[1]}, corev1.EnvVar{Name: strings.ToUpper(v[0]), Value: v[1]})
	}
	return all
}

// Start creates the Job, which then waits for Finish. The caller has called Clear.
func (b Build) Start(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (*Run, error) {
	emptyVolume, err := b.ensureVolume(ctx, cluster)
	if err != nil {
		return nil, err
	}
	run := b.newRun(cluster, report)
	run.emptyVolume = emptyVolume
	return run, run.create(ctx, false)
}

func (b Build) ensureVolume(ctx context.Context, cluster *kube.Cluster) (isEmpty bool, _ error) {
	if !b.Settings.Storage {
		return true, nil
	}
	meta := metav1.ObjectMeta{Name: names.Volume(b.App), Labels: names.Staging.Labels(b.App)}
	claim, err := cluster.EnsureClaim(ctx, kube.NewClaim(meta, b.Settings.StorageClass, b.Settings.StorageSize))
	if readiness.IsRefusal(err) {
		return false, readiness.Refused(fault.Explain(err).Kind, "the build", err.Error())
	}
	return err == nil && claim.Spec.VolumeName == "", err
}

// newRun returns one that has no Job yet.
func (b Build) newRun(cluster *kube.Cluster, report progress.Reporter) *Run {
	return &Run{
		Build: b, id: names.NewID(), token: names.NewID(), cluster: cluster, report: report,
		emptyVolume: !b.Settings.Storage,
	}
}

func (r *Run) create(ctx context.Context, isStandby bool) (err error) {
	spec := r.spec(r.id)
	spec.Token = r.token
	job := r.Build.job(spec)
	if isStandby {
		job.Annotations = map[string]string{names.StandbyAnnotation: "true"}
	}
	r.job, err = jobs.Start(ctx, r.cluster, r.jobSpec(job, !isStandby))
	return err
}

func (r *Run) jobSpec(job *batchv1.Job, keepsWatching bool) jobs.Spec {
	return jobs.Spec{
		Job: job, What: "the build", Failure: fault.BuildFailed, Report: r.report, KeepsWatching: keepsWatching,
	}
}

// Rebase puts the previous image on the newest run image.
func (b Build) Rebase(
	ctx context.Context, cluster *kube.Cluster, report progress.Reporter,
) (_ appspec.Image, err error) {
	id := names.NewID()
	spec := b.spec(id)
	if spec.Registry.Previous == "" {
		return appspec.Image{}, fault.Invalid.Errorf("the registry of %s has changed since it was built", b.App).
			Advise("Build it there: kubectl epinio app restage %s", b.App)
	}
	if api.MustParse(spec.PlatformAPI).LessThan("0.11") {
		spec.Registry.Previous = b.repository() + ":" + b.Previous.StageID
	}
	job, err := jobs.Start(ctx, cluster, jobs.Spec{
		Job: stagingjob.Rebase(spec), What: "the rebase", Failure: fault.BuildFailed, Report: report,
	})
	if err != nil {
		return appspec.Image{}, err
	}
	run := &Run{Build: b, id: id, token: spec.Token, job: job, cluster: cluster, report: report}
	defer func() { run.cleanUp(ctx, err) }()
	if err := run.awaitPod(ctx, stagingjob.PublishContainer); err != nil {
		return appspec.Image{}, err
	}
	rebased, err := run.follow(ctx)
	rebased.Source, rebased.Inputs = b.Previous.Source, b.Previous.Inputs
	rebased.Commit = b.Previous.Commit
	return rebased, err
}

// Input is what a build is made from.
type Input struct {
	// Tree is nil for building the stored source again.
	Tree *source.Tree
	// Stored is the digest that the stored source must then have. The empty one accepts any.
	Stored   string
	Platform appspec.BuildPlatform
	// Dockerfile is for Kaniko, to tell which step has failed.
	Dockerfile dockerfile.File
}

// The reasons why the stored source cannot be built.
var (
	ErrNoSource    = errors.New("no source is stored")
	ErrOtherSource = errors.New("the stored source is not the one that the app was built from")
)

// ErrNoBuildpack means that none has taken the source.
var ErrNoBuildpack = errors.New("no buildpack")
