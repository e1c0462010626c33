package serviceplan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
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

// An Order asks for a new instance.
type Order struct {
	Name, Catalog string
	Settings      map[string]string
	Backup        backupplan.Policy
	// Preview names the one that the instance is to be a part of.
	Preview string
}

// Create merges an order into what is stored. Ordering the same again is no error, so that a command that was cut
// short can be repeated.
func Create(s Stored, entry Entry, order Order, newPassword func() string) (Draft, error) {
	existing, given := s.Values.Record, order.Settings
	if size := s.Data.Settings["size"]; size != "" && entry.Spec.IsBuiltIn() { // the volume has that size
		given = labels.Merge(labels.Set{"size": size}, given)
	}
	s.Values.Record.Backup = cmp.Or(order.Backup, existing.Backup)
	if existing.Preview != "" && existing.Preview != order.Preview {
		return Draft{}, appplan.OfAPreview("the service "+s.Name, existing.Preview)
	}
	s.Values.Record.Preview = order.Preview
	draft, err := merge(s, &entry, given, newPassword)
	if err != nil || !s.exists() {
		return draft, err
	}
	same := maps.Equal(existing.Settings, draft.Record.Settings) && existing.Backup == draft.Record.Backup
	mayReplace := s.Head.Outcome == revisions.Failed || same
	if existing.Catalog != entry.Name || !mayReplace {
		return Draft{}, fault.InUse.Errorf("the service %s already exists", s.Name).
			Advise("Change it: kubectl epinio service update %s --set KEY=VALUE", s.Name)
	}
	return draft, nil
}

// An Edit changes a service's settings. One that is unset goes back to its default.
type Edit struct {
	Set    map[string]string
	Unset  []string
	Backup backupplan.Edit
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
	s.Values.Record.Backup = edit.Backup.Apply(s.Values.Record.Backup)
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
		if record.Entry.IsBuiltIn() { // every plugin brings its own
			record.Entry.Operations = catalogspec.Operations{}
		}
		record.SecretTypes = catalogspec.SecretTypes(*entry)
	}
	if err := cmp.Or(s.Data.admit(record), record.Backup.Check()); err != nil {
		return Draft{}, err
	}
	if record.Backup.Schedule == "" {
		record.BackupSeries = ""
	} else if record.BackupSeries == "" {
		record.BackupSeries = strings.ToLower(newPassword())
	}
	given, original := s.Data.withoutIgnoredVersion(record, given)
	record, err := record.withSettings(given, original)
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
	// Claims are all of the namespace.
	Claims []corev1.PersistentVolumeClaim
}

// A Plan is a decided change to a service.
type Plan struct {
	Steps []step.Step
	// Data is what the step SaveDataRecord stores.
	Data DataRecord
	// Growths are what the step GrowVolumes asks for.
	Growths []Growth
}

// Decide returns the steps that make a service as drafted. With wait, they end only when it is ready.
func Decide(s Stored, draft Draft, facts Facts, wait bool) (Plan, error) {
	if err := checkRenames(facts); err != nil {
		return Plan{}, err
	}
	grown, err := growths(s, draft, facts)
	if err != nil {
		return Plan{}, err
	}
	volume := names.BackupVolume(names.ServiceRelease(s.Name))
	lacksVolume := draft.Record.Backup.Schedule != "" && !slices.ContainsFunc(facts.Claims,
		func(claim corev1.PersistentVolumeClaim) bool {
			return claim.Name == volume && claim.DeletionTimestamp == nil
		})
	rotating := draft.Data.Rotating()
	dataIsAsWanted := !rotating && !lacksVolume && len(grown) == 0
	unchanged := s.isAlready(draft) && facts.LiveMatches && !facts.Rewritten && dataIsAsWanted
	switch {
	case unchanged && wait:
		return Plan{Steps: []step.Step{step.AwaitService.On(s.Name)}}, nil
	case unchanged:
		return Plan{}, nil
	}

	plan := Plan{Data: draft.Data.covering(slices.Concat(facts.Wanted, facts.Hooks)), Growths: grown}
	add := func(kind step.Kind, needed bool) {
		if needed {
			plan.Steps = append(plan.Steps, kind.On(s.Name))
		}
	}
	if rotating && !s.Data.Rotating() {
		if err := checkRotation(draft, facts); err != nil {
			return Plan{}, err
		}
		add(step.TryRotation, true)
	}
	// The passwords go first, so that no volume and no server ever has one that is not stored.
	add(step.SaveDataRecord, true)
	add(step.GrowVolumes, len(grown) > 0)
	add(step.EnsureBackupVolume, lacksVolume)
	// Any change finishes a rotation. Until then a server that restarts may not get ready, so that is awaited last.
	add(step.Deploy, wait && !rotating)
	add(step.Apply, !wait || rotating)
	add(step.ChangePassword, rotating)
	add(step.AwaitService, wait && rotating)
	return plan, nil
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
