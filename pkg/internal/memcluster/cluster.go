// Package memcluster is a Kubernetes cluster and a registry in memory, for tests that run anywhere.
//
// It answers HTTP requests, so client-go, Helm and the lock's fence run as they do against a real cluster. Behind its
// API are small controllers and a node, whose pods behave as the constants in node.go say. All waiting is on timers
// and channels, so under testing/synctest it takes no time.
package memcluster

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Namespace is the one that a cluster starts with. It is restricted, and the user Developer has the role edit in it.
const Namespace = "team"

// The users.
const (
	Developer = "dev"
	Admin     = "admin"
)

// A Cluster is safe for concurrent use.
type Cluster struct {
	Registry *Registry

	mu sync.Mutex
	state
	// events are the changes since the cluster was made or cloned. Watches read them.
	events []event
	// changed is closed, and replaced, at every change.
	changed chan struct{}
	// awaited are the ends of TTLs for which a timer has been set.
	awaited map[time.Time]bool
}

// state is all that a clone copies. What its maps hold is never modified, only replaced.
type state struct {
	version   int
	resources []*apiResource
	objects   map[key]*entry
	// logs, and the variables that pods were started with, are by pod. Sources are by volume claim.
	started map[types.UID]map[string]string
	logs    map[types.UID][]logLine
	sources map[types.UID][]generation
	// built are the images that builds have pushed, as REPOSITORY@DIGEST. They are false once they are pruned.
	built map[string]bool
	// files are those of volume claims, and of the pods that have an empty folder in place of one.
	files map[file]string
}

// New returns a cluster whose settings name a registry and a builder.
func New() *Cluster {
	c := &Cluster{Registry: newRegistry(), changed: make(chan struct{}), awaited: map[time.Time]bool{}, state: state{
		resources: builtinResources(), objects: map[key]*entry{}, started: map[types.UID]map[string]string{},
		logs: map[types.UID][]logLine{}, sources: map[types.UID][]generation{}, built: map[string]bool{},
		files: map[file]string{},
	}}
	c.AddNamespace(Namespace)
	return c
}

// AddNamespace makes one more like the first.
func (c *Cluster) AddNamespace(name string) {
	c.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{podSecurityLabel: "restricted"},
	}})
	c.Put(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "epinio-settings", Namespace: name},
		Data:       map[string]string{"registry": RegistryHost + "/apps", "builder": Builder},
	})
}

// AllowRoot gives a namespace the Pod Security "baseline".
func (c *Cluster) AllowRoot(name string) {
	c.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{podSecurityLabel: "baseline"},
	}})
}

// Clone returns a cluster that goes on from the same state, and shares only the registry.
// No command may be running, and pods must have had time to start: see Settle.
func (c *Cluster) Clone() *Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	copied := &Cluster{Registry: c.Registry, changed: make(chan struct{}), awaited: map[time.Time]bool{}, state: state{
		version: c.version, resources: slices.Clone(c.resources), objects: maps.Clone(c.objects),
		logs: maps.Clone(c.logs), sources: maps.Clone(c.sources), built: maps.Clone(c.built),
		started: maps.Clone(c.started), files: maps.Clone(c.files),
	}}
	copied.mu.Lock()
	defer copied.mu.Unlock()
	copied.reconcile() // which sets its own timers
	return copied
}

// Settle waits until every pod has got as far as it will.
func (c *Cluster) Settle() { time.Sleep(lateCrashTime + podStartTime) }

// An Object is a typed or an unstructured one.
type Object interface {
	runtime.Object
	metav1.Object
}

// Put creates or replaces an object with no checks, as a controller or an admin might.
func (c *Cluster) Put(object Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(object)
	c.reconcile()
}

// Remove deletes an object.
func (c *Cluster) Remove(object Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(object)
	c.reconcile()
}

// Has reports whether a namespace has an object of that kind and name.
func (c *Cluster) Has(namespace string, object Object) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[key{c.resourceOf(object), namespace, object.GetName()}] != nil
}

// Everything returns copies of all objects of a namespace, in no order.
func (c *Cluster) Everything(namespace string) []Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	var copies []Object
	for k, e := range c.objects {
		if k.namespace == namespace {
			copies = append(copies, clone(e.object))
		}
	}
	return copies
}

// List returns copies of the objects of one type in a namespace, in order of name.
func List[T Object](c *Cluster, namespace string) []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	var copies []T
	for _, object := range all[T](c, namespace) {
		copies = append(copies, clone(object))
	}
	return copies
}

// Get returns a copy of one object, or nil.
func Get[T Object](c *Cluster, namespace, name string) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	object, found := find[T](c, namespace, name)
	if !found {
		return object
	}
	return clone(object)
}
