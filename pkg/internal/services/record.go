// Package services orders, changes and deletes instances of the catalog's services. An instance is one Helm release.
package services

import (
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
)

// Format is the version of the stored values. A release with a higher one is refused, never rewritten.
const Format = 1

// A Record is all that we remember of an instance.
type Record struct {
	Format  int    `json:"format"`
	Name    string `json:"name"`
	Catalog string `json:"catalog"`
	// Entry and SecretTypes are a copy of the catalog's, so that the instance keeps working when that is gone.
	Entry       catalog.Service `json:"entry"`
	SecretTypes []string        `json:"secretTypes"`
	// Settings include the defaults that applied, so that a later change of a default changes nothing by surprise.
	Settings map[string]string `json:"settings,omitempty"`

	ChartVersion string `json:"chartVersion"`
	ChartDigest  string `json:"chartDigest,omitempty"`
	User         string `json:"user"`
}

// Site is what charts get under the key epinio. The first two are upstream's.
type Site struct {
	ServiceName        string `json:"serviceName"`
	CatalogServiceName string `json:"catalogServiceName"`
	ImageMirror        string `json:"imageMirror,omitempty"`
	StorageClass       string `json:"storageClass,omitempty"`
	AssignsUIDs        bool   `json:"assignsUIDs,omitempty"`
}

// stored is the part of a release's values that is ours.
type stored struct {
	Site   Site   `json:"epinio"`
	Record Record `json:"record"`
}

func read(revision helm.Revision) (helm.Content[stored], error) {
	return helm.Read[stored](revision, Format)
}

// withSettings returns the record with the user's settings checked and completed. Fixed are those that the data was made with.
func (r Record) withSettings(given, fixed map[string]string) (Record, error) {
	r.Entry.Settings = r.Entry.Settings.RelaxedFor(fixed)
	declared := r.Entry.Settings
	decided, err := chartvalue.ParseTree(r.Entry.Values)
	if err != nil {
		return r, err
	}
	byOps := func(key string) bool {
		return decided.Fixes(key) || slices.Contains(r.Entry.Generate, key) || strings.HasPrefix(key+".", "epinio.") || strings.HasPrefix(key+".", "record.")
	}
	var problems fault.Problems
	r.Settings = declared.WithDefaults(given)
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		if _, chosen := given[key]; byOps(key) {
			if delete(r.Settings, key); chosen {
				problems.Addf("setting %s is fixed by the catalog entry %s, and cannot be set", key, r.Catalog)
			}
		}
	}
	for key := range declared {
		if _, was := fixed[key]; fixed != nil && declared[key].Immutable && !was {
			delete(r.Settings, key) // a default that came later
		}
	}
	for _, key := range appspec.Set(slices.Collect(maps.Keys(fixed)), slices.Collect(maps.Keys(given))) {
		if setting, _ := declared.Find(key); fixed == nil || !setting.Immutable {
			continue
		}
		then, was := fixed[key]
		if now, chosen := given[key]; chosen && now != then {
			problems.Addf("setting %s cannot change after creation; it is %s", key, mask.Quote(key, then))
		}
		if was {
			r.Settings[key] = then
		}
	}
	_, err = declared.Parse(r.Settings)
	problems.Add(err)
	return r, problems.Err()
}

// values returns what the chart gets, without the record. Passwords are by the paths in the entry's Generate.
func (r Record) values(site Site, passwords map[string]string) (chartvalue.Tree, error) {
	tree, err := chartvalue.ParseTree(r.Entry.Values)
	if err != nil {
		return nil, err
	}
	typed, err := r.Entry.Settings.Parse(r.Settings)
	if err != nil {
		return nil, err
	}
	for _, path := range r.Entry.Generate {
		typed[path] = passwords[path]
	}
	tree["epinio"] = site
	return tree, tree.Set(typed)
}
