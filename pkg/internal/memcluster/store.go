package memcluster

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

type key struct {
	resource        *apiResource
	namespace, name string
}

// An entry is one version of an object.
type entry struct {
	key
	object Object
}

// An event is one change. Before is nil for a creation, and after for a deletion.
type event struct {
	version       int
	before, after *entry
}

// The functions of this file need the cluster's lock.

func clone[T Object](object T) T { return object.DeepCopyObject().(T) }

func (c *Cluster) keyOf(object Object) key {
	return key{c.resourceOf(object), object.GetNamespace(), object.GetName()}
}

// store takes an object over. Storing what is there already is no change.
func (c *Cluster) store(object Object) *entry {
	k := c.keyOf(object)
	object.GetObjectKind().SetGroupVersionKind(k.resource.kind)
	before := c.objects[k]
	if before == nil {
		object.SetUID(types.UID("uid-" + strconv.Itoa(c.version+1)))
		object.SetCreationTimestamp(metav1.Now())
		object.SetGeneration(1)
	} else {
		object.SetUID(before.object.GetUID())
		object.SetCreationTimestamp(before.object.GetCreationTimestamp())
		object.SetResourceVersion(before.object.GetResourceVersion())
		object.SetGeneration(before.object.GetGeneration())
		if reflect.DeepEqual(object, before.object) {
			return before
		}
		if !equality.Semantic.DeepEqual(part(object, "Spec"), part(before.object, "Spec")) {
			object.SetGeneration(before.object.GetGeneration() + 1)
		}
	}
	object.SetResourceVersion(strconv.Itoa(c.version + 1))
	after := &entry{k, object}
	c.objects[k] = after
	if before == nil && k.resource.kind == definitionKind {
		c.resources = append(c.resources, definedBy(object.(*unstructured.Unstructured)))
	}
	c.announce(before, after)
	return after
}

// part returns an object's Spec or Status, or nil if it has none.
func part(object Object, name string) any {
	if custom, ok := object.(*unstructured.Unstructured); ok {
		return custom.Object[strings.ToLower(name)]
	}
	if field := reflect.ValueOf(object).Elem().FieldByName(name); field.IsValid() {
		return field.Interface()
	}
	return nil
}

// remove also removes what the object owns or contains.
func (c *Cluster) remove(object Object) {
	k := c.keyOf(object)
	before := c.objects[k]
	if before == nil {
		return
	}
	delete(c.objects, k)
	c.announce(before, nil)
	uid := before.object.GetUID()
	delete(c.logs, uid)
	delete(c.started, uid)
	delete(c.sources, uid)
	if k.resource.plural == "persistentvolumeclaims" && k.name == "epinio-registry" {
		for image := range c.built {
			c.built[image] = c.built[image] && !strings.HasPrefix(image, k.namespace+"-")
		}
	}
	for _, other := range c.objects {
		owned := slices.ContainsFunc(other.object.GetOwnerReferences(), func(o metav1.OwnerReference) bool {
			return o.UID == uid
		})
		if owned || k.resource.plural == "namespaces" && other.namespace == k.name {
			c.remove(other.object)
		}
	}
	if k.resource.kind == definitionKind {
		defined := definedBy(before.object.(*unstructured.Unstructured))
		for _, other := range c.objects {
			if other.resource.kind == defined.kind {
				c.remove(other.object)
			}
		}
		c.resources = slices.DeleteFunc(c.resources, func(r *apiResource) bool { return r.kind == defined.kind })
	}
}

func (c *Cluster) announce(before, after *entry) {
	c.version++
	c.events = append(c.events, event{c.version, before, after})
	c.wake()
}

func (c *Cluster) wake() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// entries returns those of one resource, in order. The empty namespace means all.
func (c *Cluster) entries(r *apiResource, namespace string) []*entry {
	var found []*entry
	for k, e := range c.objects {
		if k.resource == r && (namespace == "" || k.namespace == namespace) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	return found
}

// all and find return the stored objects themselves, which must not be modified.

func all[T Object](c *Cluster, namespace string) []T {
	var none T
	var objects []T
	for _, e := range c.entries(c.resourceOf(none), namespace) {
		objects = append(objects, e.object.(T))
	}
	return objects
}

func find[T Object](c *Cluster, namespace, name string) (object T, found bool) {
	if e := c.objects[key{c.resourceOf(object), namespace, name}]; e != nil {
		return e.object.(T), true
	}
	return object, false
}
