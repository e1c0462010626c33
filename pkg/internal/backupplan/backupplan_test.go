package backupplan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

func TestAPolicyIsChecked(t *testing.T) {
	for policy, want := range map[Policy]string{
		{}: "<nil>",
		{Schedule: "@daily", Keep: 3, Size: "5Gi"}:       "<nil>",
		{Bucket: "s3://b2/a.b/c/", Credentials: "login"}: "<nil>",
		{Schedule: "daily"}:                              "five cron fields",
		{Schedule: "TZ=UTC @daily"}:                      "five cron fields",
		{Keep: 3}:                                        "there is no schedule",
		{Schedule: "@daily", Keep: -1}:                   "1 or more",
		{Bucket: "s3://b2"}:                              "go together",
		{Credentials: "login"}:                           "go together",
		{Bucket: "s3://b2/..", Credentials: "x"}:         "is not one such as",
		{Bucket: "https://b2", Credentials: "x"}:         "is not one such as",
		{Size: "5"}:                                      "an amount such as",
	} {
		if got := fmt.Sprint(policy.Check()); !strings.Contains(got, want) {
			t.Errorf("%+v: %s", policy, got)
		}
	}
}

func TestAnEditTakesAwayWhatDependsOnAPart(t *testing.T) {
	whole := Policy{"@daily", 3, "s3://b2", "login", "5Gi"}
	if got := (Edit{Schedule: new(""), Bucket: new("")}).Apply(whole); got != (Policy{Size: "5Gi"}) {
		t.Errorf("%+v", got)
	}
	if got := whole.FlagsFrom(Policy{Schedule: "@daily", Bucket: "s3://b2", Credentials: "login"}); got !=
		"--backup-keep '3' --backup-size '5Gi'" {
		t.Error(got)
	}
	if size := (Policy{}).VolumeSize(resource.MustParse("1Gi"), resource.MustParse("2Gi")); size.String() != "6Gi" {
		t.Error(&size)
	}
}

func TestAnothersFolderIsBesideOurOwn(t *testing.T) {
	own := Policy{Bucket: "s3://b2/shop/"}.Folder("staging", "db")
	for other, want := range map[string]string{
		"live/main": "s3://b2/shop/live/main", "../main": "", "main": "", "a/b/c": "",
	} {
		if got, err := OthersFolder(own, other); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: %s, %v", other, got, err)
		}
	}
}

func record(id string, size int) string {
	return fmt.Sprintf(`{"id":%q,"kind":%q,"file":"%[1]s.dump","size":%[3]d,"sha256":"ab"}`, id, id[16:], size)
}

func TestOnlyAWholeBackupIsListed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const id = "20261229-020000-manual"
		whole := record(id, 100)
		written := whole[:rapid.OneOf(rapid.Just(len(whole)), rapid.IntRange(0, len(whole))).Draw(t, "length")]
		size := rapid.IntRange(99, 101).Draw(t, "size")
		listing := ParseListing(fmt.Sprintf("%d %s.dump\n%s\n", size, id, written))
		if listed := len(listing.Backups) == 1; listed != (written == whole && size == 100) {
			t.Fatalf("%+v", listing)
		}
	})
	outside := strings.Replace(record("20261229-020000-manual", 1), ".dump", "/../x", 1)
	if listing := ParseListing(outside + "\n1 20261229-020000-manual/../x\nrestoring"); len(listing.Backups) > 0 ||
		!listing.UnfinishedRestore {
		t.Errorf("%+v", listing)
	}
}

func TestLatestIsNoBackupThatARestoreHasTaken(t *testing.T) {
	list := func(ids ...string) []view.Backup {
		var text strings.Builder
		for _, id := range ids {
			fmt.Fprintf(&text, "%s\n1 %s.dump\n", record(id, 1), id)
		}
		return ParseListing(text.String()).Backups
	}
	all := Merge(list("20260103-000000-before-restore", "20260101-000000-manual"),
		list("20260101-000000-manual", "20260102-000000-scheduled"))
	latest, err := Find(all, Latest)
	if len(all) != 3 || !all[0].InBucket || !all[0].InCluster || latest != all[1] || latest.InCluster || err != nil {
		t.Errorf("%+v of %+v: %v", latest, all, err)
	}
}

func TestAScheduleIsJudged(t *testing.T) {
	at := func(hour int) *metav1.Time { return new(metav1.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC)) }
	type status = batchv1.CronJobStatus
	running := []corev1.ObjectReference{{}}
	for _, c := range []struct {
		name   string
		status status
		now    int
		want   string
	}{
		{"new", status{}, 1, "01:00 "},
		{"well", status{LastScheduleTime: at(5), LastSuccessfulTime: at(5)}, 6, "05:00 "},
		{"its backup was deleted", status{LastScheduleTime: at(2), LastSuccessfulTime: at(2)}, 3, "01:00 "},
		{"running", status{LastScheduleTime: at(6), LastSuccessfulTime: at(5), Active: running}, 6, "05:00 "},
		{"failed", status{LastScheduleTime: at(6), LastSuccessfulTime: at(5)}, 6, "05:00 the last run has failed"},
		{"stuck", status{LastScheduleTime: at(6), LastSuccessfulTime: at(5), Active: running}, 8, "05:00 two runs were due"},
		{"never started", status{}, 3, "01:00 two runs were due"},
	} {
		volume := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			SummaryAnnotation: `{"newest": "2026-01-01T01:00:00Z", "listed": "2026-01-01T03:00:00Z"}`,
		}}}
		job := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: *at(0)}, Status: c.status}
		judged := Status(Policy{Schedule: "@hourly"}, volume, job, at(c.now).Time)
		if failure, _, _ := strings.Cut(judged.Failure, ","); judged.Last.Format("15:04 ")+failure != c.want {
			t.Errorf("%s: %+v", c.name, judged)
		}
	}
}

func TestARestoreUsesTheVolumeOnlyIfItMust(t *testing.T) {
	able := Facts{Source: "valkey"}
	able.Operations.Restore.Operation = catalogspec.Operation{Command: "load"}
	withVolume := able
	withVolume.HasVolume = true
	for _, c := range []struct {
		facts   Facts
		restore Restore
		want    string
	}{
		{able, Restore{}, "ensure-backup-volume load-backup take-backup restore-data <nil>"},
		{able, Restore{NoBackup: true}, "load-backup restore-data <nil>"},
		{withVolume, Restore{NoBackup: true}, "ensure-backup-volume load-backup restore-data <nil>"},
		{Facts{Source: "kv"}, Restore{}, "the catalog entry kv has no restore operation"},
	} {
		steps, err := DecideRestore(c.facts, c.restore)
		var got strings.Builder
		for _, s := range steps {
			got.WriteString(string(s.Kind) + " ")
		}
		fmt.Fprint(&got, err)
		if !strings.HasPrefix(got.String(), c.want) {
			t.Errorf("%+v: %s", c.restore, &got)
		}
	}
}

func TestOnlyADiskThatFillsEndsARestore(t *testing.T) {
	disk := func(free int64) []view.Disk { return []view.Disk{{Claim: "data", Used: 1000 - free, Free: free}} }
	for _, c := range []struct {
		before, now []view.Disk
		want        string
	}{
		{disk(900), disk(800), ""}, {disk(600), disk(400), "data"}, {disk(91), disk(90), "data"},
		{disk(50), disk(50), ""}, {disk(900), []view.Disk{{Claim: "data"}}, ""},
	} {
		if got := AboutToFill(c.before, c.now); got != c.want {
			t.Errorf("from %v to %v: %q", c.before, c.now, got)
		}
	}
}
