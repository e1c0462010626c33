package epinio

import (
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// An Event is news of a long operation. Its Kind says which of Text, Elapsed, Done and Total it has. Text may hold
// control characters. Namespace, App and Service say what it is about, unless that is the cluster as a whole.
type Event = progress.Event

// An EventKind says how to read an Event.
type EventKind = progress.Kind

// The kinds of event.
const (
	EventNote     = progress.Note     // a fact worth knowing
	EventWarning  = progress.Warning  // something is probably not what the user wants
	EventHint     = progress.Hint     // why a step may be slow
	EventBegin    = progress.Begin    // a part of the work has started
	EventEnd      = progress.End      // it has succeeded, after Elapsed
	EventTransfer = progress.Transfer // Done of Total bytes are sent
	EventOutput   = progress.Output   // a line that a build or a command printed
	EventURL      = progress.URL      // an address at which an app now takes traffic
	EventDone     = progress.Done     // nothing more follows about this app, which is one of several
)

// These describe apps. Each marshals to what the plugin prints with -o json.
type (
	// An App is an app's definition and state.
	App = view.App
	// Meta names an app, a service or a configuration.
	Meta = view.Meta
	// An AppState is how an app is doing.
	AppState = view.State
	// AppConfiguration has the keys of a manifest's configuration. The environment's values are masked.
	AppConfiguration = view.Configuration
	// Runtime is how an app's image is run.
	Runtime = view.Runtime
	// A Command is a program and its arguments.
	Command = view.Command
	// A Process runs beside the web process.
	Process = view.Process
	// A Task runs on a schedule.
	Task = view.Task
	// Autoscale is the range of the web process's instances.
	Autoscale = view.Autoscale
	// Staging is where and with what an app is built.
	Staging = view.Staging
	// An Origin is a Source, and its kind as upstream Epinio numbers it.
	Origin = view.Origin
	// A Source is where an app's code came from: a path, an image or a repository.
	Source = appspec.Origin
	// Git is a revision of a repository.
	Git = appspec.Git
	// A Deployment is what runs of an app.
	Deployment = view.Deployment
	// A Replica is one instance of any process.
	Replica = view.Replica
	// A Warning is a recent event of the cluster's about an app.
	Warning = view.Warning
	// An AppEvent is any event of the cluster's about an app.
	AppEvent = view.Event
	// An Exit is how an instance's process last ended.
	Exit = view.Exit
	// A TaskRun is the last run of a task.
	TaskRun = view.TaskRun
	// A Canary is a new version that takes a share of the requests.
	Canary = view.Canary
	// A Route is one that an app serves.
	Route = view.Route
	// A Volume outlives every version of an app.
	Volume = view.Volume
	// Marks are annotations or labels.
	Marks = view.Marks
	// A Revision is one entry of an app's history.
	Revision = view.Revision
	// A Variable is one of an app's environment.
	Variable = view.Variable
	// An SBOM is one buildpack's bill of materials, in one format.
	SBOM = image.SBOM
	// A Component is one line of a bill of materials.
	Component = image.Component
	// An InventoryItem is an app or a service, with the versions that it runs.
	InventoryItem = view.Item
)

// The states of an app.
const (
	AppNotDeployed = view.NotDeployed
	AppBuilding    = view.Building
	AppStarting    = view.Starting
	AppRunning     = view.Running
	AppUnhealthy   = view.Unhealthy
	AppStopped     = view.Stopped
	AppFailed      = view.Failed
)

// Web is the process that has an app's routes.
const Web = appspec.Web

// A Service is an instance of a catalog entry.
type Service = view.Service

// A Configuration is a named set of values, with the apps that are bound to it.
type Configuration = view.ConfigurationSet
