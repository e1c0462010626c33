// Package toolpod runs an entry's operations: in a pod of their own with the volume of backups, on a schedule, or in
// the server's container. tools.sh and bucket.sh do the work.
package toolpod

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

var (
	//go:embed tools.sh
	toolsScript string
	//go:embed bucket.sh
	bucketScript string
)

// BusyBox is a small image that has all which tools.sh needs, and tar.
const BusyBox = "docker.io/library/busybox:1.37"

// The containers.
const (
	toolsContainer  = "tools"
	bucketContainer = "bucket"
)

// A Spec describes the pods that work on one service's data, or on one volume's.
type Spec struct {
	// Name starts the names of the Jobs.
	Name string
	// Claim is the volume of backups. With NoVolume the pod has an empty folder in its place.
	Claim    string
	NoVolume bool

	Image string
	// Memory is the limit. A tool may have to hold as much as the server does.
	Memory     string
	Operations catalogspec.Operations
	// Source and Series go into the record of each backup. A schedule removes only those of its own series.
	Source, Series string
	// The keys of Secrets are connection details, and so are Host and Port unless a Secret has those.
	Secrets    []string
	Host, Port string
	Bucket     Bucket

	Policy podpolicy.Policy
	// Adjust, if set, has the last word on the pod. The tools are its first container.
	Adjust func(*corev1.PodSpec)
}

// A Bucket is a folder of one. The zero value is none.
type Bucket struct {
	// Folder is s3://BUCKET/PATH, and Credentials the Secret with the login.
	Folder, Credentials string
	// Image has rclone.
	Image string
}

// command calls a function of the script, which a container has in a variable.
func command(function string, args ...string) []string {
	return append([]string{"sh", "-c", `eval "$SCRIPT"`, "epinio", function}, args...)
}

// variables are all that tools.sh needs in any container.
func (s Spec) variables() map[string]string {
	o := s.Operations
	variables := map[string]string{
		"SCRIPT": toolsScript, "SETUP_COMMAND": o.Setup, "CONSOLE_COMMAND": o.Console.Command,
		"BACKUP_COMMAND": o.Backup.Command, "RESTORE_COMMAND": o.Restore.Command, "ROTATE_COMMAND": o.Rotate.Command,
		"EXTENSION": cmp.Or(o.Backup.Extension, "dump"), "SOURCE": s.Source, "SERIES": s.Series, "ATOMIC": "",
		"SERVICE_HOST": s.Host, "SERVICE_PORT": s.Port,
	}
	if o.Restore.Atomic {
		variables["ATOMIC"] = "yes"
	}
	return variables
}

func container(name, image, memory string, variables map[string]string, call []string) corev1.Container {
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path},
		}}
	}
	c := corev1.Container{
		Name: name, Image: image, Command: call, WorkingDir: "/work",
		Env: []corev1.EnvVar{
			{Name: "BACKUPS", Value: "/backups"}, {Name: "WORK", Value: "/work"}, {Name: "HOME", Value: "/work"},
			field("POD", "metadata.name"), field("JOB", "metadata.labels['"+batchv1.JobNameLabel+"']"),
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "backups", MountPath: "/backups"}, {Name: "work", MountPath: "/work"}},
		Resources:    podpolicy.HelperResources(memory), SecurityContext: podpolicy.RestrictedContainer(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	c.Resources.Limits[corev1.ResourceCPU] = resource.MustParse("2") // one for the tool, and one for the checksum
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; value != "" {
			c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: podpolicy.EscapeCommand(value)[0]})
		}
	}
	return c
}

func (s Spec) pod(call ...string) corev1.PodTemplateSpec {
	variables := s.variables()
	variables["DETAILS"] = "/details"
	pod := corev1.PodSpec{
		Containers: []corev1.Container{
			container(toolsContainer, s.Image, cmp.Or(s.Memory, "512Mi"), variables, command(call[0], call[1:]...)),
		},
		Volumes: []corev1.Volume{
			{Name: "backups", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.Claim},
			}},
			{Name: "work", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
		SecurityContext: s.Policy.RestrictedPod(podpolicy.Nobody), RestartPolicy: corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(10)),
		AutomountServiceAccountToken:  new(false), EnableServiceLinks: new(false),
	}
	if s.NoVolume {
		pod.Volumes[0].VolumeSource = pod.Volumes[1].VolumeSource
	}
	s.mountDetails(&pod)
	if b := s.Bucket; b.Folder != "" {
		variables := map[string]string{
			"SCRIPT": bucketScript, "FOLDER": b.Folder, "CREDENTIALS": b.Credentials, "SERIES": s.Series,
		}
		rclone := container(bucketContainer, b.Image, "256Mi", variables, command(call[0], call[1:]...))
		rclone.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: b.Credentials},
			Optional:             new(true), // the backup in the cluster is taken all the same
		}}}
		pod.Containers = append(pod.Containers, rclone)
	}
	if s.Adjust != nil {
		s.Adjust(&pod)
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: s.labels()}, Spec: pod}
}

// mountDetails gives them as files, which unlike variables may hold anything.
func (s Spec) mountDetails(pod *corev1.PodSpec) {
	if len(s.Secrets) == 0 {
		return
	}
	details := &corev1.ProjectedVolumeSource{}
	for _, name := range slices.Backward(s.Secrets) { // so that the first Secret's keys win
		details.Sources = append(details.Sources, corev1.VolumeProjection{
			Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
		})
	}
	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name: "details", VolumeSource: corev1.VolumeSource{Projected: details},
	})
	tools := &pod.Containers[0]
	tools.VolumeMounts = append(tools.VolumeMounts, corev1.VolumeMount{Name: "details", MountPath: "/details"})
}

// labels leave out the release's, by which a chart's Service might select the pod.
func (s Spec) labels() map[string]string {
	return map[string]string{names.BackupsLabel: s.Claim}
}

// Selector finds the Jobs and pods of the data whose backups go to a claim, and its CronJob.
func Selector(claim string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: names.BackupsLabel + "=" + claim}
}

const day = 24 * 60 * 60

func (s Spec) job() *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: names.Job(s.Name, "data", names.NewID()), Labels: s.labels()},
		Spec: batchv1.JobSpec{
			Template: s.pod("serve"), ActiveDeadlineSeconds: new(int64(day)), TTLSecondsAfterFinished: new(int32(3600)),
			// A further pod undoes the restore of one that was lost, so the two must not overlap.
			BackoffLimit: new(int32(3)), PodReplacementPolicy: new(batchv1.Failed),
		},
	}
}

// CronJobName is that of a release's schedule.
func CronJobName(release string) string { return names.Part(release, "epinio-backup") }

// CronJob takes a backup on a schedule, and then copies it to the bucket.
func (s Spec) CronJob(schedule string, keep int32) *batchv1.CronJob {
	template := s.pod("scheduled", fmt.Sprint(keep))
	if pod := &template.Spec; len(pod.Containers) > 1 {
		pod.InitContainers, pod.Containers = pod.Containers[:1], pod.Containers[1:]
	}
	return &batchv1.CronJob{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"},
		ObjectMeta: metav1.ObjectMeta{Name: CronJobName(s.Name), Labels: s.labels()},
		Spec: batchv1.CronJobSpec{
			Schedule: schedule, TimeZone: new("Etc/UTC"), ConcurrencyPolicy: batchv1.ForbidConcurrent,
			SuccessfulJobsHistoryLimit: new(int32(1)), FailedJobsHistoryLimit: new(int32(1)),
			JobTemplate: batchv1.JobTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: s.labels()},
				Spec: batchv1.JobSpec{
					Template: template, BackoffLimit: new(int32(1)), ActiveDeadlineSeconds: new(int64(day / 2)),
				},
			},
		},
	}
}
