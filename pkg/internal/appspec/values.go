package appspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Values are a release's values: what runs, and beside it what was asked for.
type Values struct {
	Running
	Record Record `json:"record,omitzero"`
}

// Running is what charts render.
type Running struct {
	// These three are upstream's contract with app charts.
	Epinio      Contract          `json:"epinio"`
	UserConfig  chartvalue.Typed  `json:"userConfig,omitempty"`
	ChartConfig map[string]string `json:"chartConfig,omitempty"`
	// Workload is what we add to it.
	Workload Workload `json:"workload,omitzero"`
}

// Deployed reports whether there is anything to render.
func (r Running) Deployed() bool { return r.Epinio.ImageURL != "" }

// Contract holds the keys that upstream gives every app chart.
type Contract struct {
	AppName        string       `json:"appName"`
	ImageURL       string       `json:"imageURL"`
	Username       string       `json:"username"`
	ReplicaCount   int32        `json:"replicaCount"`
	StageID        string       `json:"stageID"`
	Env            []Variable   `json:"env"`
	Configurations []string     `json:"configurations"`
	ConfigPaths    []ConfigPath `json:"configpaths"`
	Routes         []Route      `json:"routes"`
	TLSIssuer      string       `json:"tlsIssuer"`
	Ingress        string       `json:"ingress,omitempty"`
	Gateway        string       `json:"gateway,omitempty"`
	// Start changes to force a restart.
	Start string `json:"start,omitempty"`
}

// A Variable is one of the app's own.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A ConfigPath puts a Secret in a folder below /configurations.
type ConfigPath struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// A Workload spells out what our chart renders, so that its templates hold no logic.
type Workload struct {
	Name        string `json:"name"`
	Port        int32  `json:"port"`
	HealthCheck string `json:"healthCheck"`
	// HealthHost is the Host of an HTTP health check, since many apps answer only to their own names.
	HealthHost    string           `json:"healthHost,omitempty"`
	HealthTimeout int64            `json:"healthTimeout,omitempty"`
	Liveness      *Liveness        `json:"liveness,omitempty"`
	Protocol      string           `json:"protocol,omitempty"`
	Ports         map[string]int32 `json:"ports,omitempty"`

	Volumes     []VolumeValues `json:"volumes,omitempty"`
	VolumeGroup int64          `json:"volumeGroup,omitempty"`
	Spread      *Spread        `json:"spread,omitempty"`
	Canary      *CanaryValues  `json:"canary,omitempty"`

	Processes []ProcessValues `json:"processes"`
	Tasks     []ProcessValues `json:"tasks,omitempty"`
	Autoscale *Autoscale      `json:"autoscale,omitempty"`

	// EnvironmentSecret is named by its content, so that pods which still run keep theirs.
	EnvironmentSecret string `json:"environmentSecret,omitempty"`
	// Derived are connection details that no Secret holds in that form. They are stored in DerivedSecret.
	Derived       map[string]string `json:"derived,omitempty"`
	DerivedSecret string            `json:"derivedSecret,omitempty"`
	// ExternalSecrets means that someone else creates those two.
	ExternalSecrets bool `json:"externalSecrets,omitempty"`

	Variables []corev1.EnvVar `json:"variables,omitempty"`
	Mounts    []Mount         `json:"mounts,omitempty"`
	// Services are those among the bindings.
	Services []string `json:"services,omitempty"`
	// Bindings changes with the content of what is bound.
	Bindings string `json:"bindings,omitempty"`

	// URLs are for people. No template needs them.
	URLs    []string `json:"urls,omitempty"`
	Hosts   []Host   `json:"hosts,omitempty"`
	Gateway *Gateway `json:"gateway,omitempty"`
	Access  *Access  `json:"access,omitempty"`

	IngressAnnotations map[string]string `json:"ingressAnnotations,omitempty"`
	ServiceAnnotations map[string]string `json:"serviceAnnotations,omitempty"`
	Annotations        Marks             `json:"annotations,omitzero"`
	Labels             Marks             `json:"labels,omitzero"`
	// RedirectFrom is the Gateway's listener whose requests are sent on to HTTPS.
	RedirectFrom   *Redirect `json:"redirectFrom,omitempty"`
	ServiceAccount string    `json:"serviceAccount,omitempty"`

	Identity    Identity           `json:"identity"`
	PullSecrets []string           `json:"pullSecrets,omitempty"`
	Placement   settings.Placement `json:"placement"`
}

// ProcessValues are one Deployment or CronJob.
type ProcessValues struct {
	Type      string                      `json:"type"`
	Name      string                      `json:"name"`
	Replicas  int32                       `json:"replicas"`
	Schedule  string                      `json:"schedule,omitempty"`
	Command   []string                    `json:"command,omitempty"`
	Resources corev1.ResourceRequirements `json:"resources"`
	Disks     []Disk                      `json:"disks,omitempty"`
	// Recreate means that the old instance must be gone before the new one starts.
	Recreate bool `json:"recreate,omitempty"`
	Budget   bool `json:"budget,omitempty"`
	// Shutdown and Timeout are in seconds.
	Shutdown int64  `json:"shutdown,omitempty"`
	Timeout  int64  `json:"timeout,omitempty"`
	Timezone string `json:"timezone,omitempty"`
	// Start changes to restart this process alone.
	Start string `json:"start,omitempty"`
}

// Spread asks for instances on different nodes, and if it says so in different zones.
type Spread struct {
	Zones bool `json:"zones"`
}

// A Redirect leads from a Gateway's listener for HTTP to a port for HTTPS.
type Redirect struct {
	Listener string `json:"listener"`
	Port     uint16 `json:"port"`
}

// A Mount is a folder of files from Secrets.
type Mount struct {
	Path    string                    `json:"path"`
	Sources []corev1.VolumeProjection `json:"sources"`
}

// A Host is one Ingress or HTTPRoute.
type Host struct {
	Name   string   `json:"name"`
	Domain string   `json:"domain"`
	Paths  []string `json:"paths"`
	// TLSSecret is supplied by the user, or else made by Issuer.
	TLSSecret string `json:"tlsSecret,omitempty"`
	Issuer    string `json:"issuer,omitempty"`
}

// A Gateway is the parent of HTTPRoutes.
type Gateway struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName,omitempty"`
}

// Access lists who may call the app.
type Access struct {
	Callers []Caller `json:"callers"`
}

// A Caller is an app, or with no App every pod of a namespace. No Namespace means the app's own.
type Caller struct {
	Namespace string `json:"namespace,omitempty"`
	App       string `json:"app,omitempty"`
}

// An Identity is who the processes run as. The zero value is the image's own numeric user.
type Identity struct {
	UID  int64 `json:"uid,omitempty"`
	GID  int64 `json:"gid,omitempty"`
	Root bool  `json:"root,omitempty"`
}

// RunningImage is the record's, unless a newer one was only saved. That one then tells where its predecessor is.
func (v Values) RunningImage() Image {
	image, running := v.Record.Stable().Image, v.Epinio.ImageURL
	if image.Reference == running {
		return image
	}
	repository, digest, _ := strings.Cut(running, "@")
	if pushed, _, ok := strings.Cut(image.Pushed, "@"); ok && strings.HasPrefix(image.Reference, repository+"@") {
		image.Reference, image.Pushed = running, pushed+"@"+digest
		return image
	}
	return Image{Reference: running, Launcher: v.Epinio.StageID != "" && image.Engine == ""}
}
