package names

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The labels by which objects are found. Those under app.kubernetes.io are the ones that upstream's charts set too.
const (
	NameLabel      = "app.kubernetes.io/name"
	ComponentLabel = "app.kubernetes.io/component"
	ManagedByLabel = "app.kubernetes.io/managed-by"
	InstanceLabel  = "app.kubernetes.io/instance"

	// AppLabel is on everything that we make for an app, and on nothing else.
	AppLabel     = "epinio.io/app"
	ProcessLabel = "epinio.io/process"
	StageLabel   = "epinio.io/stage-id"

	// BackupsLabel is on a volume of backups, and on the pods that work on that data. Its value is the volume's name.
	BackupsLabel = "epinio.io/backups"
	// BackupsOfLabel is on the volume of a service's backups, with the service's name.
	BackupsOfLabel = "epinio.io/backups-of"
	// DataOfLabel is on the Secret with a service's data record, with the service's name.
	DataOfLabel = "epinio.io/data-of"
	// ChartOfLabel is on the Secrets with a release's chart archives, with the release's name.
	ChartOfLabel = "epinio.io/chart-of"

	// DevLabel is on the pod of "dev" and on what leads to it. Its value is a DevName.
	DevLabel = "epinio.io/dev"

	// PreviewLabel and SystemLabel are on the Job that owns a preview.
	PreviewLabel = "epinio.io/preview"
	SystemLabel  = "epinio.io/system"
)

// ReleaseAnnotation is Helm's mark on the objects of a release.
const ReleaseAnnotation = "meta.helm.sh/release-name"

// StandbyAnnotation is on a staging Job that waits for the next save, and is no build yet.
const StandbyAnnotation = "epinio.io/standby"

// A Component is the role of an object within an app.
type Component string

// The components.
const (
	Application Component = "application"
	// Canary has the pods of a new web process that runs beside the present one.
	Canary      Component = "canary"
	Environment Component = "environment"
	Staging     Component = "staging"
	Probe       Component = "probe"
	Command     Component = "command"
	Dev         Component = "dev"
	FailedLog   Component = "failed-log"
)

// Labels returns the labels for an object of this component.
func (c Component) Labels(app string) map[string]string {
	return map[string]string{AppLabel: app, NameLabel: app, ComponentLabel: string(c), ManagedByLabel: "epinio"}
}

// Of selects this component's objects of one app.
func (c Component) Of(app string) metav1.ListOptions {
	options := c.OfAll()
	options.LabelSelector += "," + NameLabel + "=" + app
	return options
}

// OfAll selects this component's objects of every app. A canary counts as a part of the application.
func (c Component) OfAll() metav1.ListOptions {
	if c == Application { // others' charts make those too, and do not know our label
		return metav1.ListOptions{LabelSelector: fmt.Sprintf("%s in (%s,%s)", ComponentLabel, Application, Canary)}
	}
	return metav1.ListOptions{LabelSelector: ComponentLabel + "=" + string(c) + "," + AppLabel}
}

// Everything selects all that we made for an app.
func Everything(app string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: AppLabel + "=" + app}
}
