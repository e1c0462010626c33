// Package helm renders charts, and stores releases and their revisions. It is the only package that imports Helm.
package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/format"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// The labels on our releases. A release without them is never touched.
const (
	kindLabel    = "epinio.io/kind"
	subjectLabel = "epinio.io/name"
	outcomeLabel = "epinio.io/outcome"
	// savedLabel is "true" on a revision that changed no object.
	savedLabel = "epinio.io/saved"
	// partialLabel is "true" on a failed revision that Helm did not get to the end of.
	partialLabel = "epinio.io/partial"
)

// A Kind is what a release holds.
type Kind string

// The kinds.
const (
	App      Kind = "app"
	Service  Kind = "service"
	Platform Kind = "platform"
)

// A Revision is one version of a release. Only its labels are read until more is asked for.
type Revision struct {
	revisions.Info
	Release, Namespace string
	// Subject is the app's or service's name.
	Subject string

	kind   Kind
	secret *corev1.Secret
	cached *decoded
}

// decoded is what has been unpacked of a revision so far. Copies of the Revision share it.
type decoded struct {
	mu      sync.Mutex
	release *helmrelease.Release
	summary *summary
	header  format.Header
	objects []*unstructured.Unstructured
}

// A summary is a stored release without its chart and its objects, which a list need not pay for.
type summary struct {
	Info   *helmrelease.Info `json:"info"`
	Config json.RawMessage   `json:"config"`
}

func infoFrom(labels map[string]string, number int, status string) revisions.Info {
	return revisions.Info{
		Number: number, Status: revisions.Status(status),
		Outcome: revisions.Outcome(labels[outcomeLabel]), Saved: labels[savedLabel] == "true",
		// A later revision by another tool inherits the label.
		Partial: labels[partialLabel] == "true" && labels[outcomeLabel] == string(revisions.Failed),
	}
}

func fromSecret(secret *corev1.Secret) Revision {
	number, _ := strconv.Atoi(secret.Labels["version"])
	return Revision{
		Info:    infoFrom(secret.Labels, number, secret.Labels["status"]),
		Release: secret.Labels["name"], Namespace: secret.Namespace, Subject: secret.Labels[subjectLabel],
		kind: Kind(secret.Labels[kindLabel]), secret: secret, cached: &decoded{},
	}
}

func fromHelm(r *helmrelease.Release) Revision {
	return Revision{
		Info:    infoFrom(r.Labels, r.Version, r.Info.Status.String()),
		Release: r.Name, Namespace: r.Namespace, Subject: r.Labels[subjectLabel],
		kind: Kind(r.Labels[kindLabel]), cached: &decoded{release: r},
	}
}

// Same reports whether two revisions that were read from the cluster are one, with no write to it in between.
// Two zero values are the same.
func (r Revision) Same(other Revision) bool {
	if r.secret == nil || other.secret == nil {
		return r.Number == 0 && other.Number == 0
	}
	return r.secret.UID == other.secret.UID && r.secret.ResourceVersion == other.secret.ResourceVersion
}

// Owner returns the Job of the preview that a revision belongs to, as it was read from the cluster; or nil.
func (r Revision) Owner() *metav1.OwnerReference {
	if r.secret == nil {
		return nil
	}
	return kubeobj.PreviewOf(r.secret)
}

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
	r.cached.mu.Lock()
	defer r.cached.mu.Unlock()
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

func (r Revision) summary() (summary, error) {
	r.cached.mu.Lock()
	defer r.cached.mu.Unlock()
	if release := r.cached.release; release != nil && r.cached.summary == nil {
		config, err := json.Marshal(release.Config)
		if err != nil {
			return summary{}, err
		}
		r.cached.summary = &summary{release.Info, config}
	}
	if r.cached.summary == nil {
		var stored summary
		if err := r.unpack(&stored); err != nil {
			return summary{}, err
		}
		r.cached.summary = &stored
	}
	return *r.cached.summary, nil
}

// Content is a revision's values, of the caller's type, with its dates.
type Content[V any] struct {
	Header           format.Header
	Values           V
	Created, Changed time.Time
	// Description is why a failed revision failed.
	Description string
}

// Restores reports whether the revision was made by going back to an earlier one.
func (c Content[V]) Restores() bool { return strings.HasPrefix(c.Description, "Rollback to ") }

func (r Revision) header() (format.Header, error) {
	stored, err := r.summary()
	if err != nil {
		return format.Header{}, err
	}
	r.cached.mu.Lock()
	defer r.cached.mu.Unlock()
	if r.cached.header.Format < 1 {
		var start struct{ Record format.Header }
		if err := json.Unmarshal(stored.Config, &start); err != nil || start.Record.Format < 1 {
			return format.Header{}, r.NoRecord()
		}
		r.cached.header = start.Record
	}
	return r.cached.header, nil
}

// Read returns a revision's content. It refuses a record whose format is too new to be read.
func Read[V any](r Revision) (Content[V], error) {
	stored, err := r.summary()
	if err != nil {
		return Content[V]{}, err
	}
	if stored.Info == nil {
		return Content[V]{}, r.NoRecord()
	}
	header, err := r.header()
	if err != nil {
		return Content[V]{Changed: stored.Info.LastDeployed.Time}, err
	}
	if err := header.CheckReadable("the release " + r.Release); err != nil {
		return Content[V]{}, err
	}
	content := Content[V]{
		Header: header, Description: stored.Info.Description,
		Created: stored.Info.FirstDeployed.Time, Changed: stored.Info.LastDeployed.Time,
	}
	if err := json.Unmarshal(stored.Config, &content.Values); err != nil {
		return Content[V]{}, fmt.Errorf("reading the values of the release %s: %w", r.Release, err)
	}
	return content, nil
}

// ErrNoRecord is the cause of the error for a revision that was made by hand, with other values than ours.
var ErrNoRecord = errors.New("has no record of ours")

// NoRecord returns that error.
func (r Revision) NoRecord() error {
	cure := map[Kind]string{App: "app sync " + r.Subject, Service: "service update " + r.Subject}[r.kind]
	return fault.Failed.Errorf("revision %d of the release %s %w", r.Number, r.Release, ErrNoRecord).
		Advise("It was upgraded by hand. To put our last revision back: kubectl epinio %s", cmp.Or(cure, "platform install"))
}

// Hooks returns the objects that Helm makes at certain moments of the revision's life.
func (r Revision) Hooks() ([]*unstructured.Unstructured, error) {
	release, err := r.decode()
	if err != nil {
		return nil, err
	}
	return parseHooks(release)
}

func parseHooks(release *helmrelease.Release) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for _, hook := range release.Hooks {
		objects, err := kubeobj.Parse(hook.Manifest)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

// Objects returns what the revision rendered, without hooks. They are shared, and must not be modified.
// The zero revision has none.
func (r Revision) Objects() ([]*unstructured.Unstructured, error) {
	if r.Number == 0 {
		return nil, nil
	}
	release, err := r.decode()
	if err != nil {
		return nil, err
	}
	r.cached.mu.Lock()
	defer r.cached.mu.Unlock()
	if r.cached.objects == nil {
		r.cached.objects, err = kubeobj.Parse(release.Manifest)
	}
	return r.cached.objects, err
}

// Chart returns the chart as Helm stored it, which is without its subcharts.
func (r Revision) Chart() (*Chart, error) {
	release, err := r.decode()
	if err != nil {
		return nil, err
	}
	return &Chart{stored: release.Chart}, nil
}
