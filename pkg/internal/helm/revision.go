// Package helm keeps apps and services as Helm releases. It is the only package that imports Helm.
package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// The labels on our releases. A release without them is never touched.
const (
	kindLabel    = "epinio.io/kind"
	subjectLabel = "epinio.io/name"
	outcomeLabel = "epinio.io/outcome"
	// savedLabel is "true" on a revision that changed no object.
	savedLabel = "epinio.io/saved"
)

// A Kind is what a release holds.
type Kind string

// The kinds.
const (
	App      Kind = "app"
	Service  Kind = "service"
	Platform Kind = "platform"
)

// An Outcome is our own verdict on a revision. Helm says "deployed" before anything runs.
type Outcome string

// The outcomes.
const (
	Unverified Outcome = "unverified" // applied, and not yet seen to run
	Verified   Outcome = "verified"
	Failed     Outcome = "failed"
)

// A Revision is one version of a release. Only its labels are read until more is asked for.
type Revision struct {
	Release, Namespace string
	// Subject is the app's or service's name.
	Subject string
	Number  int
	Outcome Outcome

	saved  bool
	status helmrelease.Status
	secret *corev1.Secret
	cached *decoded
}

type decoded struct{ release *helmrelease.Release }

func fromSecret(secret *corev1.Secret) Revision {
	number, _ := strconv.Atoi(secret.Labels["version"])
	return Revision{
		Release: secret.Labels["name"], Namespace: secret.Namespace, Subject: secret.Labels[subjectLabel], Number: number,
		Outcome: Outcome(secret.Labels[outcomeLabel]), status: helmrelease.Status(secret.Labels["status"]),
		saved: secret.Labels[savedLabel] == "true", secret: secret, cached: &decoded{},
	}
}

func fromHelm(r *helmrelease.Release) Revision {
	return Revision{
		Release: r.Name, Namespace: r.Namespace, Subject: r.Labels[subjectLabel], Number: r.Version,
		Outcome: Outcome(r.Labels[outcomeLabel]), status: r.Info.Status, saved: r.Labels[savedLabel] == "true", cached: &decoded{r},
	}
}

// Applied reports whether Helm got to the end of writing the revision's objects.
func (r Revision) Applied() bool {
	return r.status == helmrelease.StatusDeployed || r.status == helmrelease.StatusSuperseded || r.status == helmrelease.StatusFailed && r.Outcome == Failed
}

// Settled reports whether whoever made the revision saw it through.
func (r Revision) Settled() bool { return r.Applied() && r.Outcome != Unverified }

// unpack reads Helm's storage format: base64 of gzip of JSON.
func (r Revision) unpack(into any) error {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(r.secret.Data["release"])))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipped, 64<<20)).Decode(into)
	}
	if err != nil {
		return fault.Failed.Errorf("revision %d of the release %s is damaged: %w", r.Number, r.Release, err).
			Advise("Delete that revision to go on from the one before: kubectl delete secret %s", r.secret.Name)
	}
	return nil
}

func (r Revision) decode() (*helmrelease.Release, error) {
	if r.cached.release == nil {
		var release helmrelease.Release
		if err := r.unpack(&release); err != nil {
			return nil, err
		}
		release.Labels = r.secret.Labels
		r.cached.release = &release
	}
	return r.cached.release, nil
}

// Content is a revision's values, of the caller's type, with its dates.
type Content[V any] struct {
	Values           V
	Created, Changed time.Time
	// Description is why a failed revision failed.
	Description string
}

// Read returns a revision's content. It refuses values whose record.format is above the given one.
func Read[V any](r Revision, format int) (Content[V], error) {
	var stored struct {
		Info   *helmrelease.Info `json:"info"`
		Config json.RawMessage   `json:"config"`
	}
	var err error
	if release := r.cached.release; release != nil {
		stored.Info = release.Info
		stored.Config, err = json.Marshal(release.Config)
	} else {
		err = r.unpack(&stored) // a list need not pay for the charts
	}
	if err != nil {
		return Content[V]{}, err
	}
	var version struct {
		Record struct{ Format int }
	}
	if err := json.Unmarshal(stored.Config, &version); err != nil || version.Record.Format < 1 || stored.Info == nil {
		return Content[V]{}, fault.Failed.Errorf("revision %d of the release %s has no record of ours", r.Number, r.Release).
			Advise("If it was upgraded with other values by hand, undo that: helm rollback %s", r.Release)
	}
	if version.Record.Format > format {
		return Content[V]{}, fault.Newer("the release "+r.Release, version.Record.Format, format)
	}
	content := Content[V]{Created: stored.Info.FirstDeployed.Time, Changed: stored.Info.LastDeployed.Time, Description: stored.Info.Description}
	if err := json.Unmarshal(stored.Config, &content.Values); err != nil {
		return Content[V]{}, fmt.Errorf("reading the values of the release %s: %w", r.Release, err)
	}
	return content, nil
}

// Objects returns what the revision rendered, without hooks.
func (r Revision) Objects() ([]*unstructured.Unstructured, error) {
	release, err := r.decode()
	if err != nil {
		return nil, err
	}
	return kube.Objects(release.Manifest)
}

// Chart returns the chart as Helm stored it, which is without its subcharts.
func (r Revision) Chart() (*Chart, error) {
	release, err := r.decode()
	if err != nil {
		return nil, err
	}
	return &Chart{stored: release.Chart}, nil
}

// A History is a release's revisions, oldest first. It is empty if there is no release.
type History []Revision

// Head returns the newest revision, or the zero one.
func (h History) Head() Revision {
	if len(h) == 0 {
		return Revision{}
	}
	return h[len(h)-1]
}

// LastSettled returns the newest revision that was seen through.
func (h History) LastSettled() (Revision, bool) {
	for _, revision := range slices.Backward(h) {
		if revision.Settled() {
			return revision, true
		}
	}
	return Revision{}, false
}

const (
	historyLimit = 10
	// A run of failures, or of saves, must not push out every version that one could go back to.
	keptVerified = 4
)

// surplus returns the revisions that are beyond the limit.
func (h History) surplus() History {
	var spared []int
	for _, revision := range slices.Backward(h) {
		if len(spared) == 0 || revision.Outcome == Verified && !revision.saved && len(spared) < keptVerified {
			spared = append(spared, revision.Number)
		}
	}
	dispensable := slices.DeleteFunc(slices.Clone(h), func(r Revision) bool { return slices.Contains(spared, r.Number) })
	return dispensable[:max(0, len(h)-historyLimit)]
}

// Restores reports whether the revision was made by going back to an earlier one.
func (c Content[V]) Restores() bool { return strings.HasPrefix(c.Description, "Rollback to ") }
