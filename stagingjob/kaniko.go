package stagingjob

import (
	_ "embed"
	"path"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

var (
	//go:embed kaniko-handover.sh
	kanikoHandoverScript string
	//go:embed kaniko-build.sh
	kanikoBuildScript string
	//go:embed kaniko-publish.sh
	kanikoPublishScript string
)

// KanikoRoot holds the folders that a buildpacks Job has at the top. A build replaces all that lies elsewhere, and its
// Dockerfile may well want /workspace for itself. Add it to [ReceiveCommand] as one more argument.
const KanikoRoot = "/kaniko/epinio"

// KanikoKeepAliveCommand is [KeepAliveCommand] for such a Job.
func KanikoKeepAliveCommand() []string { return []string{"touch", KanikoRoot + "/handover/wanted"} }

// BaseDigest stands, in the uploaded Dockerfile, for the digest of the base image of that number.
func BaseDigest(number int) string { return "EPINIO_DIGEST_" + strconv.Itoa(number) + "_" }

// Kaniko returns the Job that builds a Dockerfile. Its pod needs root, within Pod Security "baseline". The Spec's
// Builder is Kaniko's debug image, and what it says about buildpacks is not used.
//
// The steps of the Dockerfile run in "build", and so can read all that it has. So "publish" pulls the base images,
// and gets the image through a pipe: it opens no path that a step could have touched.
//
// The folder platform of the upload has Dockerfile, an optional target, and a file for each of args/ and secrets/.
func Kaniko(spec Spec, baseImages []string) *batchv1.Job {
	below := func(volume, subPath, folder string) corev1.VolumeMount {
		return corev1.VolumeMount{Name: volume, SubPath: subPath, MountPath: path.Join(KanikoRoot, folder)}
	}
	handover, bases := below("handover", "", "handover"), below("volume", "bases", "bases")

	publish, volumes := spec.publisher(kanikoHandoverScript + resultScript + kanikoPublishScript)
	publish.Env = append(publish.Env, variables("EPINIO_BASES", strings.Join(baseImages, " "))...)
	publish.VolumeMounts = append(publish.VolumeMounts, handover, bases)

	build := spec.container(BuildContainer, kanikoHandoverScript+spec.awaiting()+kanikoBuildScript)
	build.Resources, build.WorkingDir = spec.Resources, KanikoRoot+"/workspace" // which the runtime makes
	// These let it unpack files as they are, run a step as another user, and end that.
	build.SecurityContext.Capabilities.Add = []corev1.Capability{
		"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "FSETID", "SETFCAP", "KILL",
	}
	build.SecurityContext.AllowPrivilegeEscalation = nil // for sudo after USER
	build.Env = append(build.Env, variables("EPINIO_CA", spec.Registry.CA, "EPINIO_PLAIN", spec.Registry.PlainHTTP)...)
	bases.ReadOnly = true
	build.VolumeMounts = []corev1.VolumeMount{
		handover, bases, below("volume", "source", "volume/source"), below("volume", "cache", "volume/cache"),
	}

	spec.User = nil
	job := spec.job(append(volumes, spec.volume(), scratch("handover")), build, publish)
	pod := &job.Spec.Template
	pod.Spec.SecurityContext.RunAsNonRoot, pod.Spec.SecurityContext.RunAsUser = nil, new(int64(0))
	// The webhooks of these clouds would give every container the account's token.
	pod.Annotations["eks.amazonaws.com/skip-containers"] = BuildContainer
	pod.Annotations["azure.workload.identity/skip-containers"] = BuildContainer
	return job
}
