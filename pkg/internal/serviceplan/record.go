// Package serviceplan decides changes to services: it merges an order or an edit into what is stored, and returns the
// steps to take, or a refusal. It reads and writes nothing itself.
package serviceplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/format"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// Features are what a record can rely on beyond format 1. Whoever adds a stored field that an older plugin must not
// drop, in the record or in its copy of the catalog entry, adds a line here.
//
// The entry's operations need none: they are looked up in the catalog first, and the copy only stands in for that.
var Features = format.Features[Record]{
	"backup": func(r Record) bool { return r.Backup != backupplan.Policy{} },
	// What an older plugin wrote would not expire with the preview.
	"preview": func(r Record) bool { return r.Preview != "" },
	// An older plugin's own chart would ignore the setting, and start another version on the data.
	"version": func(r Record) bool { return r.ChosenVersion() != "" },
}

// A Record is all that we remember of an instance.
type Record struct {
	format.Header
	Name    string `json:"name"`
	Catalog string `json:"catalog"`
	// Entry and SecretTypes are a copy of the catalog's, so that the instance keeps working when that is gone.
	Entry       catalogspec.Service `json:"entry"`
	SecretTypes []string            `json:"secretTypes"`
	// Settings include the defaults that applied, so that a later change of a default changes nothing by surprise.
	Settings map[string]string `json:"settings,omitempty"`
	Backup   backupplan.Policy `json:"backup,omitzero"`
	// BackupSeries tells this instance's scheduled backups from those of any other that has had its name.
	BackupSeries string `json:"backupSeries,omitempty"`
	// Preview names the one that the instance is a part of.
	Preview string `json:"preview,omitempty"`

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

// Values are the part of a release's values that is ours.
type Values struct {
	Site   Site   `json:"epinio"`
	Record Record `json:"record"`
}

// ChosenVersion is the one that a built-in server was ordered with, if any.
func (r Record) ChosenVersion() string {
	if !r.Entry.IsBuiltIn() {
		return ""
	}
	return r.Settings["version"]
}

// withSettings returns the record with the user's settings checked and completed.
// Original are those that the data was made with, and nil if there is no data yet.
func (r Record) withSettings(given, original map[string]string) (Record, error) {
	r.Entry.Settings = chartvalue.RelaxedFor(r.Entry.Settings, original)
	declared := r.Entry.Settings
	entryValues, err := chartvalue.ParseTree(r.Entry.Values)
	if err != nil {
		return r, err
	}

	var problems fault.Problems
	r.Settings = chartvalue.WithDefaults(declared, given)
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		reserved := strings.HasPrefix(key+".", "epinio.") || strings.HasPrefix(key+".", "record.")
		if !reserved && !entryValues.Fixes(key) && !slices.Contains(r.Entry.Generate, key) {
			continue
		}
		delete(r.Settings, key)
		if _, chosen := given[key]; chosen {
			problems.Addf("setting %s is fixed by the catalog entry %s, and cannot be set", key, r.Catalog)
		}
	}
	if original != nil {
		problems = append(problems, r.keepImmutable(given, original)...)
	}
	_, err = chartvalue.Parse(declared, r.Settings)
	problems.Add(err)
	return r, problems.Err()
}

// keepImmutable gives each immutable one among the settings its original value, and reports attempts to change one.
func (r Record) keepImmutable(given, original map[string]string) fault.Problems {
	declared, settings := r.Entry.Settings, r.Settings
	for key, setting := range declared {
		if setting.Immutable {
			delete(settings, key) // a default that the entry gained later does not apply
		}
	}
	var problems fault.Problems
	for _, key := range appspec.Set(slices.Collect(maps.Keys(original)), slices.Collect(maps.Keys(given))) {
		if setting, _ := chartvalue.Find(declared, key); !setting.Immutable {
			continue
		}
		then, wasSet := original[key]
		if key == "version" && !wasSet && r.Entry.IsBuiltIn() {
			then = r.Entry.AppVersion
		}
		if now, chosen := given[key]; chosen && now != then {
			problems.Addf("setting %s cannot change after creation; it is %s%s", key, mask.Quote(key, then), r.wayByClone(key))
		}
		if wasSet {
			settings[key] = then
		}
	}
	return problems
}

func (r Record) canBeCloned() bool {
	return r.Entry.IsBuiltIn() || r.Entry.Operations.Restore.Command != ""
}

func (r Record) wayByClone(key string) string {
	if !r.canBeCloned() {
		return ""
	}
	return fmt.Sprintf(". Copy the data to a new service: kubectl epinio service clone %s NEW --set %s=VALUE", r.Name, key)
}

// ConnectionSecrets names the Secret that holds the connection details, if the entry says which that is.
func (r Record) ConnectionSecrets(namespace string) ([]string, error) {
	if r.Entry.Connection == nil {
		return nil, nil
	}
	secret, _, err := catalogspec.ConnectionNames(*r.Entry.Connection, names.ServiceRelease(r.Name), namespace)
	return []string{secret}, err
}

// ChartValues returns what the chart gets, without the record. Passwords are by the paths in the entry's Generate.
func (r Record) ChartValues(site Site, passwords map[string]string) (chartvalue.Tree, error) {
	tree, err := chartvalue.ParseTree(r.Entry.Values)
	if err != nil {
		return nil, err
	}
	typed, err := chartvalue.Parse(r.Entry.Settings, r.Settings)
	if err != nil {
		return nil, err
	}
	for _, path := range r.Entry.Generate {
		typed[path] = passwords[path]
	}
	tree["epinio"] = site
	return tree, tree.Set(typed)
}
