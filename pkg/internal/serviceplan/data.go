package serviceplan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/format"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A DataRecord is what must live exactly as long as an instance's data, which with --keep-data is longer than its
// release.
// It is kept in a Secret of its own, written before the first volume and deleted after the last.
type DataRecord struct {
	format.Header
	Catalog   string            `json:"catalog"`
	Passwords map[string]string `json:"passwords"`
	// Settings are those that the data was made with. They are nil before there is any.
	Settings map[string]string `json:"settings"`
	// Claims are regular expressions for the names of the volumes.
	Claims []string `json:"claims,omitempty"`
	// Objects are the others that --keep-data spares.
	Objects []Reference `json:"objects,omitempty"`

	// Generated has the values that the chart has made up itself, by Secret and key, as the cluster last had them.
	// Helm deletes a hook's Secret before it makes it again, so the Secret alone is no safe place.
	Generated map[string]map[string][]byte `json:"generated,omitempty"`

	// Version is that of a built-in server, if it is not the chart's own.
	Version string `json:"version,omitempty"`
	// Previous has the passwords from before a rotation that is not finished. The server has either these or the new.
	Previous map[string]string `json:"previous,omitempty"`

	// Stored is true if the Secret exists.
	Stored bool `json:"-"`
}

// DataFeatures are what a data record can rely on beyond format 1.
var DataFeatures = format.Features[DataRecord]{
	"rotation": DataRecord.Rotating,
	"version":  func(d DataRecord) bool { return d.Version != "" },
}

// A Reference names an object of any kind.
type Reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Object returns an object that has nothing but that kind and name.
func (r Reference) Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(r.APIVersion)
	object.SetKind(r.Kind)
	object.SetName(r.Name)
	return object
}

// admit refuses to start one kind of server on another's data.
func (d DataRecord) admit(next Record) error {
	if d.Catalog != "" && d.Catalog != next.Catalog {
		return fault.InUse.Errorf("the name %s belongs to a service of the entry %s, or to its kept data",
			next.Name, d.Catalog).
			Advise("Choose another name, or destroy that first: kubectl epinio service delete %s", next.Name)
	}
	return nil
}

// withoutIgnoredVersion returns the settings that are given, and those that the data was made with. An older plugin
// takes a version for a built-in entry that a newer one has published, and starts its own version all the same.
func (d DataRecord) withoutIgnoredVersion(next Record, given map[string]string) (_, original map[string]string) {
	ignored := d.Settings["version"]
	if !next.Entry.IsBuiltIn() || d.Version != "" || ignored == "" {
		return given, d.Settings
	}
	given, original = maps.Clone(given), maps.Clone(d.Settings)
	delete(original, "version")
	if given["version"] == ignored {
		delete(given, "version")
	}
	return given, original
}

// adopt returns the data record for a service as it is about to be, with new passwords where it has none yet.
func (d DataRecord) adopt(next Record, newPassword func() string) DataRecord {
	d.Catalog, d.Version = next.Catalog, next.ChosenVersion()
	d.Settings = labels.Merge(next.Settings, nil)
	d.Passwords = labels.Merge(d.Passwords, nil)
	for _, path := range next.Entry.Generate {
		if d.Passwords[path] == "" {
			d.Passwords[path] = newPassword()
		}
	}
	return d
}

// HoldsData is true of volumes, of the Secrets that open them, and of custom resources, behind which anything may lie.
func HoldsData(object *unstructured.Unstructured) bool {
	return object.GetKind() == "PersistentVolumeClaim" || object.GetKind() == "Secret" || kubeobj.Custom(object)
}

// covering returns the data record with the places added in which these objects keep data.
// Nothing is ever taken out, since no update deletes a volume.
func (d DataRecord) covering(objects []*unstructured.Unstructured) DataRecord {
	d.Objects = slices.Clone(d.Objects)
	for _, object := range objects {
		reference := Reference{object.GetAPIVersion(), object.GetKind(), object.GetName()}
		if HoldsData(object) && !kubeobj.IsClaim(object) && !slices.Contains(d.Objects, reference) {
			d.Objects = append(d.Objects, reference)
		}
	}
	d.Claims = appspec.Set(d.Claims, kubeobj.ClaimPatterns(objects))
	d.Header = DataFeatures.HeaderFor(d)
	return d
}

// OwnedClaims picks the names of a service's volumes from all of its namespace.
func (d DataRecord) OwnedClaims(service string, claims []corev1.PersistentVolumeClaim) []string {
	var owned []string
	for _, claim := range claims {
		// A mark that names another release overrules a name that happens to fit.
		owner := cmp.Or(claim.Annotations[names.ReleaseAnnotation], claim.Labels[names.InstanceLabel])
		if owner == names.ServiceRelease(service) || owner == "" && kubeobj.MatchesAny(d.Claims, claim.Name) {
			owned = append(owned, claim.Name)
		}
	}
	return owned
}
