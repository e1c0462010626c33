package appspec

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Surroundings are the facts besides the Record that decide what runs.
type Surroundings struct {
	Namespace    string
	Settings     settings.Settings
	Policy       podpolicy.Policy
	Bindings     []Binding
	Certificates []Certificate
	UserConfig   chartvalue.Typed
	// TLSHosts are those that the chart serves over TLS by its own choice.
	TLSHosts []string
	// Start is kept from the running values, or renewed to restart the app.
	Start string
	// ProcessStarts are the same for single processes.
	ProcessStarts map[string]string
	// Claims are those of the app's volumes that exist, by the volume's name.
	Claims map[string]Claim
	// NoBudgets means that the user may not make PodDisruptionBudgets.
	NoBudgets bool
}

// Generate returns the values for deploying a valid record. With no image yet, charts get nothing to render.
func Generate(r Record, around Surroundings) Running {
	if r.Image.Reference == "" {
		return Running{Epinio: Contract{AppName: r.Name}}
	}
	if r.Canary != nil {
		stable := Generate(r.Stable(), around)
		stable.Workload.Canary = canaryValues(r, stable, around)
		return stable
	}
	spec := r.Spec
	routes := around.routes(r)
	running := Running{
		Epinio: Contract{
			AppName: r.Name, ImageURL: r.Image.Reference, Username: r.User, StageID: r.Image.StageID, Start: around.Start,
			ReplicaCount: spec.replicas(spec.Instances), Env: []Variable{}, Routes: routes,
			TLSIssuer: around.Settings.TLSIssuer, Ingress: cmp.Or(around.Settings.IngressClass, r.IngressClass),
		},
		UserConfig: around.UserConfig, ChartConfig: r.Chart.Config,
		Workload: Workload{
			Name: names.Workload(r.Name), Port: r.Port(), HealthCheck: cmp.Or(spec.Runtime.HealthCheck, checkPort),
			Processes: r.processes(around), Tasks: r.tasks(around), Autoscale: spec.autoscale(),
			HealthTimeout: seconds(spec.Runtime.HealthCheckTimeout), Liveness: spec.Runtime.liveness(),
			Protocol: spec.Runtime.Protocol, Ports: spec.Runtime.Ports,
			Volumes: r.volumes(around), VolumeGroup: spec.volumeGroup(around.Policy),
			Annotations: spec.Runtime.Annotations, Labels: spec.Runtime.Labels, ServiceAccount: spec.Runtime.ServiceAccount,
			Hosts: hosts(r.Name, routes, around.Settings), Gateway: ParseGateway(around.Settings.Gateway),
			Access:    spec.access(len(routes) > 0, around.Settings),
			Identity:  r.Image.Identity(around.Policy),
			Placement: around.Settings.AppPlacement.On(r.Image.Architecture),
		},
	}
	running.route(spec.Runtime, around.Settings)
	if r.Scaled {
		running.Workload.Spread = &Spread{Zones: around.Settings.SpreadOverZones}
	}
	if r.Image.PullSecret != "" {
		running.Workload.PullSecrets = []string{r.Image.PullSecret}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Environment)) {
		running.Epinio.Env = append(running.Epinio.Env, Variable{key, spec.Environment[key]})
	}
	if len(spec.Environment) > 0 {
		running.Workload.EnvironmentSecret = r.secretName("env", spec.Environment)
	}
	asksByHTTP := strings.HasPrefix(spec.Runtime.HealthCheck, "/") || strings.HasPrefix(spec.Runtime.Liveness, "/")
	if asksByHTTP && len(routes) > 0 {
		running.Workload.HealthHost = strings.Replace(routes[0].Domain, "*", "health", 1) // a wildcard is no valid Host
	}
	running.Workload.URLs = running.urls(around, spec.Runtime.ForceHTTPS)
	running.bind(r, around.Bindings)
	return running
}

// secretName leaves the content out when there is no salt to hide it.
func (r Record) secretName(purpose string, content map[string]string) string {
	if r.Salt == "" {
		return names.Part(r.Name, purpose)
	}
	return names.Part(r.Name, purpose) + "-" + Digest(r.Salt, content)[:10]
}

func (s Spec) replicas(wanted int32) int32 {
	if s.Stopped {
		return 0
	}
	return wanted
}

func (s Spec) autoscale() *Autoscale {
	a := s.Runtime.Autoscale
	if a == nil || s.replicas(s.Instances) == 0 {
		return nil
	}
	return &Autoscale{Min: max(a.Min, 1), Max: a.Max, CPU: cmp.Or(a.CPU, 70)}
}

// SomeNumericUser stands for an image's user when all that is known is that it is a number other than root's.
const SomeNumericUser = "(numeric)"

// Identity returns who runs the image. The kubelet can tell that a user is not root only from a number.
func (i Image) Identity(policy podpolicy.Policy) Identity {
	user, _, _ := strings.Cut(i.User, ":")
	uid, err := strconv.Atoi(user)
	switch {
	case policy.AssignsUIDs, user == SomeNumericUser, err == nil && uid > 0:
		return Identity{}
	case i.UID > 0:
		return Identity{UID: i.UID, GID: i.GID}
	case i.Builder.UID > 0: // the owner of the app's files
		return Identity{UID: i.Builder.UID, GID: i.Builder.GID}
	case policy.AllowsRoot:
		return Identity{Root: true}
	default:
		return Identity{UID: podpolicy.Nobody, GID: podpolicy.Nobody}
	}
}
