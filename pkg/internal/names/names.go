// Package names checks the names that users choose, and derives the names and labels of Kubernetes objects from them.
// What it derives is stored in clusters, so it can never change.
package names

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

const (
	labelLimit   = 63
	releaseLimit = 53
	cronJobLimit = 52
)

// Check refuses a name that could not be both an object's name and a label's value. What is "app", "service" and so on.
func Check(what, name string) error {
	if len(name) <= labelLimit && len(validation.IsDNS1123Subdomain(name)) == 0 {
		return nil
	}
	err := fault.Invalid.Errorf("%q is not a valid %s name: use at most 63 lowercase letters, digits, '-' and '.', "+
		"and start and end with a letter or digit", name, what)
	if similar := Simplify(name); similar != "" {
		return err.Advise("Try %q.", similar)
	}
	return err
}

var foreign = regexp.MustCompile(`[^a-z0-9-]+`)

// Simplify turns any text, such as a folder's name, into a valid name. The result is empty if nothing is usable.
func Simplify(text string) string {
	simple := strings.Trim(foreign.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimRight(simple[:min(len(simple), labelLimit)], "-")
}

// fit makes text a DNS label of at most limit characters. Whatever it has to alter gets a hash, so that
// different texts stay different.
func fit(limit int, text string) string {
	simple := Simplify(text)
	if simple == text && len(text) <= limit {
		return text
	}
	return hashed(limit, simple, text)
}

func hashed(limit int, readable, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	suffix := "-" + hex.EncodeToString(sum[:4])
	return strings.TrimRight(readable[:min(len(readable), limit-len(suffix))], "-") + suffix
}

// Workload names an app's Deployment and Service, and so is the host by which other apps reach it.
func Workload(app string) string {
	if app != "" && app[0] <= '9' { // a Service's name must start with a letter
		return hashed(labelLimit, "app-"+Simplify(app), app)
	}
	return fit(labelLimit, app)
}

// Part names what belongs to one process, task or purpose of an app.
func Part(app, part string) string { return fit(cronJobLimit, app+"-"+part) }

// Route names the Ingress or HTTPRoute of one of an app's hosts.
func Route(app, host string) string { return hashed(cronJobLimit, Simplify(app), app+"/"+host) }

// Host is the first label of an app's default host.
func Host(app, namespace string) string { return fit(labelLimit, app+"-"+namespace) }

// DottedHost is like Host, with the namespace as a label of its own.
func DottedHost(app, namespace string) string { return fit(labelLimit, app) + "." + namespace }

// HashedHost is like Host, with a hash that tells a-b in c from a in b-c.
func HashedHost(app, namespace string) string {
	return hashed(labelLimit, Simplify(app+"-"+namespace), namespace+"/"+app)
}

// AppRelease names an app's Helm release.
func AppRelease(app string) string { return fit(releaseLimit, "app-"+app) }

// ServiceRelease names a service's Helm release. Charts add suffixes to it, so it is kept short.
func ServiceRelease(service string) string { return fit(40, "svc-"+service) }

// Lease names the Lease that guards a release.
func Lease(release string) string { return "epinio-" + release }

// Volume names the claim that holds an app's source and build cache.
func Volume(app string) string { return fit(labelLimit, "epinio-source-"+app) }

// DataVolume names the claim of one of the volumes that an app asks for.
func DataVolume(app, volume string) string {
	return hashed(labelLimit, Simplify(app+"-"+volume), app+"/"+volume)
}

// BackupVolume names the claim that holds the backups of a service's release, or of an app's claim.
func BackupVolume(of string) string { return fit(labelLimit, "epinio-backups-"+of) }

// Certificate names the Secret for a certificate that a user has given for a host.
func Certificate(host string) string {
	return hashed(labelLimit, CertificatePrefix+Simplify(host), host)
}

// CertificatePrefix starts those names.
const CertificatePrefix = "epinio-tls-"

// Job names one run of a build, a probe or a command. It leaves room for the suffix of the Job's pod.
func Job(app, purpose, id string) string { return fit(48, app+"-"+purpose) + "-" + id[:8] }

// PreviewJob names the Job that owns all of one preview of a system.
func PreviewJob(system, preview string) string {
	return hashed(labelLimit, Simplify(PreviewJobPrefix+system+"-"+preview), system+"/"+preview)
}

// PreviewJobPrefix starts those names.
const PreviewJobPrefix = "epinio-preview-"

// DevName names what one person's "dev" makes for an app, in one folder.
func DevName(app, who string) string { return hashed(40, Simplify(app+"-dev"), app+"/"+who) }

// InPreview names a preview's copy of an app or a service.
func InPreview(name, preview string) string { return name + "-" + preview }

// Repository names an app's images below a registry's prefix.
func Repository(app, namespace string) string {
	return hashed(labelLimit, Simplify(namespace+"-"+app), namespace+"/"+app)
}

// NewID returns 16 random hex digits.
func NewID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}
