package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
			Advise("Choose another name for the app, or see whose it is: kubectl describe pvc %s", found.Name)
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
