// Package epinio does for other tools all that the kubectl plugin does with apps, services, configurations and the
// catalog. Each of the plugin's commands is one call of this package.
//
// There is no server: a [Client] acts with the rights of the kubeconfig that it is given.
//
//	client, err := epinio.New(kubeconfig, report)
//	result, err := client.Apps().Push(ctx, epinio.PushOptions{Dir: "./shop"})
//	result, err = client.InNamespace("staging").DryRun().Apps().Scale(ctx, "shop", epinio.Web, 3)
//
// Every change returns a [Result]. Give its context a deadline: an app that never gets ready is waited for.
// If a change fails or its context ends, the previous version stays, unless the new one has taken the traffic and not
// crashed. [ExitCode] and [Explain] tell more about an error.
package epinio

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/bindings"
	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/services"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// A Client acts on one namespace. It is safe for concurrent use, and its methods that return a Client leave it as it
// is.
type Client struct {
	cluster     *kube.Cluster
	report      progress.Reporter
	dryRun      bool
	showSecrets bool
	message     string
	probation   *time.Duration
}

// New returns a client for the kubeconfig's cluster and namespace. It makes no request.
// The function report may be nil, and may be called from several goroutines at once.
func New(kubeconfig genericclioptions.RESTClientGetter, report func(Event)) (*Client, error) {
	cluster, err := kube.Connect(kubeconfig, report)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: cluster, report: report}, nil
}

// The namespaces that have a meaning of their own.
const (
	// AllNamespaces makes a client's lists cover the whole cluster. Its other calls fail.
	AllNamespaces = metav1.NamespaceAll
	// PlatformNamespace holds the catalog entries that apply to the whole cluster.
	PlatformNamespace = settings.PlatformNamespace
)

// Namespace returns the one that the client acts on.
func (c *Client) Namespace() string { return c.cluster.Namespace }

// KubeContext returns the name of the kubeconfig's context that the client acts in.
func (c *Client) KubeContext() string { return c.cluster.Context }

// InNamespace returns a client for another namespace of the same cluster.
func (c *Client) InNamespace(namespace string) *Client {
	other := *c
	other.cluster = c.cluster.In(namespace)
	return &other
}

// DryRun returns a client that writes nothing. Its changes return the steps that they would take, with a [Preview].
// What cannot be previewed, such as running a command, it refuses.
func (c *Client) DryRun() *Client {
	other := *c
	other.dryRun = true
	return &other
}

// ShowSecrets returns a client that does not mask the values of variables, configurations and services.
func (c *Client) ShowSecrets() *Client {
	other := *c
	other.showSecrets = true
	return &other
}

// WithMessage returns a client that stores a message with each revision of an app, for its history.
func (c *Client) WithMessage(message string) *Client {
	other := *c
	other.message = message
	return &other
}

// WithProbation returns a client that watches each new version of an app for that long after it has taken the traffic,
// whatever the manifest and the settings say. One that crashes meanwhile is undone. Zero means not at all.
func (c *Client) WithProbation(probation time.Duration) *Client {
	other := *c
	other.probation = &probation
	return &other
}

// ParseProbation reads a time as the manifest and the settings have it: 30s, 2m, or a number of seconds.
func ParseProbation(text string) (time.Duration, error) { return settings.ParseDuration(text) }

// Inventory says which apps and services run at which version, base images included.
func (c *Client) Inventory(ctx context.Context) ([]InventoryItem, error) {
	return c.status().Inventory(ctx)
}

func (c *Client) refuseDryRun(what string) error {
	if c.dryRun {
		return fault.Invalid.Errorf("there is no dry run of %s", what)
	}
	return nil
}

func (c *Client) apps() apps.Manager {
	return apps.Manager{Cluster: c.cluster, Report: c.report, DryRun: c.dryRun, Message: c.message, Probation: c.probation}
}

func (c *Client) services() services.Manager {
	return services.Manager{Cluster: c.cluster, Report: c.report, DryRun: c.dryRun}
}
func (c *Client) bindings() bindings.Manager { return bindings.Manager(c.apps()) }
func (c *Client) status() appstatus.Reader {
	return appstatus.Reader{Cluster: c.cluster, Report: c.report}
}
func (c *Client) console() console.Console {
	return console.Console{Cluster: c.cluster, Report: c.report}
}
