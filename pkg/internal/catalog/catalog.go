package catalog

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// GroupVersion is upstream's.
var GroupVersion = schema.GroupVersion{Group: "application.epinio.io", Version: "v1"}

// defaultLabel marks the entries that come with the plugin.
const defaultLabel = "epinio.io/default-catalog"

// An Entry is one resource of the catalog. One that is built in has no namespace.
type Entry[S Spec] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              S `json:"spec"`
}

// Origin says where an entry is kept.
func (e Entry[S]) Origin() string { return cmp.Or(e.Namespace, "built in") }

// A Kind is one of the catalog's kinds of entry.
type Kind[S Spec] struct {
	Name                    string
	resource, noun, command string
}

func (k Kind[S]) client(cluster *kube.Cluster, namespace string) dynamic.ResourceInterface {
	return cluster.Dynamic.Resource(GroupVersion.WithResource(k.resource)).Namespace(namespace)
}

//go:embed builtin.yaml
var builtin string

// Builtin returns the entries of every kind that come with the plugin.
func Builtin() ([]*unstructured.Unstructured, error) { return kube.Objects(builtin) }

func (k Kind[S]) decode(objects []*unstructured.Unstructured) ([]Entry[S], error) {
	var entries []Entry[S]
	for _, object := range objects {
		if object.GetKind() != k.Name {
			continue
		}
		var entry Entry[S]
		encoded, err := object.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(encoded, &entry)
		}
		if err != nil {
			return nil, fault.Invalid.Errorf("the %s %s cannot be read: %w", k.noun, object.GetName(), err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// published returns the entries in one namespace. Where the kind is not installed, or may not be read, there are none.
func (k Kind[S]) published(ctx context.Context, cluster *kube.Cluster, namespace string) ([]Entry[S], error) {
	list, err := k.client(cluster, namespace).List(ctx, metav1.ListOptions{})
	if kube.Unavailable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return k.decode(objects)
}

// List returns what applies in the cluster's namespace, by name: its own entries over the platform's, and those over the
// built-in ones. With the empty namespace it returns those of all namespaces.
func (k Kind[S]) List(ctx context.Context, cluster *kube.Cluster) ([]Entry[S], error) {
	var layers [3][]Entry[S]
	var group errgroup.Group
	group.Go(func() (err error) {
		layers[0], err = k.builtIn()
		return err
	})
	for i, namespace := range []string{settings.PlatformNamespace, cluster.Namespace} {
		group.Go(func() (err error) {
			layers[1+i], err = k.published(ctx, cluster, namespace)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	strongest := map[string]Entry[S]{}
	for _, entry := range slices.Concat(layers[:]...) {
		key := entry.Name
		if cluster.Namespace == metav1.NamespaceAll && cmp.Or(entry.Namespace, settings.PlatformNamespace) != settings.PlatformNamespace {
			key += "/" + entry.Namespace
		}
		entry.ManagedFields = nil
		strongest[key] = entry
	}
	var entries []Entry[S]
	for _, key := range slices.Sorted(maps.Keys(strongest)) {
		entries = append(entries, strongest[key])
	}
	return entries, nil
}

// Get returns the entry that applies in the cluster's namespace.
func (k Kind[S]) Get(ctx context.Context, cluster *kube.Cluster, name string) (Entry[S], error) {
	entries, err := k.List(ctx, cluster)
	if err != nil {
		return Entry[S]{}, err
	}
	return k.Find(entries, name)
}

// Find picks an entry by name.
func (k Kind[S]) Find(entries []Entry[S], name string) (Entry[S], error) {
	var known []string
	for _, entry := range entries {
		if entry.Name == name {
			return entry, nil
		}
		known = append(known, entry.Name)
	}
	return Entry[S]{}, fault.NotFound.Errorf("there is no %s %q here", k.noun, name).
		Advise("There are: %s. For details: kubectl epinio %s", cmp.Or(strings.Join(known, ", "), "none"), k.command)
}

// Create publishes an entry in the cluster's namespace.
func (k Kind[S]) Create(ctx context.Context, cluster *kube.Cluster, entry Entry[S]) error {
	object, err := k.encode(entry)
	if err != nil {
		return err
	}
	_, err = k.client(cluster, cluster.Namespace).Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	switch {
	case apierrors.IsAlreadyExists(err):
		return fault.InUse.Errorf("the %s %s already exists", k.noun, entry.Name).Advise("Change it with the update command.")
	case apierrors.IsNotFound(err):
		return fault.NotFound.Errorf("there is no catalog to publish in, in namespace %q", cluster.Namespace).Advise("Install it: kubectl epinio platform install")
	}
	return err
}

func (k Kind[S]) encode(entry Entry[S]) (*unstructured.Unstructured, error) {
	var problems fault.Problems
	problems.Add(names.Check(k.noun, entry.Name))
	problems.Add(entry.Spec.Check())
	if err := problems.Err(); err != nil {
		return nil, err
	}
	entry.APIVersion, entry.Kind = GroupVersion.String(), k.Name
	encoded, err := json.Marshal(entry)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(encoded)
}

// Update edits an entry of the cluster's namespace. One that applies there from further up is copied first.
func (k Kind[S]) Update(ctx context.Context, cluster *kube.Cluster, name string, edit func(*Entry[S]) error) error {
	entry, err := k.Get(ctx, cluster, name)
	if err != nil {
		return err
	}
	if err := edit(&entry); err != nil {
		return err
	}
	if entry.Namespace != cluster.Namespace {
		entry.ObjectMeta = metav1.ObjectMeta{Name: name, Annotations: entry.Annotations}
		return k.Create(ctx, cluster, entry)
	}
	object, err := k.encode(entry)
	if err == nil {
		_, err = k.client(cluster, cluster.Namespace).Update(ctx, object, metav1.UpdateOptions{FieldManager: "epinio-catalog", FieldValidation: metav1.FieldValidationStrict})
	}
	return err
}

// Delete removes an entry from the cluster's namespace. What was made from it keeps working.
func (k Kind[S]) Delete(ctx context.Context, cluster *kube.Cluster, name string) error {
	if err := names.Check(k.noun, name); err != nil {
		return err
	}
	err := k.client(cluster, cluster.Namespace).Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return fault.NotFound.Errorf("there is no %s %q in namespace %q", k.noun, name, cluster.Namespace).
			Advise("See where each is kept: kubectl epinio %s -o wide", k.command)
	}
	return err
}

// BuiltIn returns one of the entries that come with the plugin.
func (k Kind[S]) BuiltIn(name string) (Entry[S], error) {
	entries, err := k.builtIn()
	if err != nil {
		return Entry[S]{}, err
	}
	return k.Find(entries, name)
}

func (k Kind[S]) builtIn() ([]Entry[S], error) {
	objects, err := Builtin()
	if err != nil {
		return nil, err
	}
	return k.decode(objects)
}
