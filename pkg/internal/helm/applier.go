package helm

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	helmkube "helm.sh/helm/v3/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/epinio/kubectl-epinio/pkg/internal/drift"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
)

// An applier is Helm's client, with a few changes to what it deletes.
//
// Helm deletes the objects and fields that the previous revision had and the next one lacks, and leaves all others.
// So by editing its picture of the previous revision, we can spare a volume or remove what was added by hand.
// That relies on Helm v3's three-way merge, which helm_test.go of package epinio holds.
type applier struct {
	*helmkube.Client
	store Store
	// overwrite treats what was added by hand as if the previous revision had had it.
	overwrite bool
	// holdRoutes leaves kubeobj.OldRoutes as they are.
	holdRoutes bool
	// spare, if set, names objects that an uninstall leaves.
	spare func(*unstructured.Unstructured) bool
	// written, if set, is called when an update has written its objects.
	written func()

	// Helm reads each object up to three times, one after another. We read all at once for it.
	reads *kube.ReadAhead
	// readsEarly has that done while the revision is stored. It is not for a chart whose hooks run in between.
	readsEarly bool
	reading    sync.WaitGroup
}

func object(info *resource.Info) *unstructured.Unstructured {
	return info.Object.(*unstructured.Unstructured)
}

// IsReachable saves a round trip: the next request tells as much.
func (a *applier) IsReachable() error { return nil }

// Build never validates. The API server does that, so Helm need not download every schema to do it first.
func (a *applier) Build(manifest io.Reader, _ bool) (helmkube.ResourceList, error) {
	infos, err := a.Client.Build(manifest, false)
	if a.readsEarly {
		early := objects(infos)
		for i, object := range early {
			early[i] = object.DeepCopy() // Helm goes on to edit them
		}
		a.reading.Go(func() { a.readAhead(early) })
	}
	return infos, err
}

// readAhead leaves errors to the reads that count.
func (a *applier) readAhead(all []*unstructured.Unstructured) {
	var group errgroup.Group
	group.SetLimit(kube.MostAtOnce)
	for _, object := range all {
		group.Go(func() error {
			_, err := a.reads.Early.Live(context.Background(), object)
			return err
		})
	}
	_ = group.Wait()
}

func objects(infos helmkube.ResourceList) []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, info := range infos {
		all = append(all, object(info))
	}
	return all
}

// live returns nil for an object that is not there.
func live(info *resource.Info) (*unstructured.Unstructured, error) {
	found, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
	if err != nil {
		return nil, kube.IgnoreNotFound(err)
	}
	return found.(*unstructured.Unstructured), nil
}

func (a *applier) Update(previous, next helmkube.ResourceList, force bool) (*helmkube.Result, error) {
	if a.holdRoutes {
		held := kubeobj.OldRoutes(objects(previous), objects(next))
		notHeld := func(info *resource.Info) bool { return kubeobj.Find(held, object(info)) == nil }
		previous, next = previous.Filter(notHeld), next.Filter(notHeld)
	}
	a.readAhead(objects(slices.Concat(previous, next)))
	a.reading.Wait()
	defer a.reads.Forget()
	staying := previous.Intersect(next)
	for _, info := range staying {
		if err := a.prepareMerge(info, object(next.Get(info))); err != nil {
			return &helmkube.Result{}, err
		}
	}
	result, err := a.Client.Update(staying, next, force)
	if err != nil {
		return result, err
	}
	// Helm would delete volumes, would not ask whose an object is, and would not say if it failed.
	err = a.deleteOwn(previous.Difference(next).Filter(func(info *resource.Info) bool {
		return !kubeobj.IsClaim(object(info))
	}))
	if err == nil && a.written != nil {
		a.written()
	}
	return result, err
}

// prepareMerge edits the picture of one object of the previous revision.
func (a *applier) prepareMerge(previous *resource.Info, target *unstructured.Unstructured) error {
	// Of a custom resource, Helm would patch only what differs between the revisions, whatever has become of it since.
	if a.overwrite || kubeobj.Custom(target) {
		found, err := live(previous)
		switch {
		case err != nil:
			return err
		case found != nil && a.overwrite:
			previous.Object = drift.HandMade(found, object(previous), target)
		case found != nil:
			previous.Object = drift.Rendered(found, object(previous), target)
		}
	}
	handOverReplicas(object(previous), target)
	if kubeobj.IsClaim(target) {
		return keepSize(previous, target)
	}
	if target.GetKind() == "StatefulSet" && a.store.Kind == Service {
		return a.makeWayForSize(previous, target)
	}
	return nil
}

// makeWayForSize deletes a StatefulSet whose volumes are to have another size, since that field cannot change. Its pods
// and claims stay as they are, and the one that Helm then creates adopts them.
func (a *applier) makeWayForSize(previous *resource.Info, target *unstructured.Unstructured) error {
	found, err := live(previous)
	if found == nil || !a.store.Owns(found) {
		return err
	}
	if found.GetDeletionTimestamp() == nil { // otherwise a client has been killed at this point
		if !kubeobj.ResizesTemplates(found, target) {
			return nil
		}
		options := kube.Only(found)
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
		_, err := resource.NewHelper(previous.Client, previous.Mapping).
			DeleteWithOptions(previous.Namespace, previous.Name, &options)
		if kube.IgnoreNotFound(err) != nil {
			return err
		}
	}
	a.reads.Forget()
	return wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) {
			found, err := live(previous)
			return found == nil, err
		})
}

// keepSize spares a claim that has grown from being asked to shrink, as an undo would. The cluster refuses that.
func keepSize(previous *resource.Info, target *unstructured.Unstructured) error {
	found, err := live(previous)
	if found == nil {
		return err
	}
	path := []string{"spec", "resources", "requests", "storage"}
	has, _, _ := unstructured.NestedString(found.Object, path...)
	wants, _, _ := unstructured.NestedString(target.Object, path...)
	if quantity.IsLess(wants, has) {
		return unstructured.SetNestedField(target.Object, has, path...)
	}
	return nil
}

// deleteOwn deletes those of the objects that still belong to the release, and are not marked to be kept.
func (a *applier) deleteOwn(infos helmkube.ResourceList) error {
	var group errgroup.Group
	for _, info := range infos {
		group.Go(func() error {
			found, err := live(info)
			if found == nil || !a.store.Owns(found) || kubeobj.IsKept(found) {
				return err
			}
			_, err = resource.NewHelper(info.Client, info.Mapping).
				DeleteWithOptions(info.Namespace, info.Name, new(kube.Only(found)))
			return kube.IgnoreNotFound(err)
		})
	}
	return group.Wait()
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
	all helmkube.ResourceList, _ metav1.DeletionPropagation,
) (*helmkube.Result, []error) {
	toDelete := all.Filter(func(info *resource.Info) bool { return a.spare == nil || !a.spare(object(info)) })
	if err := a.deleteOwn(toDelete); err != nil {
		return nil, []error{err}
	}
	return &helmkube.Result{}, nil
}

// FieldManager is the name under which Helm writes for us, whatever the binary is called.
const FieldManager = "kubectl-epinio"

func init() { helmkube.ManagedFieldsManager = FieldManager }
