package memcluster

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"
)

// change carries out a request that writes. It returns the entry that it has stored or deleted, if that is one.
func (c *Cluster) change(r apiRequest) (*entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.plural != "leases" && r.plural != "configmaps" { // no controller looks at those
		defer c.reconcile()
	}
	switch r.verb {
	case "create":
		return c.create(r)
	case "deletecollection":
		selected, err := c.selectEntries(r)
		for _, e := range selected {
			c.remove(e.object)
		}
		return nil, err
	}

	current, err := c.lookUp(r)
	if err != nil {
		return nil, err
	}
	switch r.verb {
	case "delete":
		return current, c.delete(r, current.object)
	case "patch":
		r.object, err = patched(r, current.object)
		if err != nil {
			return nil, err
		}
	}
	return c.update(r, current.object)
}

// onTrial answers a dry run, from a copy of the cluster.
func (c *Cluster) onTrial(r apiRequest) (io.ReadCloser, error) {
	if pod, isPod := r.object.(*corev1.Pod); isPod && r.verb == "create" {
		c.mu.Lock()
		defer c.mu.Unlock()
		if refusal := c.podRefusal(r.namespace, pod.Spec); refusal != "" {
			return nil, apierrors.NewForbidden(r.resource.groupResource(), pod.Name, errors.New(refusal))
		}
		return r.encoding.body(pod), nil
	}
	if r.verb != "patch" {
		return nil, apierrors.NewBadRequest("the cluster in memory has dry runs only of patches and of new pods")
	}
	written, err := c.Clone().change(r)
	if err != nil {
		return nil, err
	}
	return r.encoding.body(written.object), nil
}

func (c *Cluster) create(r apiRequest) (*entry, error) {
	object := r.object
	object.SetNamespace(r.namespace)
	if _, found := find[*corev1.Namespace](c, "", r.namespace); !found && !r.resource.global {
		return nil, apierrors.NewNotFound(corev1.Resource("namespaces"), r.namespace)
	}
	if c.objects[c.keyOf(object)] != nil {
		return nil, apierrors.NewAlreadyExists(r.resource.groupResource(), object.GetName())
	}
	if err := c.checkQuota(r); err != nil {
		return nil, err
	}
	return c.admit(r, object, nil)
}

// checkQuota knows only quotas on the number of objects.
func (c *Cluster) checkQuota(r apiRequest) error {
	for _, quota := range all[*corev1.ResourceQuota](c, r.namespace) {
		limit, limited := quota.Spec.Hard[corev1.ResourceName(r.plural)]
		if limited && int64(len(c.entries(r.resource, r.namespace))) >= limit.Value() {
			return apierrors.NewForbidden(r.resource.groupResource(), r.object.GetName(),
				fmt.Errorf("exceeded quota: %s, requested: %s=1", quota.Name, r.plural))
		}
	}
	return nil
}

func (c *Cluster) update(r apiRequest, current Object) (*entry, error) {
	object := r.object
	object.SetNamespace(r.namespace)
	if err := checkPreconditions(r, current, object.GetUID(), object.GetResourceVersion()); err != nil {
		return nil, err
	}
	if status := part(current, "Status"); status != nil && r.resource.goType != nil { // only controllers write that
		reflect.ValueOf(object).Elem().FieldByName("Status").Set(reflect.ValueOf(status))
	}
	return c.admit(r, object, current)
}

func (c *Cluster) admit(r apiRequest, object, current Object) (*entry, error) {
	setDefaults(object)
	if problems := validate(object, current); len(problems) > 0 {
		return nil, apierrors.NewInvalid(r.resource.kind.GroupKind(), object.GetName(), problems)
	}
	defer c.collectGarbage(object)
	return c.store(object), nil
}

func (c *Cluster) delete(r apiRequest, current Object) error {
	var options metav1.DeleteOptions
	if len(r.body) > 0 {
		must(decodeBody(r, &options))
	}
	wanted := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	if err := checkPreconditions(r, current, ptr.Deref(wanted.UID, ""),
		ptr.Deref(wanted.ResourceVersion, "")); err != nil {
		return err
	}
	if r.plural == "jobs" && options.PropagationPolicy == nil {
		return apierrors.NewBadRequest("a real cluster would leave the Job's pod running")
	}
	if ptr.Deref(options.PropagationPolicy, "") == metav1.DeletePropagationOrphan {
		for _, pod := range controlledBy[*corev1.Pod](c, current) {
			pod = clone(pod)
			pod.OwnerReferences = nil
			c.store(pod)
		}
	}
	c.remove(current)
	return nil
}

func checkPreconditions(r apiRequest, current Object, uid types.UID, version string) error {
	if uid != "" && uid != current.GetUID() || version != "" && version != current.GetResourceVersion() {
		return apierrors.NewConflict(r.resource.groupResource(), r.name, errors.New("the object has been modified"))
	}
	return nil
}

// patched knows no server-side apply. That would ignore the three-way merge on which package helm relies.
func patched(r apiRequest, current Object) (Object, error) {
	var err error
	switch patchType := types.PatchType(r.contentType); {
	case patchType == types.MergePatchType:
		r.body, err = jsonpatch.MergePatch(asJSON.encode(current), r.body)
	case patchType == types.StrategicMergePatchType && r.resource.goType != nil:
		r.body, err = strategicpatch.StrategicMergePatch(asJSON.encode(current), r.body, current)
	default:
		err = fmt.Errorf("a patch of type %s is not supported for %s", patchType, r.plural)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	object := newObject(r.resource)
	return object, decodeBody(r, object)
}
