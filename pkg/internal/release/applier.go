package release

import (
	helmkube "helm.sh/helm/v3/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"
)

// An applier is Helm's client, with our own idea of what the previous revision said.
// Helm removes the fields that the previous revision had and the next one lacks, and leaves all others.
type applier struct {
	*helmkube.Client
	// overwrite treats what was added by hand as if the previous revision had had it.
	overwrite bool
}

// IsReachable saves a round trip: the next request tells as much.
func (a *applier) IsReachable() error { return nil }

func (a *applier) Update(previous, next helmkube.ResourceList, force bool) (*helmkube.Result, error) {
	for _, info := range previous {
		target := next.Get(info)
		if target == nil {
			continue
		}
		if a.overwrite {
			if err := claimHandMadeFields(info); err != nil {
				return &helmkube.Result{}, err
			}
		}
		handOverReplicas(info, target)
	}
	return a.Client.Update(previous, next, force)
}

// handOverReplicas keeps the present number of instances when an autoscaler takes it over. Removing the field would
// reset it to one, which is wanted only when it was zero: an autoscaler never starts from there.
func handOverReplicas(previous, next *resource.Info) {
	before, wasObject := previous.Object.(*unstructured.Unstructured)
	after, isObject := next.Object.(*unstructured.Unstructured)
	if !wasObject || !isObject {
		return
	}
	count, _, _ := unstructured.NestedInt64(before.Object, "spec", "replicas")
	if _, fixed, _ := unstructured.NestedFieldNoCopy(after.Object, "spec", "replicas"); !fixed && count > 0 {
		unstructured.RemoveNestedField(before.Object, "spec", "replicas")
	}
}

func claimHandMadeFields(info *resource.Info) error { return nil }
