package epinio_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

func (w *world) claim(name string) *corev1.PersistentVolumeClaim {
	return memcluster.Get[*corev1.PersistentVolumeClaim](w.cluster, w.Namespace(), name)
}

// database creates the service db, with some data.
func (w *world) database(entry, data string) epinio.Backups {
	w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: entry, Wait: true}))
	w.cluster.SetData(w.claim("data-svc-db-0"), data)
	return w.Services().Backups("db")
}

func (w *world) has(claim, want string) {
	w.Helper()
	data, _ := w.cluster.Data(w.claim(claim))
	w.equal(data, want)
}

func (w *world) service(name string) epinio.Service {
	service, err := w.Services().Get(w.ctx, name)
	w.check(err)
	return service
}

func fromFile(text string) epinio.RestoreOptions {
	return epinio.RestoreOptions{File: strings.NewReader(text)}
}

func TestABackupIsRestoredAndThatIsUndone(t *testing.T) {
	for _, entry := range []string{"postgresql", "rabbitmq"} { // from a pod of its own, and in the server
		t.Run(entry, func(t *testing.T) {
			inMemory(t, func(w *world) {
				backups := w.database(entry, "first")
				taken := w.ok(backups.Take(w.ctx)).Backup
				w.equal(w.service("db").Backups.Last, taken.Time.String())
				w.cluster.SetData(w.claim("data-svc-db-0"), "second")

				restored := w.ok(backups.Restore(w.ctx, epinio.RestoreOptions{ID: epinio.LatestBackup}))
				w.took(restored, "ensure-backup-volume load-backup take-backup restore-data")
				w.has("data-svc-db-0", "first")
				w.ok(backups.Restore(w.ctx, epinio.RestoreOptions{ID: restored.Backup.ID}))
				w.has("data-svc-db-0", "second")

				var downloaded, written strings.Builder
				w.check(errorOf(backups.Download(w.ctx, taken.ID, &downloaded)))
				w.ok(backups.Write(w.ctx, &written))
				w.equal(downloaded.String()+" "+written.String(), "first second")
				w.equal(namesOf[*batchv1.Job](w), "[]")
			})
		})
	}
}

func TestARestoreWaitsForAServiceThatIsStarting(t *testing.T) {
	inMemory(t, func(w *world) {
		w.ok(w.Services().Create(w.ctx, "db", epinio.CreateServiceOptions{Catalog: "postgresql"}))
		w.ok(w.Services().Backups("db").Restore(w.ctx, fromFile("seed")))
		w.said("db is ready")
		w.has("data-svc-db-0", "seed")
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("this disk is full") }

func TestAFailureOnThisMachineIsNoSuccess(t *testing.T) {
	inMemory(t, func(w *world) {
		backups := w.database("postgresql", "kept")
		w.fails(1, "this disk is full", errorOf(backups.Write(w.ctx, fullDisk{})))
		half := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("the pipe is broken")))
		w.fails(1, "the pipe is broken", errorOf(backups.Restore(w.ctx, epinio.RestoreOptions{File: half})))
		w.fails(2, "the file is empty", errorOf(backups.Restore(w.ctx, fromFile(""))))
		w.fails(1, "The data is as it was", errorOf(backups.Restore(w.ctx, fromFile(memcluster.BrokenData))))
		w.fails(3, "service backups db", errorOf(backups.Restore(w.ctx, epinio.RestoreOptions{ID: "absent"})))
		w.has("data-svc-db-0", "kept")
	})
}

func TestBackupsOutliveTheirService(t *testing.T) {
	inMemory(t, func(w *world) {
		backups := w.database("postgresql", "kept")
		accept := func() (bool, error) { return true, nil }
		w.ok(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{OfferBackup: accept}))
		listed, err := w.Services().List(w.ctx)
		w.check(err)
		w.equal(listed[0].Status, "backups-kept")
		w.fails(3, "--delete-backups", errorOf(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{})))

		latest := epinio.RestoreOptions{ID: epinio.LatestBackup}
		w.database("valkey", "other")
		w.fails(2, "is of a postgresql", errorOf(backups.Restore(w.ctx, latest)))
		w.ok(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{}))
		w.database("postgresql", "empty")
		w.ok(backups.Restore(w.ctx, latest))
		w.has("data-svc-db-0", "kept")

		w.ok(backups.Delete(w.ctx, epinio.DeleteBackupsOptions{IDs: []string{epinio.LatestBackup}}))
		left, err := backups.List(w.ctx)
		w.check(err)
		w.equal(len(left), "1")
		w.ok(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{DeleteBackups: true}))
		w.equal(namesOf[*corev1.PersistentVolumeClaim](w), "[]")
	})
}

func TestAnotherServiceRestoresFromTheBucket(t *testing.T) {
	inMemory(t, func(w *world) {
		backups, policy := w.database("postgresql", "kept"), epinio.BackupPolicy{Bucket: "s3://b2", Credentials: "login"}
		w.ok(w.Configurations().Create(w.ctx, "login", map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("key")}))
		edit := epinio.BackupEdit{Bucket: &policy.Bucket, Credentials: &policy.Credentials}
		w.ok(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{Backup: edit}))
		w.equal(w.ok(backups.Take(w.ctx)).Backup.InBucket, "true")
		w.ok(w.Services().Delete(w.ctx, "db", epinio.DeleteServiceOptions{DeleteBackups: true}))

		w.ok(w.Services().Create(w.ctx, "new", epinio.CreateServiceOptions{Catalog: "postgresql", Backup: policy}))
		own := w.Services().Backups("new")
		others := own.From(w.Namespace() + "/db")
		w.ok(others.Restore(w.ctx, epinio.RestoreOptions{ID: epinio.LatestBackup}))
		w.has("data-svc-new-0", "kept")
		var downloaded strings.Builder
		w.check(errorOf(others.Download(w.ctx, epinio.LatestBackup, &downloaded)))
		w.equal(downloaded.String(), "kept")
		w.fails(2, "can only be read", errorOf(others.Delete(w.ctx, epinio.DeleteBackupsOptions{All: true})))

		w.ok(own.Take(w.ctx))
		w.ok(own.Delete(w.ctx, epinio.DeleteBackupsOptions{All: true}))
		w.ok(w.Configurations().Delete(w.ctx, "login", epinio.DeleteConfigurationOptions{}))
		w.fails(1, "cannot list s3://b2/", errorOf(own.List(w.ctx)))
		w.fails(1, "in the cluster, but not in the bucket", errorOf(own.Take(w.ctx)))
		left, err := own.List(w.ctx)
		w.check(err)
		w.said("cannot list s3://b2/")
		w.equal(len(left), "1")
	})
}

func TestAVolumesRestoreIsUndoneIfItFails(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "configuration: {volumes: {data: {path: /data}}}")
		volume, backups := names.DataVolume("shop", "data"), w.Apps().Backups("shop", "data")
		w.cluster.SetData(w.claim(volume), "files")
		w.fails(5, "app stop shop", errorOf(backups.Restore(w.ctx, fromFile("others"))))
		w.ok(w.Apps().Stop(w.ctx, "shop"))
		w.fails(1, "The old data was put back", errorOf(backups.Restore(w.ctx, fromFile(memcluster.BrokenData))))
		w.has(volume, "files")

		unguarded := fromFile(memcluster.BrokenData)
		unguarded.NoBackup = true
		w.fails(1, "may be incomplete", errorOf(backups.Restore(w.ctx, unguarded)))
		w.ok(backups.Delete(w.ctx, epinio.DeleteBackupsOptions{All: true}))
		w.equal(w.claim(names.BackupVolume(volume)) == nil, "true")
	})
}

func TestACloneReplacesNothingUnasked(t *testing.T) {
	inMemory(t, func(w *world) {
		w.database("postgresql", "production")
		options := epinio.CloneOptions{Name: "next", Settings: map[string]string{"version": "19"}}
		options.Confirm = func() error { return errors.New("asked") }
		w.took(w.ok(w.Services().Clone(w.ctx, "db", options)), "create-service await-service copy-data")
		w.has("data-svc-next-0", "production")
		w.equal(w.service("next").Images, "[docker.io/library/postgres:19]")
		w.fails(1, "asked", errorOf(w.Services().Clone(w.ctx, "db", options)))

		options.Settings["version"] = "20"
		w.fails(5, "another value of version", errorOf(w.Services().Clone(w.ctx, "db", options)))
		w.ok(w.Services().Delete(w.ctx, "next", epinio.DeleteServiceOptions{KeepData: true}))
		w.fails(5, "a deleted service has left", errorOf(w.Services().Clone(w.ctx, "db", options)))
		w.fails(2, "to itself", errorOf(w.Services().Clone(w.ctx, "db", epinio.CloneOptions{Name: "db"})))
	})
}

func TestAVolumeGrowsUnderItsServer(t *testing.T) {
	inMemory(t, func(w *world) {
		w.database("valkey", strings.Repeat("x", memcluster.DiskSize*9/10))
		w.equal(w.service("db").Warnings[0][:36], "the volume data-svc-db-0 is 90% full")
		server := func() string { return string(memcluster.Get[*corev1.Pod](w.cluster, w.Namespace(), "svc-db-0").UID) }
		before, larger := server(), epinio.UpdateServiceOptions{Set: map[string]string{"size": "2Gi"}, Wait: true}
		w.took(w.ok(w.Services().Update(w.ctx, "db", larger)), "save-data-record grow-volumes deploy")
		w.equal(w.service("db").Disks[0].Size+" "+server(), "2Gi "+before)

		w.setting("storageClass", memcluster.FixedClass)
		w.ok(w.Services().Create(w.ctx, "fixed", epinio.CreateServiceOptions{Catalog: "valkey", Wait: true}))
		w.fails(2, "service clone fixed NEW", errorOf(w.DryRun().Services().Update(w.ctx, "fixed", larger)))
	})
}

func TestAScheduleThatFailsIsLoud(t *testing.T) {
	inMemory(t, func(w *world) {
		const manifest = "services: {db: {catalog: valkey, " +
			"backup: {schedule: '@hourly', bucket: s3://b2, credentials: login}}}"
		w.fails(3, "no configuration login", errorOf(w.Apps().Push(w.ctx, shop(w, "one", manifest))))
		w.ok(w.Configurations().Create(w.ctx, "login", map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("key")}))
		w.push("one", manifest)
		w.equal(w.service("db").Backups, "{@hourly 7 s3://b2/"+w.Namespace()+"/db "+time.Time{}.String()+" }")

		schedule := memcluster.List[*batchv1.CronJob](w.cluster, w.Namespace())[0]
		schedule.Status.LastScheduleTime = new(metav1.Now())
		w.cluster.Put(schedule)
		run := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: schedule.Name + "-1", Namespace: w.Namespace(), Labels: schedule.Labels,
		}}
		run.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "trying\nrefused\n"},
		}}}
		w.cluster.Put(run)
		w.equal(w.service("db").Warnings, "[the backups of db are failing: the last run has failed (refused)]")

		w.cluster.Remove(schedule)
		w.equal(len(w.service("db").Warnings), "1")
		w.ok(w.Services().Update(w.ctx, "db", epinio.UpdateServiceOptions{}))
		w.equal(w.service("db").Warnings, "[]")
	})
}

func TestARotationIsFinishedWhereverItWasKilled(t *testing.T) {
	inMemory(t, func(w *world) {
		w.push("one", "services: {db: {catalog: postgresql}}")
		rotate := command{run: func(ctx context.Context, c client) (result, error) { return c.Services().Rotate(ctx, "db") }}
		start, unfinished := w.cluster, 0
		for at := 0; ; at++ {
			w.cluster = start.Clone()
			w.Client = w.connect(w.cluster.Client(memcluster.Developer))
			if attempt(w.cluster, rotate, false, &failures[1], at).struck == "" {
				break
			}
			if len(w.service("db").Warnings) > 0 {
				unfinished++
				w.fails(5, "service rotate db", errorOf(w.DryRun().Services().Restart(w.ctx, "db")))
			}
			ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
			w.ok(w.Services().Rotate(ctx, "db"))
			cancel()
			_, password := w.cluster.Data(w.claim("data-svc-db-0"))
			w.equal(w.serving("shop").Variables["DB_PASSWORD"], password)
			w.equal(w.service("db").Warnings, "[]")
		}
		w.equal(unfinished > 2, "true")
	})
}

func TestAServicesConsoleLogsAndRestart(t *testing.T) {
	inMemory(t, func(w *world) {
		w.database("valkey", "kept")
		w.took(w.ok(w.Services().Restart(w.ctx, "db")), "restart-server")
		var out strings.Builder
		w.check(w.Services().Console(w.ctx, "db", epinio.ConsoleOptions{Streams: epinio.Streams{Stdout: &out}}))
		w.check(w.Services().Logs(w.ctx, "db", epinio.LogOptions{}, func(line epinio.LogLine) {
			out.WriteString(" [" + line.Instance + "] " + line.Text)
		}))
		w.equal(out.String(), "kept [svc-db-0] listening")
		w.fails(3, "there is no service", w.Services().Console(w.ctx, "absent", epinio.ConsoleOptions{}))
	})
}
