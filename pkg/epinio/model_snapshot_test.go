package epinio_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A snapshot is what the model test sees of the app shop and its surroundings, without the plugin's help.
// Only the record and the history are read through its code.
type snapshot struct {
	cluster *memcluster.Cluster
	values  appspec.Values
	history helm.History
	// deployment is nil if there is none.
	deployment *appsv1.Deployment
	// serving are the stable version's instances, and canary those of a canary.
	serving, canary []memcluster.Instance
	// volume is the app's own.
	volume *corev1.PersistentVolumeClaim
	// mail is the configuration, and database the volume of the service db.
	mail     *corev1.Secret
	database *corev1.PersistentVolumeClaim
	// data and password are what that volume has, and backups is the volume of its backups.
	data, password string
	backups        *corev1.PersistentVolumeClaim
}

func look(cluster *memcluster.Cluster) snapshot {
	volume := names.DataVolume("shop", "data")
	s := snapshot{
		cluster: cluster, canary: cluster.Serving(memcluster.Namespace, "shop-canary"),
		volume:     memcluster.Get[*corev1.PersistentVolumeClaim](cluster, memcluster.Namespace, volume),
		deployment: memcluster.Get[*appsv1.Deployment](cluster, memcluster.Namespace, "shop"),
		mail:       memcluster.Get[*corev1.Secret](cluster, memcluster.Namespace, "mail"),
		database:   memcluster.Get[*corev1.PersistentVolumeClaim](cluster, memcluster.Namespace, "data-svc-db-0"),
	}
	s.backups = memcluster.Get[*corev1.PersistentVolumeClaim](cluster, memcluster.Namespace, "epinio-backups-svc-db")
	if s.database != nil {
		s.data, s.password = cluster.Data(s.database)
	}
	isCanary := func(i memcluster.Instance) bool { return i.Canary }
	s.serving = slices.DeleteFunc(cluster.Serving(memcluster.Namespace, "shop"), isCanary)
	if connection, err := kube.Connect(cluster.Client(memcluster.Developer), nil); err == nil {
		app, _ := appstore.Load(context.Background(), connection, "shop") // there may be none
		s.values, s.history = app.Values, app.History
	}
	return s
}

func (s snapshot) spec() appspec.Spec { return s.values.Record.Stable().Spec }

// image is the one that new instances would run.
func (s snapshot) image() string {
	if s.deployment == nil {
		return ""
	}
	return s.deployment.Spec.Template.Spec.Containers[0].Image
}

// needsSecret reports whether new instances would mount a Secret, or take a variable from it.
func (s snapshot) needsSecret(name string) bool {
	if s.deployment == nil {
		return false
	}
	pod := s.deployment.Spec.Template.Spec
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.Secret != nil && v.Secret.SecretName == name
	}) || slices.ContainsFunc(pod.Containers[0].Env, func(v corev1.EnvVar) bool {
		return v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && v.ValueFrom.SecretKeyRef.Name == name
	})
}

// hasServed reports whether the Deployment's present template has been rolled out to at least one instance.
func (s snapshot) hasServed() bool {
	return s.deployment != nil && len(s.deployment.Status.Conditions) > 0 && *s.deployment.Spec.Replicas > 0
}

// isWell reports whether all instances take traffic, and are alike.
func (s snapshot) isWell() bool {
	return s.hasServed() && len(s.serving) == int(*s.deployment.Spec.Replicas) &&
		!slices.ContainsFunc(s.serving, func(i memcluster.Instance) bool { return !reflect.DeepEqual(i, s.serving[0]) })
}

// A memory is what a user could know from a sequence so far.
type memory struct {
	// served are the images that have, newest first. Promised are those for which a command has also succeeded.
	served, promised []string
	// versions describe each instance that has taken traffic.
	versions []string
	// releases name each image, command and service that a release command has run for.
	releases []string
}

func (m memory) clone() memory {
	return memory{slices.Clone(m.served), slices.Clone(m.promised), slices.Clone(m.versions), slices.Clone(m.releases)}
}

// version leaves out the variables that come from bindings, which are no part of an app.
func version(i memcluster.Instance) string {
	return fmt.Sprint(i.Image, " A=", i.Variables["A"], " B=", i.Variables["B"])
}

func (m *memory) notice(now snapshot) {
	for _, instance := range now.serving {
		m.versions = appspec.Set(m.versions, []string{version(instance)})
	}
	if now.hasServed() {
		m.served = slices.Insert(appspec.Without(m.served, now.image()), 0, now.image())
	}
	m.promised = slices.DeleteFunc(slices.Clone(m.promised), func(image string) bool { // an accident may take the registry
		return !now.cluster.CanPull(image)
	})
}

func (m *memory) learn(t transition) {
	for _, w := range t.writes {
		job, isJob := w.Object.(*batchv1.Job)
		if !isJob || w.Verb != "create" || job.Labels[names.ProcessLabel] != "release" ||
			job.Namespace != memcluster.Namespace {
			continue
		}
		container := job.Spec.Template.Spec.Containers[0]
		m.releases = appspec.Set(m.releases, []string{container.Image, container.Command[len(container.Command)-1]})
		if slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "DB_HOST" }) {
			m.releases = appspec.Set(m.releases, []string{"db"})
		}
	}
	if t.is("app rebase", "app rollback") { // neither brings new code, and neither runs it
		m.releases = appspec.Set(m.releases, []string{t.after.values.Record.Image.Reference}, t.after.spec().Services)
	}
	if t.is("app canary abort") && t.before.values.Record.Canary != nil { // the stable version has served with these
		m.releases = appspec.Set(m.releases, t.before.values.Record.Canary.StableSpec.Services)
	}
	switch {
	case t.is("app delete") && len(t.writes) > 0:
		m.promised = nil
	case t.err == nil && t.result.Effect == epinio.Deployed && t.after.isWell() && t.after.history.Head().Settled():
		m.promised = appspec.Set(m.promised, []string{t.after.image()})
	}
}
