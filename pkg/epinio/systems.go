package epinio

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/devloop"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/systems"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Systems acts on whole manifests: on all of their apps, in one environment or preview. A manifest of one app will do.
// The namespace is the environment's if that names one, and otherwise the client's.
type Systems struct{ client *Client }

// Systems returns the calls for whole manifests.
func (c *Client) Systems() Systems { return Systems{c} }

func (c *Client) systems() systems.Manager { return systems.Manager(c.apps()) }

// SystemOptions say which part of which manifest is meant.
type SystemOptions struct {
	// Push names the manifest, by Dir and Manifest, and overrides it for each app. What makes sense for only one app,
	// such as Routes, is refused for several. A variable that some apps require goes only to those.
	Push PushOptions
	// Environment names one of the manifest's. The client must be for its context, if it has one. That it is protected
	// is for the caller to heed: see [ReadLayout].
	Environment string
	// Preview names a copy of the system, which has services of its own and expires.
	Preview string
	// TTL is how long that lasts after a push. Zero means what the manifest says, unless it has longer already.
	TTL time.Duration
	// Only names some of the apps.
	Only []string
	// Parallel is how many images are built at once. Zero means [DefaultParallel].
	Parallel int
}

// DefaultParallel is how many images are built at once.
const DefaultParallel = systems.DefaultParallel

func (o SystemOptions) system() checkout.SystemOptions {
	return checkout.SystemOptions{
		Options: o.Push.push().Options, Environment: o.Environment, Preview: o.Preview, Only: o.Only,
	}
}

func (o SystemOptions) push() systems.Push {
	return systems.Push{
		SystemOptions: o.system(), ClearCache: o.Push.ClearCache, Canary: o.Push.Canary, TTL: o.TTL, Parallel: o.Parallel,
		Engine: o.Push.push().Engine, KeepWarm: o.Push.KeepWarm,
	}
}

// A SystemResult is what a change to several apps came to. It is set even if some have failed.
type SystemResult struct {
	Name string
	// Apps are in the order in which they need each other. There are none if the change was refused as a whole.
	Apps []SystemApp
	// Left names the apps that were pushed from the manifest, and are no longer in it. They are left as they are.
	Left []string
	// Expires is set for a preview.
	Expires time.Time
}

// A SystemApp is what it came to for one app.
type SystemApp struct {
	// Key is the manifest's name for it.
	Key    string
	Result Result
	// Now is the version that it has at the end, whether or not its change has worked. State is set only if not.
	Now Part
	Err error
	// HeldUpBy is the key of an app whose failure is the only reason for Err.
	HeldUpBy string
}

// A Part is one app or service of a system.
type Part = view.Part

// NotCreated is the state of a [Part] that only the manifest has.
const NotCreated = view.NotCreated

func systemResult(r systems.Result, err error) (SystemResult, error) {
	result := SystemResult{Name: r.Name, Left: r.Left, Expires: r.Expires}
	for _, app := range r.Apps {
		own, _ := appResult(app.Now.Meta.Name, app.Result, app.Err) // which only passes the error on
		result.Apps = append(result.Apps, SystemApp{
			Key: app.Key, Result: own, Now: app.Now, Err: app.Err, HeldUpBy: app.HeldUpBy,
		})
	}
	return result, err
}

// Push builds the apps that have changed, side by side, and deploys each after those that it needs. Nothing is written
// unless the changes to all of them are sound. An app that fails holds up those that need it, and no others; the error
// is the first such app's, and the same call finishes the rest.
func (s Systems) Push(ctx context.Context, options SystemOptions) (SystemResult, error) {
	return systemResult(s.client.systems().Push(ctx, options.push()))
}

// Build builds as Push would, and deploys nothing.
func (s Systems) Build(ctx context.Context, options SystemOptions) (SystemResult, error) {
	push := options.push()
	push.BuildOnly = true
	return systemResult(s.client.systems().Push(ctx, push))
}

// Promote is Push to an environment with no build: each app gets the image that it runs in this client's namespace.
// To is a client for the environment's context, and may be this one. It is a dry run if either client is one.
func (s Systems) Promote(ctx context.Context, to *Client, options SystemOptions) (SystemResult, error) {
	return systemResult(systems.Manager(s.client.towards(to)).Promote(ctx, s.client.cluster, options.system()))
}

// Status describes each app and service of the manifest, whether or not it exists, and the apps that have left it.
func (s Systems) Status(ctx context.Context, options SystemOptions) ([]Part, error) {
	return s.client.systems().Status(ctx, options.system())
}

// Diff is [Apps.Diff] for each app. An app or a service that is only in the manifest, or no longer, gets a line.
func (s Systems) Diff(ctx context.Context, options SystemOptions) (string, error) {
	return s.client.systems().Diff(ctx, options.system())
}

// SystemWatchOptions are as [WatchOptions].
type SystemWatchOptions struct {
	Timeout time.Duration
	Pushed  func(SystemResult, error)
	Log     func(LogLine)
}

// Watch pushes, and pushes again whenever a source or the manifest changes, until the context ends.
func (s Systems) Watch(ctx context.Context, system SystemOptions, options SystemWatchOptions) error {
	subject := &devloop.System{Push: system.push(), Pushed: func(result systems.Result, err error) {
		if options.Pushed != nil {
			options.Pushed(systemResult(result, err))
		}
	}}
	return s.client.watch(ctx, subject, options.Timeout, options.Log)
}

// A Layout says what a manifest has besides one app.
type Layout struct {
	// Apps are the keys under apps. There are none in a manifest of one app.
	Apps []string
	// Environments are in order of name.
	Environments []Environment

	file manifest.Manifest
}

// An Environment is a place that a manifest names. An empty Namespace or Context means the kubeconfig's.
type Environment struct {
	Name, Namespace, Context string
	// Protected means that a person should agree to each change.
	Protected bool
}

// PreviewEnvironment is the name of the one that applies to previews.
const PreviewEnvironment = manifest.PreviewEnvironment

// ReadLayout reads the manifest that is named, or else the folder's. With none, the layout is empty.
func ReadLayout(dir, manifestPath string) (Layout, error) {
	file, err := checkout.Options{Dir: dir, Manifest: manifestPath}.LoadManifest(nil)
	layout := Layout{Apps: slices.Sorted(maps.Keys(file.Apps)), file: file}
	for _, name := range slices.Sorted(maps.Keys(file.Environments)) {
		environment, _ := layout.Environment(name) // it exists
		layout.Environments = append(layout.Environments, environment)
	}
	return layout, err
}

// IsSystem reports whether the manifest is one for [Systems], and not for [Apps].
func (l Layout) IsSystem() bool { return l.file.IsSystem() }

// Environment returns the one of that name. [PreviewEnvironment] need not be in the manifest.
func (l Layout) Environment(name string) (Environment, error) {
	found, err := l.file.Environment(name)
	return Environment{Name: name, Namespace: found.Namespace, Context: found.Context, Protected: found.Protected}, err
}

// Has reports whether a word is the key or the name of one of the manifest's apps, in an environment or in none.
func (l Layout) Has(environment, word string) bool {
	options := checkout.Options{Manifest: l.file.Path}
	system, err := checkout.SystemOptions{Options: options, Environment: environment}.Resolve(nil)
	_, found := system.Find(word)
	return found || err != nil // which whoever goes on to use the manifest gets too
}

// EnvironmentOf returns the one whose namespace a client acts on, or the zero value.
func (l Layout) EnvironmentOf(client *Client) Environment {
	found, _ := l.Environment(l.file.EnvironmentAt(client.Namespace(), client.KubeContext())) // it exists, or is none
	return found
}
