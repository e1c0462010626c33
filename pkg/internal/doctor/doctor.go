// Package doctor finds out whether pushing will work, by doing each part of it once.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
)

// A Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Unknown Status = "unknown" // it could not be checked
	Problem Status = "problem"
)

// A Finding is one check's result.
type Finding struct {
	Check    string   `json:"check"`
	Status   Status   `json:"status"`
	Message  string   `json:"message"`
	Evidence []string `json:"evidence,omitempty"`
	Remedy   string   `json:"remedy,omitempty"`
}

var order = []string{"cluster", "permissions", "settings", "ingress", "builder", "storage", "push", "pull"}

type doctor struct {
	cluster  *kube.Cluster
	report   progress.Reporter
	testApp  string // the name under which test objects are made
	settings settings.Settings
	policy   podpolicy.Policy

	mu       sync.Mutex
	findings []Finding
}

func (d *doctor) note(check string, status Status, format string, args ...any) {
	d.add(Finding{Check: check, Status: status, Message: fmt.Sprintf(format, args...)})
}

// failed records an error, if there is one.
func (d *doctor) failed(check string, err error) bool {
	if err != nil {
		explained := fault.Explain(err)
		d.add(Finding{check, Problem, explained.Error(), explained.Evidence, explained.Advice})
	}
	return err != nil
}

// hints passes on only what a wait is for. The rest of a test's progress would be noise.
func (d *doctor) hints(event progress.Event) {
	if event.Kind == progress.Hint || event.Kind == progress.Warning {
		d.report.Send(event)
	}
}

func (d *doctor) add(finding Finding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.findings = append(d.findings, finding)
}

// Examine runs every check that can be run, and removes what it has made. The wish is as for a push.
func Examine(ctx context.Context, cluster *kube.Cluster, wish appspec.Staging, report progress.Reporter) []Finding {
	d := &doctor{cluster: cluster, report: report, testApp: "epinio-doctor-" + names.NewID()[:6]}
	step := report.Beginf("Examining namespace %s (context %s)", cluster.Namespace, cluster.Context)
	if d.checkCluster(ctx) {
		d.checkPermissions(ctx)
		d.checkIngress(ctx)
		d.checkBuild(ctx, wish)
		d.checkData(ctx)
	}
	step.Endf("Examined namespace %s (context %s)", cluster.Namespace, cluster.Context)
	var all []Finding
	for _, check := range order {
		found := slices.DeleteFunc(slices.Clone(d.findings), func(f Finding) bool { return f.Check != check })
		if len(found) == 0 {
			found = []Finding{{Check: check, Status: Unknown, Message: "not checked, because of the problems above"}}
		}
		all = append(all, found...)
	}
	// Only a namespace with services has these.
	return append(all, slices.DeleteFunc(d.findings, func(f Finding) bool { return f.Check != dataCheck })...)
}

func (d *doctor) checkCluster(ctx context.Context) bool {
	var err error
	d.policy, err = d.cluster.Policy(ctx)
	if d.failed("cluster", err) {
		return false
	}
	server, err := d.cluster.Discovery().ServerVersion()
	if d.failed("cluster", err) {
		return false
	}
	if found, err := version.ParseGeneric(server.GitVersion); err == nil && found.LessThan(version.MajorMinor(1, 30)) {
		d.failed("cluster", fault.Failed.Errorf("Kubernetes %s is too old", server.GitVersion).
			Advise("Upgrade it to 1.30 or newer."))
	} else {
		d.note("cluster", OK, "Kubernetes %s", server.GitVersion)
	}
	d.settings, err = settingstore.Load(ctx, d.cluster, d.report)
	if d.failed("settings", err) {
		return false
	}
	d.note("settings", OK, "the domain is %s", d.settings.Domain)
	return true
}

func (d *doctor) checkPermissions(ctx context.Context) {
	write := []string{"get", "create", "patch", "delete"}
	routeKind := "ingresses.networking.k8s.io"
	if d.settings.Gateway != "" {
		routeKind = "httproutes.gateway.networking.k8s.io"
	}
	access, err := d.cluster.Access(ctx)
	if err == nil {
		err = access.Require(ctx, slices.Concat(release.Permissions(),
			kube.Permissions("pods/exec", "create"), kube.Permissions("pods/portforward", "create"),
			kube.Permissions("jobs.batch", "list", "create", "patch", "delete", "deletecollection"),
			kube.Permissions("persistentvolumeclaims", "get", "list", "watch", "create", "delete"),
			kube.Permissions("deployments.apps", append(write, "list", "watch")...),
			kube.Permissions("services", write...), kube.Permissions(routeKind, write...)))
	}
	if !d.failed("permissions", err) {
		d.note("permissions", OK, "you may push")
	}
}

func (d *doctor) checkIngress(ctx context.Context) {
	if gateway := appspec.ParseGateway(d.settings.Gateway); gateway != nil {
		gateways := schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "gateways"}
		switch _, err := d.cluster.Dynamic.Resource(gateways).Namespace(gateway.Namespace).
			Get(ctx, gateway.Name, metav1.GetOptions{}); {
		case apierrors.IsForbidden(err):
			d.note("ingress", Unknown, "you may not read the Gateway %s; an admin's run of doctor can tell", d.settings.Gateway)
		case err != nil:
			d.failed("ingress", fault.Failed.Errorf("the Gateway %s is not there: %w", d.settings.Gateway, err).
				Advise("Create it, or correct the setting gateway."))
		default:
			d.note("ingress", OK, "routes go through the Gateway %s", d.settings.Gateway)
		}
		return
	}
	found, err := routes.Controllers(ctx, d.cluster)
	if d.failed("ingress", err) {
		return
	}
	if !found.Listed {
		d.note("ingress", Unknown, "you may not list ingress classes; an admin's run of doctor can tell")
		return
	}
	wanted := cmp.Or(d.settings.IngressClass, found.ClassFor([]string{d.settings.Domain}, "", false))
	var known []string
	for _, class := range found.Classes {
		if class.Name == wanted || wanted == "" && class.Default {
			d.note("ingress", OK, "routes go through the ingress class %s", class.Name)
			return
		}
		known = append(known, class.Name)
	}
	if found.OnGKE && wanted == "" {
		d.note("ingress", OK, "each host gets a load balancer of Google's, which is charged for")
		return
	}
	d.failed("ingress",
		fault.Failed.Errorf("there is no ingress class %s", cmp.Or(d.settings.IngressClass, "that is the default")).
			Advise("Install an ingress controller, or set ingressClass to one of those that there are: %s.",
				cmp.Or(strings.Join(known, ", "), "none")))
}

func (d *doctor) checkBuilder(ctx context.Context, wish string, login registry.Login) (appspec.Builder, bool) {
	name, err := catalog.Builder(ctx, d.cluster, wish, d.settings)
	if d.failed("builder", err) {
		return appspec.Builder{}, false
	}
	builder, err := image.Inspector{
		Cluster: d.cluster, App: d.testApp, Login: login, Settings: d.settings, Policy: d.policy,
	}.Builder(ctx, name, appspec.Builder{})
	if d.failed("builder", err) {
		return builder, false
	}
	nodes := image.Architectures(ctx, d.cluster)
	if builder.Architecture != "" && len(nodes) > 0 && !slices.Contains(nodes, builder.Architecture) {
		d.failed("builder",
			fault.Failed.Errorf("%s is for %s, and the cluster is %s", name, builder.Architecture, strings.Join(nodes, " and ")).
				Advise("Choose a builder for that architecture with the setting builder."))
		return builder, false
	}
	d.note("builder", OK, "%s, for %s, with Platform API %s", name,
		cmp.Or(builder.Architecture, "several architectures"), builder.PlatformAPI)
	return builder, true
}
