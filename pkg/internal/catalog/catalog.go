// Package catalog reads and writes the entries that Ops publish, and knows those that come with the plugin.
package catalog

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalogspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// GroupVersion is upstream's.
var GroupVersion = schema.GroupVersion{Group: "application.epinio.io", Version: "v1"}

// defaultLabel marks the entries that come with the plugin.
const defaultLabel = "epinio.io/default-catalog"

// A Kind is one of the catalog's kinds of entry.
type Kind[S catalogspec.Spec] struct {
	Name                    string
	resource, noun, command string
}

func (k Kind[S]) client(cluster *kube.Cluster, namespace string) dynamic.ResourceInterface {
	return cluster.Dynamic.Resource(GroupVersion.WithResource(k.resource)).Namespace(namespace)
}

// The default catalog applies with nothing installed, and "platform install" publishes it for all to read.
//
//go:embed builtin
var builtin embed.FS

// Builtin returns the entries of every kind that come with the plugin.
func Builtin() ([]*unstructured.Unstructured, error) {
	files, err := fs.Glob(builtin, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	var documents []string
	for _, file := range files {
		text, err := builtin.ReadFile(file)
		if err != nil {
			return nil, err
		}
		documents = append(documents, string(text))
	}
	return kubeobj.Parse(strings.Join(documents, "---\n"))
}

func (k Kind[S]) decode(objects []*unstructured.Unstructured) ([]catalogspec.Entry[S], error) {
	var entries []catalogspec.Entry[S]
	for _, object := range objects {
		if object.GetKind() != k.Name {
			continue
		}
		var entry catalogspec.Entry[S]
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
func (k Kind[S]) published(
	ctx context.Context, cluster *kube.Cluster, namespace string,
) ([]catalogspec.Entry[S], error) {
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

// List returns what applies in the cluster's namespace, by name: its own entries over the platform's, and those over
// the built-in ones. With the empty namespace it returns those of all namespaces.
func (k Kind[S]) List(ctx context.Context, cluster *kube.Cluster) ([]catalogspec.Entry[S], error) {
	var layers [3][]catalogspec.Entry[S]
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
	strongest := map[string]catalogspec.Entry[S]{}
	for _, entry := range slices.Concat(layers[:]...) {
		key := entry.Name
		clusterWide := entry.Namespace == "" || entry.Namespace == settings.PlatformNamespace
		if cluster.Namespace == metav1.NamespaceAll && !clusterWide {
			key += "/" + entry.Namespace
		}
		entry.ManagedFields = nil
		strongest[key] = entry
	}
	var entries []catalogspec.Entry[S]
	for _, key := range slices.Sorted(maps.Keys(strongest)) {
		entries = append(entries, strongest[key])
	}
	return entries, nil
}

// Get returns the entry that applies in the cluster's namespace.
func (k Kind[S]) Get(ctx context.Context, cluster *kube.Cluster, name string) (catalogspec.Entry[S], error) {
	entries, err := k.List(ctx, cluster)
	if err != nil {
		return catalogspec.Entry[S]{}, err
	}
	return k.Find(entries, name)
}

// Find picks an entry by name.
func (k Kind[S]) Find(entries []catalogspec.Entry[S], name string) (catalogspec.Entry[S], error) {
	var known []string
	for _, entry := range entries {
		if entry.Name == name {
			return entry, nil
		}
		known = append(known, entry.Name)
	}
	return catalogspec.Entry[S]{}, fault.NotFound.Errorf("there is no %s %q here", k.noun, name).
		Advise("There are: %s. For details: kubectl epinio %s", cmp.Or(strings.Join(known, ", "), "none"), k.command)
}

// BuiltIn returns one of the entries that come with the plugin.
func (k Kind[S]) BuiltIn(name string) (catalogspec.Entry[S], error) {
	entries, err := k.builtIn()
	if err != nil {
		return catalogspec.Entry[S]{}, err
	}
	return k.Find(entries, name)
}

func (k Kind[S]) builtIn() ([]catalogspec.Entry[S], error) {
	objects, err := Builtin()
	if err != nil {
		return nil, err
	}
	return k.decode(objects)
}

// The kinds.
var (
	AppCharts = Kind[catalogspec.AppChart]{
		Name: "AppChart", resource: "appcharts", noun: "app chart", command: "app chart list",
	}
	BuilderImages = Kind[catalogspec.BuilderImage]{
		Name: "BuilderImage", resource: "builderimages", noun: "builder image", command: "buildimage list",
	}
	Services = Kind[catalogspec.Service]{
		Name: "Service", resource: "services", noun: "catalog entry", command: "service catalog",
	}
)
