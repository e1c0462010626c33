package readiness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// ReplaceStuckPods deletes the pods of StatefulSets that are of an earlier template and not ready.
// Kubernetes would wait forever for such a pod, even when the next template is the cure.
func ReplaceStuckPods(ctx context.Context, cluster *kube.Cluster, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if object.GetKind() != "StatefulSet" || kubeobj.Custom(object) {
			continue
		}
		namespace := cluster.In(cmp.Or(object.GetNamespace(), cluster.Namespace))
		if err := replaceStuckPods(ctx, namespace, object.GetName()); err != nil {
			return fmt.Errorf("replacing the broken pods of %s: %w", kubeobj.Title(object), err)
		}
	}
	return nil
}

func replaceStuckPods(ctx context.Context, cluster *kube.Cluster, name string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	sets := kube.Observe[*appsv1.StatefulSet](observer, cluster.AppsV1().StatefulSets(cluster.Namespace), kube.Named(name))
	var found []*appsv1.StatefulSet
	err := observer.Until(func() (bool, error) {
		found = sets()
		return len(found) == 0 || found[0].Status.ObservedGeneration >= found[0].Generation, nil
	})
	if err != nil || len(found) == 0 || updatedByHand(found[0]) {
		return err
	}
	set, client := found[0], cluster.CoreV1().Pods(cluster.Namespace)
	pods, err := client.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		outdated := metav1.IsControlledBy(&pod, set) &&
			pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
		if !outdated || podstatus.Ready(&pod) || pod.DeletionTimestamp != nil {
			continue
		}
		err := client.Delete(ctx, pod.Name, kube.Only(&pod))
		if kube.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// updatedByHand is true of a set whose chart does not want Kubernetes to replace all of its pods.
func updatedByHand(set *appsv1.StatefulSet) bool {
	strategy := set.Spec.UpdateStrategy
	return strategy.Type == appsv1.OnDeleteStatefulSetStrategyType ||
		strategy.RollingUpdate != nil && ptr.Deref(strategy.RollingUpdate.Partition, 0) > 0
}
