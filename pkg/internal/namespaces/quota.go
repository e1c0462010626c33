package namespaces

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// quotaName is that of the ResourceQuota that we keep.
const quotaName = "epinio"

func parseQuota(given map[string]string) (corev1.ResourceList, error) {
	var problems fault.Problems
	quota := corev1.ResourceList{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		amount, err := quantity.Parse(given[key])
		quota[corev1.ResourceName(key)] = amount
		if err != nil {
			problems.Addf("quota %s: %q is not an amount such as 4 or 8Gi", key, given[key])
		}
	}
	return quota, problems.Err()
}

// EditQuota sets some of a namespace's limits, removes others, and leaves the rest.
func EditQuota(
	ctx context.Context, cluster *kube.Cluster, namespace string, set map[string]string, unset []string,
) (changed bool, err error) {
	limits, err := parseQuota(set)
	if err == nil {
		_, err = Get(ctx, cluster, namespace)
	}
	if err != nil {
		return false, err
	}
	return editQuota(ctx, cluster.In(namespace), limits, unset)
}

func editQuota(
	ctx context.Context, cluster *kube.Cluster, set corev1.ResourceList, unset []string,
) (changed bool, err error) {
	if len(set)+len(unset) == 0 {
		return false, nil
	}
	quotas := cluster.CoreV1().ResourceQuotas(cluster.Namespace)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		quota, err := quotas.Get(ctx, quotaName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			quota = &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: quotaName}}
		} else if err != nil {
			return err
		}
		limits := corev1.ResourceList{}
		maps.Copy(limits, quota.Spec.Hard)
		for _, key := range unset {
			delete(limits, corev1.ResourceName(key))
		}
		maps.Copy(limits, set)
		changed, quota.Spec.Hard = !equality.Semantic.DeepEqual(limits, quota.Spec.Hard), limits
		switch {
		case !changed:
			return nil
		case quota.UID == "":
			_, err = quotas.Create(ctx, quota, metav1.CreateOptions{})
		default:
			_, err = quotas.Update(ctx, quota, metav1.UpdateOptions{})
		}
		if apierrors.IsInvalid(err) {
			return fault.Invalid.Errorf("%w", err).Advise("Use names such as requests.memory, limits.cpu or pods.")
		}
		return err
	})
	return changed, err
}

// listQuota has the limits of every quota of the namespace. It is empty if the user may not look.
func listQuota(ctx context.Context, cluster *kube.Cluster) ([]view.Quota, error) {
	quotas, err := cluster.CoreV1().ResourceQuotas(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if kube.Unavailable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var all []view.Quota
	for _, quota := range quotas.Items {
		for _, resource := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			used, limit := quota.Status.Used[resource], quota.Spec.Hard[resource]
			all = append(all, view.Quota{Resource: string(resource), Used: used.String(), Limit: limit.String()})
		}
	}
	return all, nil
}
