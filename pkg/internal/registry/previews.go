package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// A preview expires with no client there to remove its images. So the built-in registry's Service has an annotation for
// each of their apps, by which a later client finds them.
const previewAnnotationPrefix = "previews.epinio.io/"

// NotePreviewApp is called after Start, before an app of a preview gets an image.
func (b *Builtin) NotePreviewApp(ctx context.Context, app string) error {
	if b.service.Annotations[previewAnnotationPrefix+app] != "" {
		return nil
	}
	return annotateForPreview(ctx, b.Cluster, app, `"true"`)
}

func annotateForPreview(ctx context.Context, cluster *kube.Cluster, app, jsonValue string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, previewAnnotationPrefix+app, jsonValue)
	_, err := cluster.CoreV1().Services(cluster.Namespace).
		Patch(ctx, builtinName, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// PreviewApps lists the apps of previews, present and past, that have images in the built-in registry.
func PreviewApps(ctx context.Context, cluster *kube.Cluster) ([]string, error) {
	service, err := cluster.CoreV1().Services(cluster.Namespace).Get(ctx, builtinName, metav1.GetOptions{})
	if err != nil {
		return nil, kube.IgnoreNotFound(err)
	}
	var apps []string
	for _, key := range slices.Sorted(maps.Keys(service.Annotations)) {
		if app, found := strings.CutPrefix(key, previewAnnotationPrefix); found {
			apps = append(apps, app)
		}
	}
	return apps, nil
}

// ForgetPreviewApp removes the images of one that is gone. The caller holds the app's lock.
func ForgetPreviewApp(ctx context.Context, cluster *kube.Cluster, app string) error {
	if _, running, err := builtinPod(ctx, cluster); !running {
		return err
	}
	if err := IgnoreBusy(Prune(ctx, cluster, app, nil)); err != nil {
		return err
	}
	return annotateForPreview(ctx, cluster, app, "null")
}
