package backupplan

import (
	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Facts are what decides the work on a service's data, or on an app's volume.
type Facts struct {
	// Name is the service's or the app's. What names the data for people: "the service db".
	Name, What string
	// Source is what its backups are taken of: a catalog entry, or "volume".
	Source     string
	Operations catalogspec.Operations
	// HasVolume is true if there is a volume of backups.
	Scheduled, HasVolume bool
	// Gone is why there is no data, and nil if there is. Backups outlive it.
	Gone error
	// InUse is why the data cannot be replaced at present, and nil if it can.
	InUse error
}

// Require refuses an operation that the entry does not have.
func (f Facts) Require(name string, operation catalogspec.Operation) error {
	if f.Gone != nil || operation.Command != "" {
		return f.Gone
	}
	return fault.Invalid.Errorf("the catalog entry %s has no %s operation, which %s would need", f.Source, name, f.What).
		Advise("Ask whoever publishes the catalog to add operations.%s to the entry.", name)
}

// DecideBackup returns the steps of a backup that is kept in the cluster, or else written to a stream.
func DecideBackup(f Facts, kept bool) ([]step.Step, error) {
	steps := []step.Step{step.TakeBackup.On(f.Name)}
	if kept {
		steps = append([]step.Step{step.EnsureBackupVolume.On(f.Name)}, steps...)
	}
	return steps, f.Require("backup", f.Operations.Backup.Operation)
}

// A Restore asks for data to be replaced.
type Restore struct {
	// Backup is the zero value for a file from elsewhere.
	Backup view.Backup
	// NoBackup takes none of the data that is replaced.
	NoBackup bool
}

// DecideRestore returns the steps of a restore. The old data's backup is taken as late as can be, so that it has the
// last writes.
func DecideRestore(f Facts, r Restore) ([]step.Step, error) {
	if err := f.Require("restore", f.Operations.Restore.Operation); err != nil {
		return nil, err
	}
	if r.Backup.ID != "" && r.Backup.Source != f.Source {
		return nil, fault.Invalid.Errorf("the backup %s is of a %s, and %s is a %s",
			r.Backup.ID, r.Backup.Source, f.What, f.Source).
			Advise("If it fits all the same, download it, and restore it with --file.")
	}
	var steps []step.Step
	// Later backups learn from the volume whether the restore has ended.
	if !r.NoBackup || f.HasVolume {
		steps = append(steps, step.EnsureBackupVolume.On(f.Name))
	}
	steps = append(steps, step.LoadBackup.On(f.Name))
	if !r.NoBackup {
		steps = append(steps, step.TakeBackup.On(f.Name))
	}
	return append(steps, step.RestoreData.On(f.Name)), f.InUse
}

// AboutToFill names a disk that, at the rate between two looks, would be full within two more. It returns "" for none.
func AboutToFill(before, now []view.Disk) string {
	for _, disk := range now {
		for _, earlier := range before {
			growth, reserve := earlier.Free-disk.Free, min((disk.Used+disk.Free)/10, 256<<20)
			if earlier.Claim == disk.Claim && disk.Used > 0 && growth > 0 && disk.Free < 2*growth+reserve {
				return disk.Claim
			}
		}
	}
	return ""
}
