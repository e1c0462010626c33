package backupplan

import (
	"encoding/json"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// SummaryAnnotation holds a Summary.
const SummaryAnnotation = "epinio.io/backups"

// A Summary is noted on the volume for backups whenever that is listed, so that a status needs no pod.
type Summary struct {
	Newest time.Time `json:"newest,omitzero"`
	Listed time.Time `json:"listed"`
}

// Summarize returns the summary of a volume's listing.
func (l Listing) Summarize() Summary {
	summary := Summary{Listed: l.Time}
	if len(l.Backups) > 0 {
		summary.Newest = l.Backups[len(l.Backups)-1].Time
	}
	return summary
}

// lateness allows for a slow start, and for a clock that is not the cluster's.
const lateness = 5 * time.Minute

// Status tells how a service's backups are doing. The volume and the CronJob are nil if they are not there.
func Status(
	policy Policy, volume *corev1.PersistentVolumeClaim, job *batchv1.CronJob, now time.Time,
) view.BackupStatus {
	var summary Summary
	if volume != nil {
		summary.Listed = volume.CreationTimestamp.Time
		_ = json.Unmarshal([]byte(volume.Annotations[SummaryAnnotation]), &summary) // it may not have been listed yet
	}
	status := view.BackupStatus{Schedule: policy.Schedule, Keep: policy.Kept(), Last: summary.Newest}
	schedule, err := appspec.ParseSchedule(policy.Schedule)
	if err != nil {
		return status
	}
	if job == nil || volume == nil {
		status.Failure = "their CronJob or their volume is gone"
		return status
	}
	started := ptr.Deref(job.Status.LastScheduleTime, metav1.Time{}).UTC()
	succeeded := ptr.Deref(job.Status.LastSuccessfulTime, metav1.Time{}).UTC()
	if succeeded.After(summary.Listed) { // an earlier one may have been deleted since
		status.Last = succeeded
	}
	fineAt := job.CreationTimestamp.UTC()
	if !succeeded.IsZero() {
		fineAt = succeeded
	}
	switch {
	case ptr.Deref(job.Spec.Suspend, false):
		status.Failure = "their CronJob is suspended"
	case started.After(succeeded) && len(job.Status.Active) == 0:
		status.Failure = "the last run has failed"
	case schedule.Next(schedule.Next(fineAt)).Add(lateness).Before(now):
		status.Failure = "two runs were due, and none has succeeded"
	}
	return status
}
