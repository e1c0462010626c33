package epinio

import (
	"context"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/devloop"
)

// PushOptions say what to push. Each field that is set overrides the manifest, as the flag of that name does.
// What neither says stays as it is stored.
type PushOptions struct {
	// Dir plays the part that the working directory has for the plugin: its epinio.yml is read if no Manifest is named,
	// it is the source if nothing names another, and relative paths start there.
	// If it is empty, only what the other fields name is read.
	Dir string
	// Manifest is the path of an epinio.yml.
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
	// EnvFiles are dotenv files, whose variables give way to Environment's. They are kept out of the upload.
	EnvFiles []string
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
	// BuildMode is "buildpack", which is the default, or "dockerfile". DockerfilePath starts at the top of the source.
	BuildMode, DockerfilePath string
	// BuildArgs are added to the manifest's. One with no value has that of the app's variable.
	BuildArgs map[string]string
	// BuildEngine overrides the setting buildEngine: auto, kaniko, local, docker or podman.
	BuildEngine string
	// ClearCache builds from nothing, even if nothing has changed.
	ClearCache bool
	// KeepWarm, if set, overrides the setting keepWarm: how long the next build's pod waits for any client's push.
	KeepWarm *time.Duration
	// ResetStaging forgets the stored Builder, Registry, RegistrySecret, BuildMode and DockerfilePath.
	ResetStaging bool

	// Canary, if set, starts the new version beside the one that runs, with this percentage of the requests.
	// See [Apps.SetCanary], [Apps.FinishCanary] and [Apps.AbortCanary].
	Canary *int32
}

func (o PushOptions) push() apps.Push {
	change := AppOptions{
		Instances: o.Instances, Environment: o.Environment, ReplaceEnvironment: o.ReplaceEnvironment,
		Routes: o.Routes, Configurations: o.Configurations, Chart: o.Chart, ChartValues: o.ChartValues,
		Builder: o.Builder, Registry: o.Registry, RegistrySecret: o.RegistrySecret, ResetStaging: o.ResetStaging,
	}.change()
	change.BuildMode, change.DockerfilePath, change.BuildArgs = o.BuildMode, o.DockerfilePath, o.BuildArgs
	change.Origin = appspec.Origin{Path: o.Path, Container: o.Image, Git: Git{URL: o.GitURL, Revision: o.GitRevision}}
	return apps.Push{
		Options:    checkout.Options{Dir: o.Dir, Manifest: o.Manifest, Name: o.Name, Change: change, EnvFiles: o.EnvFiles},
		ClearCache: o.ClearCache, Canary: o.Canary, Engine: appspec.Engine(o.BuildEngine), KeepWarm: o.KeepWarm,
	}
}

// Push builds an app if anything that decides the build has changed, and deploys it.
// When it returns nil, the new version is ready, has passed its probation, and the old one takes no more traffic.
// Each URL comes as an [EventURL] before that, as soon as it answers.
// For a manifest with apps or environments, use [Systems.Push].
func (a Apps) Push(ctx context.Context, options PushOptions) (Result, error) {
	result, err := a.client.apps().Push(ctx, options.push())
	return appResult(options.Name, result, err)
}

// Build builds as Push would, and deploys nothing. The result has the image.
func (a Apps) Build(ctx context.Context, options PushOptions) (Result, error) {
	push := options.push()
	push.BuildOnly = true
	result, err := a.client.apps().Push(ctx, push)
	return appResult(options.Name, result, err)
}

// WatchOptions say what to do around each push of a watch.
type WatchOptions struct {
	// Timeout is for each push. Zero means none.
	Timeout time.Duration
	// Pushed, if set, is told of each push, whether it worked or not.
	Pushed func(Result, error)
	// Log, if set, gets the app's lines from the first push that works.
	Log func(LogLine)
}

// Watch pushes, and pushes again whenever the source or the manifest changes, until the context ends.
func (a Apps) Watch(ctx context.Context, push PushOptions, options WatchOptions) error {
	app := &devloop.App{Push: push.push(), Pushed: func(result apps.Result, err error) {
		if options.Pushed != nil {
			options.Pushed(appResult(push.Name, result, err))
		}
	}}
	return a.client.watch(ctx, app, options.Timeout, options.Log)
}

func (c *Client) watch(ctx context.Context, subject devloop.Subject, timeout time.Duration, log func(LogLine)) error {
	if err := c.refuseDryRun("a watch"); err != nil {
		return err
	}
	watch := devloop.Watch{Apps: c.apps(), Subject: subject, Timeout: timeout}
	if log != nil {
		watch.Log = emitting(log)
	}
	return watch.Run(ctx)
}

// DiffOptions say which app to compare with what. They mean what they do in [PushOptions].
type DiffOptions struct{ Dir, Manifest, Name string }

// Diff shows how an app's live objects differ from its manifest, or where it has none from its stored definition.
// Changes made by hand show too, and secret values are masked. It is empty if there is no difference.
func (a Apps) Diff(ctx context.Context, options DiffOptions) (string, error) {
	return a.client.apps().Diff(ctx, checkout.Options{Dir: options.Dir, Manifest: options.Manifest, Name: options.Name})
}

// AppNameIn returns the name of the app that a folder's manifest is about, or "" if the folder has no manifest.
func AppNameIn(dir string) (string, error) { return checkout.AppNameIn(dir, "") }

// AppNameInEnvironment is AppNameIn with one of the manifest's environments laid over it.
func AppNameInEnvironment(dir, environment string) (string, error) {
	return checkout.AppNameIn(dir, environment)
}
