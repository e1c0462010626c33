package memcluster

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// An apiResource is one kind of object that the API serves.
type apiResource struct {
	kind   schema.GroupVersionKind
	plural string
	// global is true of kinds that are in no namespace.
	global bool
	// goType is nil for kinds that are kept unstructured.
	goType reflect.Type
}

func (r *apiResource) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.kind.Group, Resource: r.plural}
}

var definitionKind = schema.GroupVersionKind{
	Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition",
}

func builtinResources() []*apiResource {
	resources := []*apiResource{{kind: definitionKind, plural: "customresourcedefinitions", global: true}}
	add := func(global bool, objects ...runtime.Object) {
		for _, object := range objects {
			kinds, _, err := scheme.Scheme.ObjectKinds(object)
			must(err)
			plural, _ := meta.UnsafeGuessKindToResource(kinds[0])
			resources = append(resources, &apiResource{kinds[0], plural.Resource, global, reflect.TypeOf(object)})
		}
	}
	add(true, &corev1.Namespace{}, &corev1.Node{}, &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleBinding{})
	add(false,
		&corev1.ConfigMap{}, &corev1.Event{}, &corev1.PersistentVolumeClaim{}, &corev1.Pod{}, &corev1.ResourceQuota{},
		&corev1.Secret{}, &corev1.Service{}, &corev1.ServiceAccount{},
		&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &batchv1.CronJob{}, &batchv1.Job{},
		&autoscalingv2.HorizontalPodAutoscaler{}, &coordinationv1.Lease{}, &discoveryv1.EndpointSlice{},
		&policyv1.PodDisruptionBudget{},
		&networkingv1.Ingress{}, &networkingv1.NetworkPolicy{}, &rbacv1.Role{}, &rbacv1.RoleBinding{})
	return resources
}

// definedBy returns the resource that a CustomResourceDefinition adds. Only its version v1 is served.
func definedBy(definition *unstructured.Unstructured) *apiResource {
	field := func(path ...string) string {
		text, _, _ := unstructured.NestedString(definition.Object, append([]string{"spec"}, path...)...)
		return text
	}
	return &apiResource{
		kind:   schema.GroupVersionKind{Group: field("group"), Version: "v1", Kind: field("names", "kind")},
		plural: field("names", "plural"),
	}
}

func (c *Cluster) findResource(matches func(*apiResource) bool) *apiResource {
	if i := slices.IndexFunc(c.resources, matches); i >= 0 {
		return c.resources[i]
	}
	return nil
}

func (c *Cluster) resourceOf(object Object) *apiResource {
	if custom, ok := object.(*unstructured.Unstructured); ok {
		return c.findResource(func(r *apiResource) bool { return r.kind == custom.GroupVersionKind() })
	}
	goType := reflect.TypeOf(object)
	return c.findResource(func(r *apiResource) bool { return r.goType == goType })
}

// A mapper knows the resources that there were when it was made or last reset, as one with a cache does.
type mapper struct {
	meta.RESTMapper
	cluster *Cluster
}

// Reset implements meta.ResettableRESTMapper.
func (m *mapper) Reset() {
	m.cluster.mu.Lock()
	defer m.cluster.mu.Unlock()
	var versions []schema.GroupVersion
	for _, r := range m.cluster.resources {
		versions = append(versions, r.kind.GroupVersion())
	}
	known := meta.NewDefaultRESTMapper(versions)
	for _, r := range m.cluster.resources {
		scope := meta.RESTScopeNamespace
		if r.global {
			scope = meta.RESTScopeRoot
		}
		version := r.kind.GroupVersion()
		known.AddSpecific(r.kind, version.WithResource(r.plural), version.WithResource(strings.ToLower(r.kind.Kind)), scope)
	}
	m.RESTMapper = known
}

// must is for errors that can only be bugs of this package.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
