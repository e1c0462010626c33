package view

import "time"

// A BackupKind says why a backup was taken.
type BackupKind string

// The kinds. Only scheduled backups are ever removed unasked.
const (
	ManualBackup    BackupKind = "manual"
	ScheduledBackup BackupKind = "scheduled"
	BeforeRestore   BackupKind = "before-restore"
	BeforeDelete    BackupKind = "before-delete"
)

// A Backup is a complete file in the engine's own format. One that has only been written to a stream has no ID.
type Backup struct {
	ID   string     `json:"id"`
	Time time.Time  `json:"time"`
	Kind BackupKind `json:"kind"`
	// Source is the catalog entry of the service that it was taken of, or "volume".
	Source string `json:"source"`
	File   string `json:"file"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`

	InCluster bool `json:"in_cluster"`
	InBucket  bool `json:"in_bucket"`
}

// BackupStatus is how a service's backups are doing.
type BackupStatus struct {
	Schedule string `json:"schedule,omitempty"`
	Keep     int32  `json:"keep,omitempty"`
	// Bucket is the service's own folder there.
	Bucket string `json:"bucket,omitempty"`
	// Last is the time of the newest good backup.
	Last time.Time `json:"last,omitzero"`
	// Failure says what is wrong with the schedule.
	Failure string `json:"failure,omitempty"`
}

// A Disk is a volume of a service. Used and Free are bytes, and both zero if the server could not be asked.
type Disk struct {
	Claim string `json:"claim"`
	Size  string `json:"size"`
	Used  int64  `json:"used"`
	Free  int64  `json:"free"`
}

// Percent is how full the disk is, rounded up as df does.
func (d Disk) Percent() int64 {
	if d.Used == 0 {
		return 0
	}
	return (100*d.Used-1)/(d.Used+d.Free) + 1
}
