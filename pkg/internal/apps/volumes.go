package apps

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

// keepVolumes cuts the volumes of an app's chart loose from all that is about to be deleted, and marks them as the
// app's, so that a later deletion finds them.
func keepVolumes(ctx context.Context, w *release.Writer, volumes []string) error {
	cluster := w.Cluster()
	objects, err := w.History.Head().Objects()
	if err != nil {
		return err
	}
	for _, object := range objects {
		if !kubeobj.DeletesItsVolumes(object) {
			continue
		}
		const retain = `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain"}}}`
		_, err := cluster.AppsV1().StatefulSets(cluster.Namespace).
			Patch(ctx, object.GetName(), types.MergePatchType, []byte(retain), metav1.PatchOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return err
		}
	}
	loose := fmt.Appendf(nil, `{"metadata":{"ownerReferences":null,"annotations":{%q:%q}}}`,
		names.ReleaseAnnotation, w.Store.Name)
	for _, volume := range volumes {
		_, err := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace).
			Patch(ctx, volume, types.MergePatchType, loose, metav1.PatchOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// deleteVolumes does not wait. A volume goes once no pod uses it.
func deleteVolumes(ctx context.Context, w *release.Writer, volumes []string) error {
	claims := w.Cluster().CoreV1().PersistentVolumeClaims(w.Cluster().Namespace)
	for _, volume := range volumes {
		if err := kube.IgnoreNotFound(claims.Delete(ctx, volume, metav1.DeleteOptions{})); err != nil {
			return err
		}
	}
	return nil
}
