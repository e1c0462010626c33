package serviceplan

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

func entry(name string) Entry {
	e := Entry{Spec: catalogspec.Service{
		Chart: "builtin:valkey", Values: "edition: free", Generate: []string{"password"},
		Settings: chartvalue.Declared{
			"size":    {Type: chartvalue.Quantity, Default: "1Gi", Immutable: true},
			"memory":  {Type: chartvalue.Quantity, Default: "64Mi"},
			"edition": {Type: chartvalue.String},
		},
	}}
	e.Name = name
	return e
}

func newPassword() string { return "new" }

// existing returns a service that was ordered with a size of 5Gi.
func existing(t *testing.T) Stored {
	order := Order{Settings: map[string]string{"size": "5Gi"}}
	draft, err := Create(Stored{Name: "db"}, entry("valkey"), order, func() string { return "first" })
	if err != nil {
		t.Fatal(err)
	}
	head := revisions.Info{Number: 1, Status: revisions.StatusDeployed, Outcome: revisions.Verified}
	return Stored{Name: "db", Head: head, Values: Values{Site: draft.Site, Record: draft.Record}, Data: draft.Data}
}

func objects(t *testing.T, documents ...string) []*unstructured.Unstructured {
	parsed, err := kubeobj.Parse(strings.Join(documents, "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func kinds(steps []step.Step, err error) string {
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, s := range steps {
		words = append(words, string(s.Kind))
	}
	return strings.Join(words, " ")
}

func TestMergingKeepsWhatTheDataWasMadeWith(t *testing.T) {
	stored, current := existing(t), entry("valkey")
	keptData := Stored{Name: "db", Data: stored.Data}
	order := func(s Stored, name string, given map[string]string) func() (Draft, error) {
		return func() (Draft, error) { return Create(s, entry(name), Order{Settings: given}, newPassword) }
	}
	update := func(e *Entry, edit Edit) func() (Draft, error) {
		return func() (Draft, error) { return Update(stored, e, edit, newPassword) }
	}
	for _, c := range []struct {
		name  string
		merge func() (Draft, error)
		want  string
	}{
		{"a first order", order(Stored{Name: "db"}, "valkey", nil), "map[memory:64Mi size:1Gi] new"},
		{"the same again", order(stored, "valkey", nil), "map[memory:64Mi size:5Gi] first"},
		{"on kept data", order(keptData, "valkey", nil), "map[memory:64Mi size:5Gi] first"},
		{"another order", order(stored, "valkey", map[string]string{"memory": "1Gi"}), "the service db already exists"},
		{"another kind on kept data", order(keptData, "mongodb", nil), "belongs to a service of the entry valkey"},
		{"an update", update(&current, Edit{Set: map[string]string{"memory": "1Gi"}}), "map[memory:1Gi size:5Gi] first"},
		{"an update once the entry is gone", update(nil, Edit{Unset: []string{"memory"}}), "map[memory:64Mi size:5Gi] first"},
		{"a new size", update(&current, Edit{Set: map[string]string{"size": "9Gi"}}), "cannot change after creation"},
		{"no size", update(&current, Edit{Unset: []string{"size"}}), "cannot change after creation"},
		{"what Ops have fixed", update(&current, Edit{Set: map[string]string{"edition": "gold"}}), "is fixed by the catalog"},
	} {
		t.Run(c.name, func(t *testing.T) {
			draft, err := c.merge()
			got := fmt.Sprint(draft.Record.Settings, " ", draft.Data.Passwords["password"])
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

const (
	database = "{apiVersion: example.com/v1, kind: Database, metadata: {name: a}}"
	server   = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: svc-db},
  spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}`
)

func TestDecide(t *testing.T) {
	renamed := Facts{Current: objects(t, database), Wanted: objects(t, strings.Replace(database, "name: a", "name: b", 1))}
	for _, c := range []struct {
		name    string
		outcome revisions.Outcome
		facts   Facts
		wait    bool
		want    string
	}{
		{"as it is", revisions.Verified, Facts{LiveMatches: true}, false, ""},
		{"as it is, awaited", revisions.Verified, Facts{LiveMatches: true}, true, "await-service"},
		{"drifted", revisions.Verified, Facts{}, false, "save-data-record apply"},
		{"after a repair", revisions.Verified, Facts{LiveMatches: true, Rewritten: true}, true, "save-data-record deploy"},
		{"after a failure", revisions.Failed, Facts{LiveMatches: true}, true, "save-data-record deploy"},
		{
			"a renamed resource", revisions.Verified, renamed, false,
			"the update would replace the Database a by a new one named b, and lose any data behind it",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			stored := existing(t)
			stored.Head.Outcome, stored.User = c.outcome, "a colleague"
			draft, mergeErr := Update(stored, nil, Edit{}, newPassword)
			plan, err := Decide(stored, draft, c.facts, c.wait)
			if got := kinds(plan.Steps, cmp.Or(mergeErr, err)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDeletionTakesOnlyWhatIsTheServices(t *testing.T) {
	claim := func(name, release string) corev1.PersistentVolumeClaim {
		return corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{names.InstanceLabel: release}},
		}
	}
	claims := []corev1.PersistentVolumeClaim{
		claim("data-svc-db-0", ""), claim("labelled", "svc-db"),
		claim("data-svc-db-1", "svc-other"), claim("data-svc-db-x", ""),
	}
	forgetful := strings.Replace(server, "spec: {",
		"spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, ", 1)
	for _, c := range []struct {
		name            string
		objects         []string
		keepData        bool
		steps, holdings string
	}{
		{
			"with its data", []string{server}, false,
			"save-data-record uninstall await-removal delete-data", "the volume data-svc-db-0, the volume labelled",
		},
		{"a kept resource", []string{database}, true, "save-data-record uninstall", "the volume labelled, the Database a"},
		{"only data", nil, false, "await-removal delete-data", "the volume labelled"},
		{
			"data that cannot be kept", []string{forgetful}, true,
			"the data of db cannot be kept: its chart has the volumes deleted with the StatefulSet svc-db", "",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			facts := DeletionFacts{Name: "db", HasRelease: c.objects != nil, Objects: objects(t, c.objects...), Claims: claims}
			d, err := DecideDeletion(facts, c.keepData, false)
			if got := kinds(d.Steps, err); got != c.steps || strings.Join(d.Holdings, ", ") != c.holdings {
				t.Errorf("got %q, for %q", got, d.Holdings)
			}
		})
	}
}
