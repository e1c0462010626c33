package kube

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// Unavailable reports whether an optional look-up found nothing that this user may see.
func Unavailable(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

// IgnoreNotFound is for deletions.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Cascade makes the deletion of a Job take its pods along.
func Cascade() metav1.DeleteOptions {
	return metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
}

// Only makes a deletion fail on another object that has taken the name since this one was read.
func Only(object metav1.Object) metav1.DeleteOptions {
	options := Cascade()
	options.Preconditions = &metav1.Preconditions{UID: new(object.GetUID())}
	return options
}

// Named selects one object in a list or watch.
func Named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

// A Creator is a client for one kind of object.
type Creator[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Get(context.Context, string, metav1.GetOptions) (T, error)
}

// Ensure returns the object of that name as the cluster has it, creating it if there is none.
func Ensure[T metav1.Object](ctx context.Context, client Creator[T], object T) (T, error) {
	// Reading first matters under a full quota, which refuses a creation before it notices the duplicate.
	found, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		found, err = client.Create(ctx, object, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		return client.Get(ctx, object.GetName(), metav1.GetOptions{})
	}
	return found, err
}

// An Updater is a client for one kind of object.
type Updater[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// Put replaces an object, or creates it if there is none.
func Put[T metav1.Object](ctx context.Context, client Updater[T], object T) error {
	_, err := client.Update(ctx, object, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, object, metav1.CreateOptions{})
	}
	return err
}

// Serves reports whether the cluster has a kind, in any version.
func (c *Cluster) Serves(kind schema.GroupKind) (bool, error) {
	mapper, err := c.ToRESTMapper()
	if err == nil {
		_, err = mapper.RESTMapping(kind)
	}
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

// Mapping returns the resource that an object is of.
func (c *Cluster) Mapping(object *unstructured.Unstructured) (*meta.RESTMapping, error) {
	mapper, err := c.ToRESTMapper()
	if err != nil {
		return nil, err
	}
	kind := object.GroupVersionKind()
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// Resource returns the client for an object's kind and namespace.
func (c *Cluster) Resource(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	mapping, err := c.Mapping(object)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource), nil
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), c.Namespace)), nil
}

// Live returns an object of any kind as the cluster has it, or nil if it is not there.
func (c *Cluster) Live(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	client, err := c.Resource(object)
	if err != nil {
		return nil, err
	}
	live, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, IgnoreNotFound(err)
	}
	return live, nil
}

// Delete removes an object of any kind. One that is not there is no error.
func (c *Cluster) Delete(ctx context.Context, object *unstructured.Unstructured) error {
	client, err := c.Resource(object)
	if err != nil {
		return err
	}
	return IgnoreNotFound(client.Delete(ctx, object.GetName(), Cascade()))
}
