// Package epinio pushes, renders and lists apps exactly as the kubectl plugin does, for use in other tools.
//
// There is no server: a [Client] acts with the rights of the kubeconfig that it is given.
package epinio

import (
	"context"
	"errors"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// An Event is news of a long operation. Its Kind is "note", "warning" or "hint" with a Text; "begin" and "end" around
// a step, the end with its Elapsed time; "transfer" with Done of Total bytes; or "output" with a line of a build's log.
// Text may hold control characters.
type Event = progress.Event

// An App is an app's definition and state. It marshals to what "app show -o json" prints.
type App = view.App

// A Client acts on the apps of one namespace. It is safe for concurrent use.
type Client struct{ apps apps.Manager }

// New returns a client for the kubeconfig's cluster and namespace. It makes no request.
// The function report may be nil, and may be called from several goroutines at once.
func New(kubeconfig genericclioptions.RESTClientGetter, report func(Event)) (*Client, error) {
	cluster, err := kube.Connect(kubeconfig, report)
	if err != nil {
		return nil, err
	}
	return &Client{apps.Manager{Cluster: cluster, Report: report}}, nil
}

// PushOptions say what to push. Each field that is set overrides the manifest, as the flag of that name does.
// What neither says stays as it is stored.
type PushOptions struct {
	// Manifest is the path of an epinio.yml. If it is empty, the working directory's is read if there is one.
	Manifest string
	// Name defaults to the manifest's, and then to that of the source's folder.
	Name string

	// Path is a folder or an archive. At most one of Path, GitURL and Image may be set.
	Path string
	// GitURL is fetched with the user's own git. GitRevision is a branch, a tag or a commit.
	GitURL, GitRevision string
	// Image is run as it is, with no build.
	Image string

	Instances *int32
	// Environment is added to the manifest's and the stored one, unless ReplaceEnvironment drops the stored one.
	Environment        map[string]string
	ReplaceEnvironment bool
	// Routes are HOST or HOST/PATH. An empty list that is not nil means no route.
	Routes []string
	// Configurations replace those that are bound, unless the list is nil.
	Configurations []string
	// Chart names an app chart of the catalog, and ChartValues are for the settings that it declares.
	Chart       string
	ChartValues map[string]string

	// Builder is a Cloud Native Buildpacks builder image.
	Builder string
	// Registry is HOST[/PATH]. RegistrySecret names a pull Secret with its login.
	Registry, RegistrySecret string
	// ClearCache builds from nothing, even if nothing has changed.
	ClearCache bool
	// ResetStaging forgets the stored Builder, Registry and RegistrySecret, so that the settings apply again.
	ResetStaging bool
}

// Pushed is the outcome of a push.
type Pushed struct {
	Name string
	// Image is by digest.
	Image string
	URLs  []string
	// InternalURL is how other apps of the namespace reach it. It is empty with a chart other than the standard one.
	InternalURL string
	// Changed is false if the app already was as the push asked.
	Changed bool
}

// Push builds and deploys an app. When it returns nil, the new version is ready and the old one takes no more traffic.
// If it fails, or ctx ends, the previous version stays. Give ctx a deadline: an app that never gets ready is waited for.
func (c *Client) Push(ctx context.Context, options PushOptions) (Pushed, error) {
	result, err := c.apps.Push(ctx, apps.Push(options))
	if err != nil {
		return Pushed{}, err
	}
	values := result.Values
	return Pushed{
		Name: values.Record.Name, Image: values.Record.Image.Reference, URLs: values.Workload.URLs,
		InternalURL: values.InternalURL(), Changed: result.Effect != apps.Unchanged,
	}, nil
}

// Get describes one app, with its usage and recent warnings.
func (c *Client) Get(ctx context.Context, name string) (App, error) { return c.apps.Show(ctx, name) }

// List describes the namespace's apps, in order of name.
func (c *Client) List(ctx context.Context) ([]App, error) { return c.apps.List(ctx) }

// ListAll describes the apps of every namespace.
func (c *Client) ListAll(ctx context.Context) ([]App, error) {
	everywhere := c.apps
	everywhere.Cluster = c.apps.Cluster.In("")
	return everywhere.List(ctx)
}

// ExitCode classifies an error as the plugin's exit code does: 0 for nil, 2 invalid input, 3 not found, 4 forbidden,
// 5 in use, 6 the build failed, 7 the rollout failed, 8 timed out, 130 interrupted, and 1 for anything else.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if code, passedOn := errors.AsType[fault.Exit](err); passedOn {
		return int(code)
	}
	return int(fault.Explain(err).Kind)
}

// Explain returns what the plugin prints below an error's message: the evidence, such as lines of a log, and what to do next.
func Explain(err error) (evidence []string, advice string) {
	explained := fault.Explain(err)
	return explained.Evidence, explained.Advice
}
