package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// NewClaim describes a volume for one node. The empty class is the cluster's default.
func NewClaim(meta metav1.ObjectMeta, class string, size resource.Quantity) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}}
	if class != "" {
		claim.Spec.StorageClassName = &class
	}
	return claim
}

// EnsureClaim returns a claim, which it creates if need be.
// One that never bound, under another class, holds nothing and is replaced.
func (c *Cluster) EnsureClaim(
	ctx context.Context, wanted *corev1.PersistentVolumeClaim,
) (*corev1.PersistentVolumeClaim, error) {
	claims := c.CoreV1().PersistentVolumeClaims(c.Namespace)
	found, err := Ensure(ctx, claims, wanted)
	if err != nil {
		return nil, err
	}
	if !labels.SelectorFromValidatedSet(wanted.Labels).Matches(labels.Set(found.Labels)) {
		return nil, fault.InUse.Errorf("the volume claim %s belongs to something else, so it is left alone", found.Name).
			Advise("Choose another name, or see whose it is: kubectl describe pvc %s", found.Name)
	}
	class := wanted.Spec.StorageClassName
	useless := found.Spec.VolumeName == "" && class != nil && *class != ptr.Deref(found.Spec.StorageClassName, "")
	if !useless && found.DeletionTimestamp == nil {
		return found, nil
	}
	if err := IgnoreNotFound(claims.Delete(ctx, found.Name, Only(found))); err != nil {
		return nil, err
	}
	if err := AwaitGone(ctx, claims, Named(found.Name)); err != nil {
		return nil, err
	}
	return Ensure(ctx, claims, wanted)
}

// GrowClaim asks for a larger volume. On trial it only finds out whether the cluster would allow that.
func (c *Cluster) GrowClaim(ctx context.Context, name string, size resource.Quantity, onTrial bool) error {
	var options metav1.PatchOptions
	if onTrial {
		options.DryRun = []string{metav1.DryRunAll}
	}
	patch := fmt.Appendf(nil, `{"spec":{"resources":{"requests":{"storage":%q}}}}`, &size)
	_, err := c.CoreV1().PersistentVolumeClaims(c.Namespace).Patch(ctx, name, types.MergePatchType, patch, options)
	return err
}

// GrowthRefused reports whether GrowClaim has failed for the claim's class, its state, or a quota.
func GrowthRefused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) }
