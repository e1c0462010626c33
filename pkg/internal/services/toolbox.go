package services

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/toolpod"
)

// A toolbox describes the pods and the volume by which a service's data is worked on, given its chart's objects.
type toolbox struct {
	namespace  string
	record     serviceplan.Record
	operations catalogspec.Operations
	settings   settings.Settings
	policy     podpolicy.Policy
}

// newToolbox takes the operations from the entry as it is now, so that an instance which is older than they has them
// too. The entry is nil if it is gone.
func newToolbox(namespace string, record serviceplan.Record, entry *serviceplan.Entry, survey release.Survey) toolbox {
	var offered, builtIn catalogspec.Operations
	if entry != nil && entry.Spec.Chart == record.Entry.Chart {
		offered = entry.Spec.Operations
	}
	if name, ok := strings.CutPrefix(record.Entry.Chart, "builtin:"); ok { // an older plugin may have published it
		own, _ := catalog.Services.BuiltIn(name)
		builtIn = own.Spec.Operations
	}
	return toolbox{namespace, record, cmp.Or(offered, record.Entry.Operations, builtIn), survey.Settings, survey.Policy}
}

func (t toolbox) release() string { return names.ServiceRelease(t.record.Name) }

func (t toolbox) facts() backupplan.Facts {
	return backupplan.Facts{
		Name: t.record.Name, What: "the service " + t.record.Name, Source: t.record.Catalog,
		Operations: t.operations, Scheduled: t.record.Backup.Schedule != "",
	}
}

// check refuses a draft that needs an operation which the entry does not have.
func (t toolbox) check(draft serviceplan.Draft) error {
	if draft.Data.Rotating() {
		if err := t.facts().Require("rotate", t.operations.Rotate); err != nil {
			return err
		}
	}
	if t.record.Backup.Schedule != "" && t.operations.Backup.InServer {
		return fault.Invalid.Errorf("a %s can have no schedule, since its backup runs only inside the server",
			t.record.Catalog).
			Advise("Run this from a job of your own: kubectl epinio service backup %s", t.record.Name)
	}
	if t.record.Backup != (backupplan.Policy{}) {
		return t.facts().Require("backup", t.operations.Backup.Operation)
	}
	return nil
}

// addSchedule returns an adjuster that also adds the CronJob, if there is a schedule. So any chart can have one.
func (t toolbox) addSchedule(adjust helm.Adjuster) helm.Adjuster {
	backup := t.record.Backup
	if backup.Schedule == "" {
		return adjust
	}
	add := func(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		if len(objects) == 0 || kubeobj.IsHook(objects[0]) { // hooks are adjusted apart from the rest
			return objects, nil
		}
		spec, err := t.spec(objects)
		if err != nil {
			return nil, err
		}
		job, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec.CronJob(backup.Schedule, backup.Kept()))
		delete(job, "status")
		return append(objects, &unstructured.Unstructured{Object: job}), err
	}
	if adjust == nil {
		return add
	}
	return adjust.Then(add)
}

func (t toolbox) volume(objects []*unstructured.Unstructured) *corev1.PersistentVolumeClaim {
	name := names.BackupVolume(t.release())
	meta := metav1.ObjectMeta{
		Name: name, Labels: map[string]string{names.BackupsLabel: name, names.BackupsOfLabel: t.record.Name},
	}
	size := t.record.Backup.VolumeSize(slices.Collect(maps.Values(kubeobj.ClaimSizes(objects...)))...)
	return kube.NewClaim(meta, cmp.Or(t.settings.BackupStorageClass, t.settings.StorageClass), size)
}

// bareSpec is enough to list and send backups, which outlive the service.
func (t toolbox) bareSpec() toolpod.Spec {
	spec := toolpod.Spec{
		Name: t.release(), Claim: names.BackupVolume(t.release()), Image: t.settings.Mirrored(toolpod.BusyBox),
		Operations: t.operations, Source: t.record.Catalog, Series: t.record.BackupSeries, Policy: t.policy,
	}
	if folder := t.record.Backup.Folder(t.namespace, t.record.Name); folder != "" {
		spec.Bucket = toolpod.Bucket{
			Folder: folder, Credentials: t.record.Backup.Credentials, Image: t.settings.Mirrored(t.settings.RcloneImage),
		}
	}
	return spec
}

var leastToolMemory = resource.MustParse("256Mi")

func (t toolbox) spec(objects []*unstructured.Unstructured) (toolpod.Spec, error) {
	spec := t.bareSpec()
	image, err := t.operations.ImageFor(t.record.Settings)
	if err != nil {
		return spec, err
	}
	spec.Image = t.settings.Mirrored(image)
	if pod := serverTemplate(objects); pod != nil {
		server := t.serverContainer(pod)
		spec.Image = cmp.Or(spec.Image, server.Image)
		if limit := server.Resources.Limits.Memory(); limit.Cmp(leastToolMemory) >= 0 {
			spec.Memory = limit.String()
		}
		spec.Adjust = func(own *corev1.PodSpec) {
			own.ImagePullSecrets, own.NodeSelector, own.Tolerations =
				pod.Spec.ImagePullSecrets, pod.Spec.NodeSelector, pod.Spec.Tolerations
		}
	}
	if spec.Image == "" {
		return spec, fault.Invalid.
			Errorf("the chart of %s has no server whose image its operations could use", t.record.Name).
			Advise("Ask whoever publishes the catalog to add operations.image to the entry.")
	}
	return spec, t.connect(&spec, objects)
}

// serverTemplate returns the pod of a chart's first StatefulSet, or else of its first Deployment, or nil.
func serverTemplate(objects []*unstructured.Unstructured) *corev1.Pod {
	var templates []corev1.PodTemplateSpec
	for _, set := range kubeobj.OfKind[appsv1.StatefulSet]("StatefulSet", objects...) {
		templates = append(templates, set.Spec.Template)
	}
	for _, deployment := range kubeobj.OfKind[appsv1.Deployment]("Deployment", objects...) {
		templates = append(templates, deployment.Spec.Template)
	}
	if len(templates) == 0 || len(templates[0].Spec.Containers) == 0 {
		return nil
	}
	return &corev1.Pod{ObjectMeta: templates[0].ObjectMeta, Spec: templates[0].Spec}
}

func (t toolbox) serverContainer(pod *corev1.Pod) corev1.Container {
	for _, container := range pod.Spec.Containers {
		if container.Name == t.operations.Container {
			return container
		}
	}
	return podstatus.MainContainer(pod)
}

// connect says where the connection details are. It goes by what is rendered, since a schedule is made together with
// the service.
func (t toolbox) connect(spec *toolpod.Spec, objects []*unstructured.Unstructured) error {
	var chosen string
	if connection := t.record.Entry.Connection; connection != nil {
		secret, service, err := catalogspec.ConnectionNames(*connection, t.release(), t.namespace)
		if err != nil {
			return err
		}
		spec.Secrets, chosen = []string{secret}, service
	} else {
		for _, secret := range kubeobj.OfKind[corev1.Secret]("Secret", objects...) {
			if slices.Contains(t.record.SecretTypes, string(cmp.Or(secret.Type, corev1.SecretTypeOpaque))) {
				spec.Secrets = append(spec.Secrets, secret.Name)
			}
		}
	}
	all := rankEndpoints(kubeobj.OfKind[corev1.Service]("Service", objects...), chosen)
	if len(all) > 0 && (chosen == "" || chosen == all[0].Name) {
		chosen, spec.Port = all[0].Name, strconv.Itoa(int(all[0].Spec.Ports[0].Port))
	}
	if chosen != "" {
		spec.Host = chosen + "." + t.namespace + ".svc"
	}
	return nil
}
