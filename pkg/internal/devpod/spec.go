// Package devpod runs the pod of "dev" at a URL of its own, and keeps its files in step with a folder.
//
// The pod is the app's own, with a static BusyBox added, so that its image needs no shell. Scripts of that start the
// app and receive files. In front of the app, socat holds connections while it restarts.
package devpod

import (
	"cmp"
	_ "embed"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/oneoff"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
)

var (
	//go:embed copy.sh
	copyScript string
	//go:embed supervise.sh
	superviseScript string
	//go:embed receive.sh
	receiveScript string
	//go:embed proxy.sh
	proxyScript string
)

const (
	// home holds our tools and our state. The scripts know it too.
	home       = "/epinio-dev"
	homeVolume = "epinio-dev"
	shell      = home + "/bin/sh"
	// sourceFolder has the source as it is, for builds in the pod. Buildpacks change the workspace.
	sourceFolder  = home + "/source"
	copyContainer = "dev-copy"
)

// An App is the one that is worked on, as it is deployed.
type App struct {
	// DevName is that of the objects that are made for it.
	DevName  string
	Values   appspec.Values
	Objects  []*unstructured.Unstructured
	Settings settings.Settings
	Policy   podpolicy.Policy
}

// An Image is what a pod starts from.
type Image struct {
	appspec.Image
	// Folders can be written to.
	Folders []string
	// Port is where the app listens.
	Port int32
}

// Builds reports whether the pod has a builder.
func (i Image) Builds() bool { return i.Engine == "" }

func (a App) name() string { return a.Values.Record.Name }

func (a App) labels() labels.Set {
	return labels.Merge(names.Dev.Labels(a.name()), a.selector())
}

func (a App) selector() labels.Set { return labels.Set{names.DevLabel: a.DevName} }

// podLabels must keep the pod out of the app's own Services. Its name lets it call the apps that allow this one.
func (a App) podLabels() (labels.Set, error) {
	own := labels.Merge(a.Values.Workload.Labels.Pods, a.labels())
	selects := func(object *unstructured.Unstructured) bool {
		selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
		return object.GetKind() == "Service" && len(selector) > 0 && labels.SelectorFromSet(selector).Matches(own)
	}
	if slices.ContainsFunc(a.Objects, selects) {
		delete(own, names.NameLabel)
	}
	if i := slices.IndexFunc(a.Objects, selects); i >= 0 {
		return nil, fault.Invalid.Errorf("the Service %s would send the app's requests to the pod of dev",
			a.Objects[i].GetName()).
			Advise("Its chart must select by the label %s too.", names.ComponentLabel)
	}
	return own, nil
}

// proxyPort is one that the app does not use.
func (a App) proxyPort(image Image) int32 {
	taken := append(slices.Collect(maps.Values(a.Values.Workload.Ports)), image.Port)
	port := int32(18080)
	for slices.Contains(taken, port) {
		port++
	}
	return port
}

// Check refuses an app that no pod can be made for.
func (a App) Check() error {
	_, err := a.job(Image{})
	return err
}

// HasVolumes reports whether the pod gets empty folders in place of volumes of the app.
func (a App) HasVolumes() bool {
	template, _ := oneoff.BorrowPod(a.Objects, appspec.Web) // Check tells if there is none
	return len(jobs.ClaimsOf(template.Spec)) > 0
}

func (a App) job(image Image) (*batchv1.Job, error) {
	template, err := oneoff.BorrowPod(a.Objects, appspec.Web)
	if err != nil {
		return nil, err
	}
	template.Labels, err = a.podLabels()
	if err != nil {
		return nil, err
	}
	pod := &template.Spec
	pod.TerminationGracePeriodSeconds = new(int64(2 * lingerSeconds))
	if image.PullSecret != "" {
		pod.ImagePullSecrets = podpolicy.PullSecrets([]string{image.PullSecret})
	}
	for i, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim != nil { // unrecorded code gets none of the app's files
			pod.Volumes[i].VolumeSource = emptyFolder()
		}
	}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: homeVolume, VolumeSource: emptyFolder()})

	app := a.appContainer(pod.Containers[0], image)
	copier := corev1.Container{
		Name: copyContainer, Image: app.Image, SecurityContext: app.SecurityContext, Resources: app.Resources,
		Command:      podpolicy.EscapeCommand(append([]string{shell, "-c", copyScript, "copy"}, image.Folders...)...),
		VolumeMounts: mounts(nil),
	}
	pod.InitContainers = append(pod.InitContainers, a.toolsContainer(), copier)
	pod.Containers = []corev1.Container{app, a.proxyContainer(image)}
	if image.Builds() {
		builder, volumes := staging.Build{
			App: a.name(), Builder: image.Builder, Settings: a.Settings, Policy: a.Policy,
			Bindings: a.Values.Record.Stable().Spec.Staging.Bindings,
		}.Rebuilder()
		builder.SecurityContext.RunAsNonRoot = new(true)
		builder.SecurityContext.RunAsUser = app.SecurityContext.RunAsUser
		builder.SecurityContext.RunAsGroup = app.SecurityContext.RunAsGroup
		builder.VolumeMounts = append(builder.VolumeMounts, mounts(image.Folders)...)
		pod.Containers, pod.Volumes = append(pod.Containers, builder), append(pod.Volumes, volumes...)
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: names.Job(a.DevName, "pod", names.NewID()), Labels: a.labels()},
		Spec:       batchv1.JobSpec{Template: template, BackoffLimit: new(int32(0))},
	}, nil
}

func (a App) appContainer(app corev1.Container, image Image) corev1.Container {
	app.Image, app.Lifecycle = image.Reference, linger()
	app.Command = podpolicy.EscapeCommand(shell, "-c", superviseScript, "supervise")
	app.Env = slices.DeleteFunc(app.Env, func(variable corev1.EnvVar) bool { return variable.Name == "PORT" })
	app.Env = append(app.Env,
		corev1.EnvVar{Name: "PORT", Value: strconv.Itoa(int(image.Port))},
		// Python takes a file for unchanged if it has the same size and was written in the same second.
		corev1.EnvVar{Name: "PYTHONDONTWRITEBYTECODE", Value: "1"})
	own := app.VolumeMounts
	app.VolumeMounts = mounts(image.Folders)
	for _, mount := range own {
		isInCopy := slices.ContainsFunc(image.Folders, func(folder string) bool {
			return strings.HasPrefix(path.Clean(mount.MountPath)+"/", folder+"/")
		})
		if isInCopy && !mount.ReadOnly { // where a build would remove the mount point
			app.Command = append(app.Command, podpolicy.EscapeCommand(mount.MountPath)...)
		} else {
			app.VolumeMounts = append(app.VolumeMounts, mount)
		}
	}
	app.SecurityContext = cmp.Or(app.SecurityContext, &corev1.SecurityContext{})
	if image.Builds() && !a.Policy.AssignsUIDs { // so that it can read whatever a build leaves
		app.SecurityContext.RunAsUser, app.SecurityContext.RunAsGroup = &image.Builder.UID, &image.Builder.GID
	}
	return app
}

func (a App) toolsContainer() corev1.Container {
	const install = "mkdir $0 && cp /bin/busybox $0 && $0/busybox --install -s $0"
	tools := a.helper("dev-tools", a.Settings.BusyboxImage, install, home+"/bin")
	tools.VolumeMounts = mounts(nil)
	return tools
}

func (a App) proxyContainer(image Image) corev1.Container {
	port := a.proxyPort(image)
	proxy := a.helper("dev-proxy", a.Settings.SocatImage, proxyScript,
		"proxy", strconv.Itoa(int(port)), strconv.Itoa(int(image.Port)))
	proxy.Ports, proxy.Lifecycle = []corev1.ContainerPort{{Name: "http", ContainerPort: port}}, linger()
	proxy.Env = []corev1.EnvVar{{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"},
	}}}
	return proxy
}

func (a App) helper(name, image string, scriptAndArguments ...string) corev1.Container {
	security := podpolicy.RestrictedContainer()
	if !a.Policy.AssignsUIDs {
		security.RunAsUser, security.RunAsGroup = new(int64(podpolicy.Nobody)), new(int64(podpolicy.Nobody))
	}
	return corev1.Container{
		Name: name, Image: a.Settings.Mirrored(image), SecurityContext: security,
		Command:   podpolicy.EscapeCommand(append([]string{"/bin/sh", "-c"}, scriptAndArguments...)...),
		Resources: podpolicy.HelperResources("256Mi"),
	}
}

// mounts puts the copies of folders in the place of the image's.
func mounts(folders []string) []corev1.VolumeMount {
	all := []corev1.VolumeMount{{Name: homeVolume, MountPath: home}}
	for i, folder := range folders {
		all = append(all, corev1.VolumeMount{Name: homeVolume, SubPath: "folders/" + strconv.Itoa(i), MountPath: folder})
	}
	return all
}

// lingerSeconds is how long a pod that is replaced goes on serving, since proxies learn late that it is going.
const lingerSeconds = 2

func linger() *corev1.Lifecycle {
	return &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: lingerSeconds}}}
}

func emptyFolder() corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}
