package serviceplan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// Stored is a service as the cluster has it, with the surroundings that decide a change to it.
type Stored struct {
	Name, User string
	// Head is the zero value if there is no release.
	Head   revisions.Info
	Values Values
	// MadeByHand is true if the newest revision is not ours. Values are then an earlier one's.
	MadeByHand bool
	Data       DataRecord
	Settings   settings.Settings
	Policy     podpolicy.Policy
}

func (s Stored) exists() bool { return s.Head.Number > 0 }

// An Entry is one service of the catalog.
type Entry = catalogspec.Entry[catalogspec.Service]

// A Draft is a service as it is asked to be, checked as far as that is possible without its chart.
type Draft struct {
	Record Record
	Site   Site
	Data   DataRecord
}

// Create merges an order into what is stored. Ordering the same again is no error, so that a command that was cut
// short can be repeated.
func Create(s Stored, entry Entry, given map[string]string, newPassword func() string) (Draft, error) {
	draft, err := merge(s, &entry, given, newPassword)
	if err != nil || !s.exists() {
		return draft, err
	}
	existing := s.Values.Record
	mayReplace := s.Head.Outcome == revisions.Failed || maps.Equal(existing.Settings, draft.Record.Settings)
	if existing.Catalog != entry.Name || !mayReplace {
		return Draft{}, fault.InUse.Errorf("the service %s already exists", s.Name).
			Advise("Change it: kubectl epinio service update %s --set KEY=VALUE", s.Name)
	}
	return draft, nil
}

// An Edit changes a service's settings. One that is unset goes back to its default.
type Edit struct {
	Set   map[string]string
	Unset []string
}

// Update merges an edit into a service, and moves it to its entry as that is now. Entry is nil if it is gone.
func Update(s Stored, entry *Entry, edit Edit, newPassword func() string) (Draft, error) {
	declared := s.Values.Record.Entry.Settings
	if entry != nil {
		declared = entry.Spec.Settings
	}
	given := map[string]string{}
	maps.Copy(given, s.Values.Record.Settings)
	for _, key := range edit.Unset {
		if setting, _ := chartvalue.Find(declared, key); setting.Immutable {
			return Draft{}, fault.Invalid.
				Errorf("setting %s cannot change after creation; it is %s", key, mask.Quote(key, given[key]))
		}
		delete(given, key)
	}
	maps.Copy(given, edit.Set)
	return merge(s, entry, given, newPassword)
}

func merge(s Stored, entry *Entry, given map[string]string, newPassword func() string) (Draft, error) {
	record := s.Values.Record
	record.Name, record.User = s.Name, s.User
	if entry != nil {
		if err := entry.Spec.Check(); err != nil {
			return Draft{}, err
		}
		record.Catalog = entry.Name
		record.Entry = entry.Spec
		record.SecretTypes = catalogspec.SecretTypes(*entry)
	}
	if err := s.Data.admit(record); err != nil {
		return Draft{}, err
	}
	record, err := record.withSettings(given, s.Data.Settings)
	if err != nil {
		return Draft{}, err
	}
	record.Header = Features.HeaderFor(record)
	return Draft{Record: record, Site: s.site(record.Catalog), Data: s.Data.adopt(record, newPassword)}, nil
}

func (s Stored) site(catalog string) Site {
	site := Site{
		ServiceName: s.Name, CatalogServiceName: catalog,
		AssignsUIDs: s.Policy.AssignsUIDs, StorageClass: s.Settings.StorageClass,
	}
	if mirror, err := settings.ParsePrefix(s.Settings.ImageMirror); err == nil {
		site.ImageMirror = strings.TrimSuffix(mirror.Join(""), "/")
	}
	if s.exists() { // a volume cannot move to another class
		site.StorageClass = s.Values.Site.StorageClass
	}
	return site
}

// Facts are what rendering a draft, and looking at the cluster, has shown.
type Facts struct {
	// Current are the objects of the newest revision, and Wanted those of the draft.
	Current, Wanted []*unstructured.Unstructured
	// Hooks are the draft's.
	Hooks []*unstructured.Unstructured
	// LiveMatches is true if the objects in the cluster are the wanted ones already.
	LiveMatches bool
	// Rewritten is true if a repair has just written them. A dry run could not see the result, so it does not count.
	Rewritten bool
}

// A Plan is a decided change to a service.
type Plan struct {
	Steps []step.Step
	// Data is what the step SaveDataRecord stores.
	Data DataRecord
}

// Decide returns the steps that make a service as drafted. With wait, they end only when it is ready.
func Decide(s Stored, draft Draft, facts Facts, wait bool) (Plan, error) {
	if err := checkRenames(facts); err != nil {
		return Plan{}, err
	}
	unchanged := s.isAlready(draft) && facts.LiveMatches && !facts.Rewritten
	switch {
	case unchanged && wait:
		return Plan{Steps: []step.Step{step.AwaitService.On(s.Name)}}, nil
	case unchanged:
		return Plan{}, nil
	}
	write := step.Apply
	if wait {
		write = step.Deploy
	}
	// The passwords go first, so that no volume ever exists whose password is not stored.
	steps := []step.Step{step.SaveDataRecord.On(s.Name), write.On(s.Name)}
	return Plan{Steps: steps, Data: draft.Data.covering(slices.Concat(facts.Wanted, facts.Hooks))}, nil
}

func (s Stored) isAlready(draft Draft) bool {
	draft.Record.User = s.Values.Record.User // who asks makes no difference
	return s.Head.Settled() && s.Head.Outcome != revisions.Failed && !s.MadeByHand &&
		appspec.Same(draft.Record, s.Values.Record)
}

// checkRenames refuses to put a custom resource in the place of one with another name: its operator would destroy
// the old database and start an empty one.
func checkRenames(facts Facts) error {
	for _, removed := range missingFrom(facts.Wanted, facts.Current) {
		for _, added := range missingFrom(facts.Current, facts.Wanted) {
			if kubeobj.Custom(removed) && added.GetKind() == removed.GetKind() {
				return fault.InUse.
					Errorf("the update would replace the %s %s by a new one named %s, and lose any data behind it",
						removed.GetKind(), removed.GetName(), added.GetName()).
					Advise("Ask Ops to keep the name in the chart, or order a new service and move the data.")
			}
		}
	}
	return nil
}

// missingFrom returns the objects that a set lacks.
func missingFrom(set, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		return kubeobj.Find(set, object) != nil
	})
}
