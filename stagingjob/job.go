// Package stagingjob describes the Job that turns source into an image, as a pure function of its inputs.
//
// The Job has one pod, whose containers are all of the builder image. "prepare" makes two folders. "build" receives
// the source and runs the buildpacks; it has neither registry credentials nor a service account token. "publish" has
// the credentials and runs the lifecycle's analyzer, restorer and exporter. Its log is the log of the whole build, and
// has an [Outcome]. [Kaniko] is the like for a Dockerfile.
package stagingjob

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The containers' names.
const (
	BuildContainer   = "build"
	PublishContainer = "publish"
)

var (
	//go:embed prepare.sh
	prepareScript string
	//go:embed handover.sh
	handoverScript string
	//go:embed await.sh
	awaitScript string
	//go:embed buildpacks.sh
	buildpacksScript string
	//go:embed build.sh
	buildScript string
	//go:embed result.sh
	resultScript string
	//go:embed registry.sh
	registryScript string
	//go:embed publish.sh
	publishScript string
	//go:embed rebase.sh
	rebaseScript string
	//go:embed receive.sh
	receiveScript string
)

// A Spec is all that decides a Job. The source and the build's variables are not among it: they are uploaded.
type Spec struct {
	Name   string
	Labels map[string]string
	// Token must be random. It tells the Job's own Outcome from one that a buildpack prints.
	Token    string
	Deadline time.Duration
	// Idle is how long the Job waits for its source before it needs [KeepAliveCommand].
	Idle time.Duration

	Builder     string
	PlatformAPI string
	// User is nil where the namespace assigns the ids.
	User *User

	Registry Registry

	// Claim holds the source and the cache. Without one, they last as long as the pod.
	Claim string
	// Cache tells apart the caches of different builders. It must be fit for a file's name.
	Cache string
	// Bindings are Secrets that buildpacks see under /platform/bindings.
	Bindings []string

	// Env is for both containers, such as a proxy's address.
	Env            []corev1.EnvVar
	Resources      corev1.ResourceRequirements
	ServiceAccount string
	PullSecrets    []corev1.LocalObjectReference
	NodeSelector   map[string]string
	Tolerations    []corev1.Toleration
	Affinity       *corev1.Affinity
}

// LogLifetime is how long a Job is kept after its end, since its pod holds the build's log.
const LogLifetime = 7 * 24 * time.Hour

// TokenOf returns the Spec's that a Job was made from.
func TokenOf(job *batchv1.Job) string {
	for _, container := range job.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == "EPINIO_TOKEN" {
				return variable.Value
			}
		}
	}
	return ""
}

// awaiting returns the script that waits for the source.
func (s Spec) awaiting() string {
	return "idle=" + strconv.Itoa(int(s.Idle.Seconds())) + "\n" + awaitScript
}

// A User is the builder's uid and gid.
type User struct{ UID, GID int64 }

// Registry is where the image goes, as pods see it.
type Registry struct {
	// Image is the tag to push. Previous is an image whose layers may be reused, and RunImage overrides the builder's.
	Image, Previous, RunImage string
	// Secret is of type kubernetes.io/dockerconfigjson.
	Secret string
	// SecretKey, if set, is the one among its logins to push with. That login must have the field auth.
	SecretKey string
	// ReadSecret is another, with logins for reading the run image. Secret must then hold just one login, on one line.
	ReadSecret string
	// CA holds further certificates to trust, in PEM.
	CA string
	// PlainHTTP lists, with commas, the hosts that have no TLS.
	PlainHTTP string
	// NoAWS keeps the lifecycle from asking AWS for logins. It would do so for a run image's mirror on public.ecr.aws,
	// and elsewhere wait for an answer that never comes.
	NoAWS bool
	// Patience is how long the registry may take to accept connections.
	Patience time.Duration
}

// Build returns the Job for one build. It waits for the source until [ReceiveCommand] has run in it.
func Build(spec Spec) *batchv1.Job {
	shared := []corev1.VolumeMount{mount("volume"), mountPrepared("workspace"), mountPrepared("layers"), mount("handover")}
	build := spec.container(BuildContainer, handoverScript+spec.awaiting()+buildpacksScript+buildScript)
	build.Resources = spec.Resources
	build.VolumeMounts = append(slices.Clone(shared), mount("platform"))
	publish, volumes := spec.publisher(handoverScript + resultScript + registryScript + publishScript)
	publish.VolumeMounts = append(publish.VolumeMounts, shared...)

	volumes = append(volumes, spec.volume(), scratch("scratch"), scratch("handover"), scratch("platform"))
	volumes = append(volumes, spec.mountBindings(&build)...)
	return spec.job(volumes, spec.preparer(), build, publish)
}

func (s Spec) mountBindings(build *corev1.Container) []corev1.Volume {
	var volumes []corev1.Volume
	for i, secret := range s.Bindings {
		name := "build-binding-" + strconv.Itoa(i)
		volumes = append(volumes, corev1.Volume{
			Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}},
		})
		build.VolumeMounts = append(build.VolumeMounts, corev1.VolumeMount{
			Name: name, MountPath: "/platform/bindings/" + secret, ReadOnly: true,
		})
	}
	return volumes
}

func (s Spec) volume() corev1.Volume {
	volume := scratch("volume")
	if s.Claim != "" {
		volume.VolumeSource = corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.Claim},
		}
	}
	return volume
}

// Rebase returns a Job that puts Registry.Previous on the newest run image. It has only the publish container.
func Rebase(spec Spec) *batchv1.Job {
	publish, volumes := spec.publisher(resultScript + registryScript + rebaseScript)
	return spec.job(volumes, publish)
}

// ReceiveCommand is what a client runs in the build container to hand over the source. receive.sh gives the protocol.
func ReceiveCommand() []string { return []string{"/bin/sh", "-c", receiveScript, "receive"} }

// KeepAliveCommand keeps a Job waiting that has no source yet, if it is run in the build container at least once a
// minute.
func KeepAliveCommand() []string { return []string{"touch", "/handover/wanted"} }

func (s Spec) container(name, script string) corev1.Container {
	return corev1.Container{
		Name: name, Image: s.Builder, ImagePullPolicy: corev1.PullIfNotPresent, WorkingDir: "/",
		Command: []string{"/bin/sh", "-c", verbatim(script), name},
		Env:     append(variables("CNB_PLATFORM_API", s.PlatformAPI, "CNB_NO_COLOR", "true"), s.Env...),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// preparer returns the first container. The kubelet starts the next one only when its hook has run, as it would after
// an init container, but about a second sooner. It ends when the next one has started.
func (s Spec) preparer() corev1.Container {
	container := s.container("prepare", "until [ -e /handover/orders ]; do sleep 0.2; done")
	container.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{
		Exec: &corev1.ExecAction{Command: []string{"/bin/sh", "-c", prepareScript}},
	}}
	container.Resources = resources("500m", "64Mi")
	container.VolumeMounts = []corev1.VolumeMount{mount("scratch"), mount("handover")}
	return container
}

func resources(cpuLimit, memoryLimit string) corev1.ResourceRequirements {
	list := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
		}
	}
	return corev1.ResourceRequirements{Requests: list("25m", "64Mi"), Limits: list(cpuLimit, memoryLimit)}
}

// publisher returns the container that has the credentials, and the volumes that are its alone.
func (s Spec) publisher(script string) (corev1.Container, []corev1.Volume) {
	r := s.Registry
	container := s.container(PublishContainer, script)
	container.SecurityContext.ReadOnlyRootFilesystem = new(true)
	container.Resources = resources("2", "1Gi")
	container.Env = append(container.Env, variables(
		"EPINIO_TOKEN", s.Token, "EPINIO_IMAGE", r.Image, "EPINIO_CA", r.CA, "EPINIO_LOGIN", r.SecretKey,
		"EPINIO_CACHE", s.Cache,
		"EPINIO_PATIENCE", strconv.Itoa(int(r.Patience.Seconds())),
		"CNB_PREVIOUS_IMAGE", r.Previous, "CNB_RUN_IMAGE", r.RunImage, "CNB_INSECURE_REGISTRIES", r.PlainHTTP,
	)...)
	if r.NoAWS {
		container.Env = append(container.Env, variables("CNB_REGISTRY_AUTH_KEYCHAIN_SKIP_AMAZON", "true")...)
	}
	container.VolumeMounts = []corev1.VolumeMount{mount("tmp")}
	volumes := []corev1.Volume{scratch("tmp")}
	for _, login := range []struct{ secret, variable, volume string }{
		{r.Secret, "DOCKER_CONFIG", "credentials"}, {r.ReadSecret, "EPINIO_READ_CONFIG", "read-credentials"},
	} {
		if login.secret == "" {
			continue
		}
		container.Env = append(container.Env, variables(login.variable, "/"+login.volume)...)
		container.VolumeMounts = append(container.VolumeMounts, mount(login.volume))
		volumes = append(volumes, corev1.Volume{Name: login.volume,
			VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
				SecretName: login.secret, Items: []corev1.KeyToPath{{Key: corev1.DockerConfigJsonKey, Path: "config.json"}},
			}}})
	}
	return container, volumes
}

func (s Spec) job(volumes []corev1.Volume, containers ...corev1.Container) *batchv1.Job {
	security := &corev1.PodSecurityContext{
		RunAsNonRoot:        new(true),
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if user := s.User; user != nil {
		security.RunAsUser = &user.UID
		security.RunAsGroup = &user.GID
		security.FSGroup = &user.GID
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: s.Labels},
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(int32(0)),
			ActiveDeadlineSeconds:   new(max(int64(s.Deadline.Seconds()), 1)),
			TTLSecondsAfterFinished: new(int32(LogLifetime.Seconds())),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: s.Labels, Annotations: map[string]string{
					"kubectl.kubernetes.io/default-container": PublishContainer,
					// A mesh's proxy would outlive the build.
					"sidecar.istio.io/inject": "false",
					"linkerd.io/inject":       "disabled",
					// Karpenter would end the build to free its node.
					"karpenter.sh/do-not-disrupt": "true",
				}},
				Spec: corev1.PodSpec{
					Containers: containers, Volumes: volumes, SecurityContext: security,
					RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
					AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
					ServiceAccountName: s.ServiceAccount, ImagePullSecrets: s.PullSecrets,
					NodeSelector: s.NodeSelector, Tolerations: s.Tolerations, Affinity: s.Affinity,
				},
			},
		},
	}
}

func mount(name string) corev1.VolumeMount {
	return corev1.VolumeMount{Name: name, MountPath: "/" + name}
}

func mountPrepared(folder string) corev1.VolumeMount {
	return corev1.VolumeMount{Name: "scratch", SubPath: folder, MountPath: "/" + folder}
}

func scratch(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

// variables takes names and values in turn, and leaves out those with no value.
func variables(pairs ...string) []corev1.EnvVar {
	var all []corev1.EnvVar
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all = append(all, corev1.EnvVar{Name: pair[0], Value: verbatim(pair[1])})
		}
	}
	return all
}

// verbatim keeps the kubelet from expanding $(NAME).
func verbatim(text string) string { return strings.ReplaceAll(text, "$", "$$") }
