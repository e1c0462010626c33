// Package step names everything that a change can do to a cluster. A decision is a list of steps: a dry run prints
// that list, and a real run carries it out.
package step

import (
	"context"
	"fmt"
	"slices"
)

// A Kind is one thing that a change can do. The values appear in JSON output, so they never change.
type Kind string

// The steps that settle a revision which a killed or failed command has left.
const (
	Finish       Kind = "finish"
	MarkVerified Kind = "mark-verified"
	Restore      Kind = "restore"
	MarkFailed   Kind = "mark-failed"
)

// The steps that write a release.
const (
	// Deploy applies a new revision and waits until it runs. If it does not, the previous one is put back.
	Deploy Kind = "deploy"
	// Apply is Deploy without the wait.
	Apply Kind = "apply"
	// Save stores a new revision and touches no object.
	Save Kind = "save"
	// Amend rewrites the newest revision's bookkeeping, such as the folder that was pushed.
	Amend     Kind = "amend"
	Uninstall Kind = "uninstall"
	// AwaitRemoval waits until the pods of what was uninstalled are gone.
	AwaitRemoval Kind = "await-removal"
)

// The steps for apps.
const (
	CreateApp     Kind = "create-app"
	BuildImage    Kind = "build-image"
	RebaseImage   Kind = "rebase-image"
	CopyImage     Kind = "copy-image"
	EnsureAccount Kind = "ensure-account"
	RunRelease    Kind = "run-release-command"
	DeleteImages  Kind = "delete-images"
	DeleteSource  Kind = "delete-source"
	// EndTaskRuns ends what an app's tasks are running. LimitTaskRuns lets that go on until the next run is due.
	EndTaskRuns   Kind = "end-task-runs"
	LimitTaskRuns Kind = "limit-task-runs"
	// KeepVolumes and DeleteVolumes are for the volumes that an app's chart has made.
	KeepVolumes    Kind = "keep-volumes"
	DeleteVolumes  Kind = "delete-volumes"
	DeleteRevision Kind = "delete-revision"
	PruneImages    Kind = "prune-images"
)

// The steps for services and configurations, and for the apps that are bound to them.
const (
	CreateService       Kind = "create-service"
	AwaitService        Kind = "await-service"
	SaveDataRecord      Kind = "save-data-record"
	DeleteData          Kind = "delete-data"
	WriteCertificate    Kind = "write-certificate"
	WriteConfiguration  Kind = "write-configuration"
	DeleteConfiguration Kind = "delete-configuration"
	RefreshApp          Kind = "refresh-app"
	UnbindApp           Kind = "unbind-app"
)

// The steps for the data of services, and of apps' volumes.
const (
	GrowVolumes        Kind = "grow-volumes"
	EnsureBackupVolume Kind = "ensure-backup-volume"
	TakeBackup         Kind = "take-backup"
	// LoadBackup brings a file to the cluster, or finds a backup there, and checks it.
	LoadBackup    Kind = "load-backup"
	RestoreData   Kind = "restore-data"
	CopyData      Kind = "copy-data"
	DeleteBackups Kind = "delete-backups"
	RestartServer Kind = "restart-server"
	// TryRotation gives a server the password that it has, to prove that ChangePassword would work.
	TryRotation    Kind = "try-rotation"
	ChangePassword Kind = "change-password"
)

// The steps for the platform.
const (
	RemoveSettings Kind = "remove-settings"
	PublishCatalog Kind = "publish-catalog"
)

// A Step is one action of a change.
type Step struct {
	Kind Kind `json:"kind"`
	// Name is the app, service or configuration that the step acts on.
	Name string `json:"name"`
	// Revision is the one that Finish, MarkVerified, Restore, MarkFailed or DeleteRevision is about.
	Revision int `json:"revision,omitempty"`
	// IfNewImage means that the step does nothing if an earlier one makes the image that runs already.
	// Builds are reproducible, so that cannot be known beforehand.
	IfNewImage bool `json:"if_new_image,omitempty"`
}

// On returns a step of this kind for one app, service or configuration.
func (k Kind) On(name string) Step { return Step{Kind: k, Name: name} }

// Contains reports whether any of the steps is of the given kind.
func Contains(steps []Step, kind Kind) bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return s.Kind == kind })
}

// Run is the executor: it carries out steps in order, and stops at the first that fails.
// It returns the steps that it began.
func Run(ctx context.Context, steps []Step, do func(context.Context, Step) error) ([]Step, error) {
	for i, next := range steps {
		if err := do(ctx, next); err != nil {
			return steps[:i+1], err
		}
	}
	return steps, nil
}

// Unsupported is the error for a step that was planned for an executor that does not know it, which is a bug.
func (s Step) Unsupported() error { return fmt.Errorf("cannot carry out the step %q here", s.Kind) }
