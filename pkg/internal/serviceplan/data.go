package serviceplan

import (
	"regexp"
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

	// Stored is true if the Secret exists.
	Stored bool `json:"-"`
}

// DataFeatures are what a data record can rely on beyond format 1.
var DataFeatures = format.Features[DataRecord]{}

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

// adopt returns the data record for a service as it is about to be, with new passwords where it has none yet.
func (d DataRecord) adopt(next Record, newPassword func() string) DataRecord {
	d.Catalog = next.Catalog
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
	d.Claims, d.Objects = slices.Clone(d.Claims), slices.Clone(d.Objects)
	for _, object := range objects {
		reference := Reference{object.GetAPIVersion(), object.GetKind(), object.GetName()}
		switch {
		case reference.Kind == "StatefulSet":
			d.Claims = append(d.Claims, claimPatterns(object)...)
		case reference.Kind == "PersistentVolumeClaim":
			d.Claims = append(d.Claims, regexp.QuoteMeta(reference.Name))
		case HoldsData(object) && !slices.Contains(d.Objects, reference):
			d.Objects = append(d.Objects, reference)
		}
	}
	d.Claims = appspec.Set(d.Claims)
	d.Header = DataFeatures.HeaderFor(d)
	return d
}

// claimPatterns match the names of the claims that Kubernetes makes for a StatefulSet.
func claimPatterns(set *unstructured.Unstructured) []string {
	var patterns []string
	templates, _, _ := unstructured.NestedSlice(set.Object, "spec", "volumeClaimTemplates")
	for _, template := range templates {
		if claim, ok := template.(map[string]any); ok {
			name, _, _ := unstructured.NestedString(claim, "metadata", "name")
			patterns = append(patterns, regexp.QuoteMeta(name+"-"+set.GetName())+`-\d+`)
		}
	}
	return patterns
}

// OwnedClaims picks the names of a service's volumes from all of its namespace.
func (d DataRecord) OwnedClaims(service string, claims []corev1.PersistentVolumeClaim) []string {
	var owned []string
	for _, claim := range claims {
		nameFits := slices.ContainsFunc(d.Claims, func(pattern string) bool {
			matches, _ := regexp.MatchString("^"+pattern+"$", claim.Name)
			return matches
		})
		// A label that names another release overrules a name that happens to fit.
		owner := claim.Labels[names.InstanceLabel]
		if owner == names.ServiceRelease(service) || owner == "" && nameFits {
			owned = append(owned, claim.Name)
		}
	}
	return owned
}
