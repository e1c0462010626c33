package serviceplan

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
)

func claimOf(name, size string) corev1.PersistentVolumeClaim {
	var claim corev1.PersistentVolumeClaim
	claim.Name = name
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
	return claim
}

func TestOnlyAChangeOfSizeGrowsAVolume(t *testing.T) {
	set := func(size string) string {
		return "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s}, spec: {volumeClaimTemplates: " +
			"[{metadata: {name: data}, spec: {resources: {requests: {storage: " + size + "}}}}]}}"
	}
	others := claimOf("data-s-2", "1Gi")
	others.Labels = map[string]string{"app.kubernetes.io/instance": "svc-other"}
	claims := []corev1.PersistentVolumeClaim{
		claimOf("data-s-0", "1Gi"), claimOf("data-s-1", "3Gi"), others, claimOf("epinio-backups-svc-db", "3Gi"),
	}
	for _, c := range []struct{ before, after, backups, want string }{
		{"1Gi", "2Gi", "", "data-s-0"},
		{"1Gi", "4Gi", "", "data-s-0 data-s-1"},
		{"2Gi", "2048Mi", "1Gi", ""},
		{"1Gi", "1Gi", "4Gi", "epinio-backups-svc-db"},
		{"3Gi", "2Gi", "", "the volume data-s-1 cannot shrink from 3Gi to 2Gi"},
	} {
		draft := Draft{Record: Record{Backup: backupplan.Policy{Size: c.backups}}}
		facts := Facts{Current: objects(t, set(c.before)), Wanted: objects(t, set(c.after)), Claims: claims}
		all, err := growths(Stored{Name: "db"}, draft, facts)
		var got []string
		for _, growth := range all {
			got = append(got, growth.Claim)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestARotationKeepsBothPasswordsUntilItsEnd(t *testing.T) {
	stored := existing(t)
	draft, err := Rotate(stored, newPassword)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Decide(stored, draft, Facts{}, true); !strings.Contains(fmt.Sprint(err), "in no Secret") {
		t.Errorf("a chart that ignores the password: %v", err)
	}
	facts := Facts{Wanted: objects(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {password: bmV3}}")}
	plan, err := Decide(stored, draft, facts, true)
	got := fmt.Sprint(kinds(plan.Steps, err), plan.Data.Previous, plan.Data.Passwords,
		plan.Data.Header, plan.Data.Rotated().Header)
	if got != "try-rotation save-data-record apply change-password await-service"+
		"map[password:first] map[password:new] {2 [rotation]} {1 []}" {
		t.Error(got)
	}

	stored.Data, facts.LiveMatches = plan.Data, true
	another := func() string { return "another" }
	again, rotateErr := Rotate(stored, another)
	updated, updateErr := Update(stored, nil, Edit{}, another)
	for _, draft := range []Draft{again, updated} {
		plan, err := Decide(stored, draft, facts, false)
		got := fmt.Sprint(kinds(plan.Steps, err), plan.Data.Previous, plan.Data.Passwords, rotateErr, updateErr)
		if got != "save-data-record apply change-passwordmap[password:first] map[password:new] <nil> <nil>" {
			t.Error(got)
		}
	}
}

func TestOnlyWhatIsNewNeedsANewPlugin(t *testing.T) {
	versioned := entry("valkey")
	versioned.Spec.Settings["version"] = versioned.Spec.Settings["edition"]
	versioned.Spec.Operations.Console.Command = "client"
	for want, order := range map[string]Order{
		"{1 []}":        {},
		"{2 [version]}": {Settings: map[string]string{"version": "8"}},
		"{2 [backup]}":  {Backup: backupplan.Policy{Schedule: "@daily"}},
	} {
		if draft, err := Create(Stored{Name: "db"}, versioned, order, newPassword); fmt.Sprint(draft.Record.Header) != want {
			t.Errorf("%+v: %v, %v", order, draft.Record.Header, err)
		}
	}
}

func TestAVersionThatAnOlderPluginHasIgnoredIsNeverStarted(t *testing.T) {
	stored, versioned := existing(t), entry("valkey")
	versioned.Spec.Settings["version"] = chartvalue.Setting{Type: chartvalue.String, Immutable: true}
	stored.Values.Record.Settings["version"], stored.Data.Settings["version"] = "8", "8"
	for _, truly := range []string{"", "8"} {
		stored.Data.Version = truly
		draft, err := Update(stored, &versioned, Edit{}, newPassword)
		if draft.Record.ChosenVersion() != truly || err != nil {
			t.Errorf("%v: %v", draft.Record.Settings, err)
		}
	}
}
