package appspec

import (
	"fmt"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/format"
)

// Features are what a record can rely on beyond format 1. Whoever adds a stored field that an older plugin must not
// drop adds a line here.
var Features = format.Features[Record]{
	"canary":     func(r Record) bool { return r.Canary != nil },
	"disks":      func(r Record) bool { return !Same(r.Spec.Runtime.Disks, Disks{}) },
	"dockerfile": func(r Record) bool { return r.Spec.Staging.UsesDockerfile() || r.Image.Engine != "" },
	"edge":       func(r Record) bool { return !Same(r.Spec.Runtime.Edge, Edge{}) },
	"health":     func(r Record) bool { return r.Spec.Runtime.usesHealth() },
	"metadata":   func(r Record) bool { return !Same(r.Spec.Runtime.Metadata, Metadata{}) },
	"preview":    func(r Record) bool { return r.Spec.Preview != "" },
	"probation":  func(r Record) bool { return r.Spec.Probation != "" },
	"procfile":   func(r Record) bool { return r.Spec.reliesOnProcfile() },
	"project":    func(r Record) bool { return r.Spec.Project.needsNewerPlugin() },
	"releaseDue": func(r Record) bool { return r.ReleaseDue },
}

// A Record is all that we remember of an app. It lives in the release's values, beside those that the chart renders.
type Record struct {
	format.Header
	Name string `json:"name"`
	Spec Spec   `json:"spec"`
	// System is the name of the manifest with several apps or environments that the app was last pushed from.
	System string `json:"system,omitempty"`
	// Image is the latest that was built. It runs unless Waiting is set.
	Image Image `json:"image,omitzero"`
	// Waiting means that the record was saved without deploying it.
	Waiting bool     `json:"waiting,omitempty"`
	Chart   ChartRef `json:"chart,omitzero"`
	// ReleaseDue means that a stop has taken saved changes along, whose release command runs at the next start.
	ReleaseDue bool `json:"releaseDue,omitempty"`
	// DefaultRoute is what it was when the record was written, so that reading an app needs no settings.
	DefaultRoute string `json:"defaultRoute,omitempty"`
	// IngressClass is the one that was chosen because the settings name none, and the cluster has no default.
	IngressClass string `json:"ingressClass,omitempty"`
	// Scaled is set for good once the app has several instances. They are then spread, and have a disruption budget.
	Scaled bool    `json:"scaled,omitempty"`
	Canary *Canary `json:"canary,omitempty"`
	// Salt goes into checksums that users without access to Secrets can read, so that they cannot guess values by them.
	Salt string `json:"salt,omitempty"`

	// User made this revision, by Action.
	User   string `json:"user"`
	Action string `json:"action"`
	// Message is what the user said about it.
	Message string `json:"message,omitempty"`

	// Ignored are the manifest's keys that were asked for, and that the chart does nothing with.
	Ignored []string `json:"ignored,omitempty"`
}

// A ChartRef says which chart renders the app.
type ChartRef struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Digest names the archive that is kept beside the release. Our own chart has none.
	Digest string `json:"digest,omitempty"`
	// Declared and Config are as the catalog had them, so that the app keeps working when the entry changes or goes.
	Declared chartvalue.Declared `json:"declared,omitempty"`
	Config   map[string]string   `json:"config,omitempty"`
}

// An Image is something to run, and how it came about.
type Image struct {
	// Reference is by digest, as the node pulls it.
	Reference    string `json:"reference"`
	PullSecret   string `json:"pullSecret,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	// User is the one that the image names: numbers, a name, or nothing for root.
	User string `json:"user,omitempty"`
	// Launcher is set if buildpacks made the image, so that commands need their environment.
	Launcher bool `json:"launcher,omitempty"`

	// UID and GID are those of a User that is a name, if they had to be looked up.
	UID int64 `json:"uid,omitempty"`
	GID int64 `json:"gid,omitempty"`

	// The rest is empty for an image that was given.
	Pushed    string  `json:"pushed,omitempty"` // Reference, as pods see the registry
	PlainHTTP bool    `json:"plainHTTP,omitempty"`
	StageID   string  `json:"stageID,omitempty"`
	Source    string  `json:"source,omitempty"` // the digest of the source
	Inputs    string  `json:"inputs,omitempty"` // the digest of that and of all else that decides the build
	Builder   Builder `json:"builder,omitzero"`
	Commit    Commit  `json:"commit,omitzero"`
	// Engine has built it from a Dockerfile, which exposes Port.
	Engine Engine `json:"engine,omitempty"`
	Port   int32  `json:"port,omitempty"`
	// BuiltFor is another app, if this is a copy of its image. Then the source is on that app's volume.
	BuiltFor string `json:"builtFor,omitempty"`
}

// A Commit is the one that git had checked out in the source.
type Commit struct {
	Hash string `json:"hash"`
	// Dirty means that the source had changes that were not committed.
	Dirty bool `json:"dirty,omitempty"`
}

// String is short, as git describe writes it.
func (c Commit) String() string {
	if c.Dirty {
		return fmt.Sprintf("%.7s-dirty", c.Hash)
	}
	return fmt.Sprintf("%.7s", c.Hash)
}

// A Builder is what a builder image told about itself.
type Builder struct {
	Name string `json:"name"`
	// Reference is Name by digest.
	Reference   string `json:"reference"`
	UID         int64  `json:"uid"`
	GID         int64  `json:"gid"`
	PlatformAPI string `json:"platformAPI"`
	// Architecture is empty if there are several.
	Architecture string `json:"architecture,omitempty"`
	// RunImage is OwnRunImage, unless the settings replace or mirror it.
	RunImage    string `json:"runImage"`
	OwnRunImage string `json:"ownRunImage"`
	RunUser     string `json:"runUser,omitempty"`
	// Buildpacks gives a version for each id.
	Buildpacks map[string]string `json:"buildpacks,omitempty"`
	// OtherVersions lists, as ID@VERSION, those that it has besides.
	OtherVersions []string `json:"otherVersions,omitempty"`
}

// BuildEnvironment is what buildpacks see: every variable of the app, over those of project.toml.
func (s Spec) BuildEnvironment() map[string]string {
	return merged(s.Project.Environment, s.Environment)
}
