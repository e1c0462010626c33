package helm

import (
	"bytes"
	"slices"

	helmkube "helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/epinio/kubectl-epinio/pkg/internal/drift"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// An applier is Helm's client, with a few changes to what it deletes.
//
// Helm deletes the objects and fields that the previous revision had and the next one lacks, and leaves all others.
// So by editing its picture of the previous revision, we can spare a volume or remove what was added by hand.
// That relies on Helm v3's three-way merge, which helm_test.go of package epinio holds.
type applier struct {
	*helmkube.Client
	// overwrite treats what was added by hand as if the previous revision had had it.
	overwrite bool
	// spare, if set, names objects that an uninstall leaves.
	spare func(*unstructured.Unstructured) bool
}

func object(info *resource.Info) *unstructured.Unstructured {
	return info.Object.(*unstructured.Unstructured)
}

// IsReachable saves a round trip: the next request tells as much.
func (a *applier) IsReachable() error { return nil }

func (a *applier) Update(previous, next helmkube.ResourceList, force bool) (*helmkube.Result, error) {
	// No upgrade and no rollback ever deletes a volume.
	previous = slices.DeleteFunc(slices.Clone(previous), func(info *resource.Info) bool {
		return object(info).GetKind() == "PersistentVolumeClaim" && !next.Contains(info)
	})
	for _, info := range previous {
		target := next.Get(info)
		if target == nil {
			continue
		}
		if a.overwrite {
			live, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
			if err == nil {
				info.Object = drift.HandMade(live.(*unstructured.Unstructured), object(info), object(target))
			} else if kube.IgnoreNotFound(err) != nil {
				return &helmkube.Result{}, err
			}
		}
		handOverReplicas(object(info), object(target))
	}
	return a.Client.Update(previous, next, force)
}

// handOverReplicas keeps the present number of instances when an autoscaler takes it over. Removing the field would
// reset it to one, which is wanted only when it was zero: an autoscaler never starts from there.
func handOverReplicas(previous, next *unstructured.Unstructured) {
	count, _, _ := unstructured.NestedInt64(previous.Object, "spec", "replicas")
	if _, fixed, _ := unstructured.NestedFieldNoCopy(next.Object, "spec", "replicas"); !fixed && count > 0 {
		unstructured.RemoveNestedField(previous.Object, "spec", "replicas")
	}
}

func (a *applier) DeleteWithPropagationPolicy(
	all helmkube.ResourceList, policy metav1.DeletionPropagation,
) (*helmkube.Result, []error) {
	toDelete := all.Filter(func(info *resource.Info) bool { return a.spare == nil || !a.spare(object(info)) })
	if len(toDelete) == 0 {
		return &helmkube.Result{}, nil
	}
	return a.Client.DeleteWithPropagationPolicy(toDelete, policy)
}

// An Adjuster changes what a chart has rendered, before it is applied and stored.
type Adjuster func([]*unstructured.Unstructured) ([]*unstructured.Unstructured, error)

// Run implements Helm's PostRenderer.
func (adjust Adjuster) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	if adjust == nil {
		return rendered, nil
	}
	objects, err := kubeobj.Parse(rendered.String())
	if err != nil {
		return nil, err
	}
	objects, err = adjust(objects)
	if err != nil {
		return nil, err
	}
	text, err := kubeobj.YAML(objects...)
	return bytes.NewBufferString(text), err
}

// FieldManager is the name under which Helm writes for us, whatever the binary is called.
const FieldManager = "kubectl-epinio"

func init() { helmkube.ManagedFieldsManager = FieldManager }
