package serviceplan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// DeletionFacts are what there is of a service. Without a release, that is the data that it has left behind.
type DeletionFacts struct {
	Name       string
	HasRelease bool
	// Unfinished means that only the lock of an earlier command is left.
	Unfinished bool
	// Objects are those of the newest revision, with its hooks.
	Objects []*unstructured.Unstructured
	Data    DataRecord
	// Claims are all of the namespace.
	Claims []corev1.PersistentVolumeClaim
}

// IsEmpty reports whether nothing is left of the service, apart from backups.
func (f DeletionFacts) IsEmpty() bool { return !f.HasRelease && !f.Data.Stored && !f.Unfinished }

// HasBackups reports whether the service has a volume of backups.
func (f DeletionFacts) HasBackups() bool {
	return slices.ContainsFunc(f.Claims, func(claim corev1.PersistentVolumeClaim) bool {
		return claim.Labels[names.BackupsOfLabel] == f.Name && claim.DeletionTimestamp == nil
	})
}

// A Deletion is a decided one.
type Deletion struct {
	Plan
	// Holdings names, for people, the volumes and custom resources that hold the service's data.
	Holdings []string
	// KeepsBackups is true if the service has a volume of backups, which stays.
	KeepsBackups bool
}

// DecideDeletion returns the steps that delete a service, and unless keepData is set, its data.
func DecideDeletion(f DeletionFacts, keepData, deleteBackups bool) (Deletion, error) {
	if i := slices.IndexFunc(f.Objects, kubeobj.DeletesItsVolumes); keepData && i >= 0 {
		return Deletion{}, fault.InUse.
			Errorf("the data of %s cannot be kept: its chart has the volumes deleted with the StatefulSet %s",
				f.Name, f.Objects[i].GetName()).
			Advise("Ask Ops to set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain, and update the service first.")
	}
	d := Deletion{Plan: Plan{Data: f.Data.covering(f.Objects)}}
	for _, claim := range d.Data.OwnedClaims(f.Name, f.Claims) {
		d.Holdings = append(d.Holdings, "the volume "+claim)
	}
	hasCustomResources := false
	for _, object := range d.Data.Objects {
		if object.Kind != "Secret" {
			hasCustomResources = true
			d.Holdings = append(d.Holdings, fmt.Sprintf("the %s %s", object.Kind, object.Name))
		}
	}

	// The data record is written first and deleted last: while it is there, the same command finishes the work.
	if f.HasRelease {
		d.Steps = append(d.Steps, step.SaveDataRecord.On(f.Name), step.Uninstall.On(f.Name))
	}
	// A server that still runs must not meet its successor on the volume. But a kept custom resource keeps its pods.
	if !keepData || !hasCustomResources {
		d.Steps = append(d.Steps, step.AwaitRemoval.On(f.Name))
	}
	if !keepData {
		d.Steps = append(d.Steps, step.DeleteData.On(f.Name))
	}
	d.KeepsBackups = f.HasBackups() && !deleteBackups
	if f.HasBackups() && deleteBackups {
		d.Holdings = append(d.Holdings, "its backups in the cluster")
		d.Steps = append(d.Steps, step.DeleteBackups.On(f.Name))
	}
	return d, nil
}
