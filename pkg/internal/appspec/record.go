package appspec

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
)

// Format is the version of the stored values. A release with a higher one is refused, never rewritten.
const Format = 1

// A Record is all that we remember of an app. It lives in the release's values, beside those that the chart renders.
type Record struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Spec   Spec   `json:"spec"`
	// Image is the latest that was built. It runs unless Waiting is set.
	Image Image `json:"image,omitzero"`
	// Waiting means that the record was saved without deploying it.
	Waiting bool     `json:"waiting,omitempty"`
	Chart   ChartRef `json:"chart,omitzero"`
	// DefaultRoute is what it was when the record was written, so that reading an app needs no settings.
	DefaultRoute string `json:"defaultRoute,omitempty"`
	// Salt goes into checksums that users without access to Secrets can read, so that they cannot guess values by them.
	Salt string `json:"salt,omitempty"`

	// User made this revision, by Action.
	User   string `json:"user"`
	Action string `json:"action"`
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

	// The rest is empty for an image that was given.
	Pushed    string  `json:"pushed,omitempty"` // Reference, as pods see the registry
	PlainHTTP bool    `json:"plainHTTP,omitempty"`
	StageID   string  `json:"stageID,omitempty"`
	Source    string  `json:"source,omitempty"` // the digest of the source
	Inputs    string  `json:"inputs,omitempty"` // the digest of that and of all else that decides the build
	Builder   Builder `json:"builder,omitzero"`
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
}

// BuildEnvironment is what buildpacks see: every variable of the app, over those of project.toml.
func (s Spec) BuildEnvironment() map[string]string {
	return merged(s.Project.Environment, s.Environment)
}

// Digest hashes the JSON form of its arguments, in which equal things are equal bytes.
func Digest(parts ...any) string {
	sum := sha256.Sum256(canonical(parts))
	return hex.EncodeToString(sum[:])
}

// Same reports whether two values would be stored alike.
func Same[T any](a, b T) bool { return bytes.Equal(canonical(a), canonical(b)) }

func canonical(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // only our own plain types come here
	}
	return encoded
}

// Differences says in a few words what sets a record apart from an earlier one. It names variables, never their values.
// It is empty if they differ only in bookkeeping, such as the folder that was pushed.
func (r Record) Differences(earlier Record) []string {
	now, then := r.Spec, earlier.Spec
	var found []string
	note := func(changed bool, format string, args ...any) {
		if changed {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	note(r.Image.Reference != earlier.Image.Reference, "image")
	note(r.Image.Reference == earlier.Image.Reference && r.Image.StageID != earlier.Image.StageID, "build")
	note(now.Instances != then.Instances, "instances %d to %d", then.Instances, now.Instances)
	note(now.Stopped && !then.Stopped, "stopped")
	note(!now.Stopped && then.Stopped, "started")
	for _, list := range []struct{ what, keys string }{
		{"env", changedKeys(then.Environment, now.Environment)},
		{"settings", changedKeys(then.Settings, now.Settings)},
		{"configurations", changedKeys(keyed(then.Configurations), keyed(now.Configurations))},
		{"services", changedKeys(keyed(then.Services), keyed(now.Services))},
	} {
		note(list.keys != "", "%s %s", list.what, list.keys)
	}
	note(!Same(now.Routes, then.Routes), "routes")
	note(!Same(now.Runtime, then.Runtime), "runtime")
	note(!Same(now.Staging, then.Staging), "staging")
	note(!Same(r.Chart, earlier.Chart), "chart %s %s", r.Chart.Name, r.Chart.Version)
	return found
}

func keyed(names []string) map[string]string {
	set := map[string]string{}
	for _, name := range names {
		set[name] = ""
	}
	return set
}

// changedKeys gives "+ADDED -REMOVED ~CHANGED".
func changedKeys(then, now map[string]string) string {
	var marks []string
	for _, key := range slices.Sorted(maps.Keys(merged(then, now))) {
		old, had := then[key]
		value, has := now[key]
		switch {
		case !had:
			marks = append(marks, "+"+key)
		case !has:
			marks = append(marks, "-"+key)
		case old != value:
			marks = append(marks, "~"+key)
		}
	}
	return strings.Join(marks, " ")
}
