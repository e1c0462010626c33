// Package project makes, lists and deletes namespaces for teams.
package project

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// mark is upstream's, so its namespaces count as ours.
const mark = "epinio-namespace"

// developerRole is the ClusterRole that the platform installs.
const developerRole = "epinio-developer"

// A Project is a namespace with its guard rails and its members.
type Project struct {
	Name string
	// PodSecurity is restricted, baseline or privileged.
	PodSecurity string
	Labels      map[string]string
	// Quota has the keys of a ResourceQuota.
	Quota         map[string]string
	Users, Groups []string
	// Role is a ClusterRole. The empty one means developerRole where that is installed, and otherwise edit.
	Role string
}

func checkName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fault.Invalid.Errorf("%q is not a valid namespace name: use at most 63 lowercase letters, digits and '-', and start and end with a letter or digit", name)
	}
	return nil
}

func (p Project) check() (corev1.ResourceList, error) {
	var problems fault.Problems
	problems.Add(checkName(p.Name))
	if !slices.Contains([]string{"restricted", "baseline", "privileged"}, p.PodSecurity) {
		problems.Addf("the Pod Security level must be restricted, baseline or privileged, not %q", p.PodSecurity)
	}
	quota := corev1.ResourceList{}
	for _, key := range slices.Sorted(maps.Keys(p.Quota)) {
		amount, err := resource.ParseQuantity(p.Quota[key])
		if quota[corev1.ResourceName(key)] = amount; err != nil {
			problems.Addf("quota %s: %q is not an amount such as 4 or 8Gi", key, p.Quota[key])
		}
	}
	return quota, problems.Err()
}

// Create makes the project whole, or not at all.
func (p Project) Create(ctx context.Context, cluster *kube.Cluster) error {
	quota, err := p.check()
	if err != nil {
		return err
	}
	labels := map[string]string{names.ComponentLabel: mark, "pod-security.kubernetes.io/enforce": p.PodSecurity}
	maps.Copy(labels, p.Labels)
	namespaces := cluster.CoreV1().Namespaces()
	_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Name, Labels: labels}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return fault.InUse.Errorf("the namespace %s already exists", p.Name).Advise("Any namespace will do as it is: kubectl epinio target %s", p.Name)
	} else if err != nil {
		return err
	}
	if err = p.furnish(ctx, cluster, quota); err != nil {
		ctx, cancel := kube.Afterwards(ctx)
		defer cancel()
		if namespaces.Delete(ctx, p.Name, metav1.DeleteOptions{}) == nil {
			return fault.Explain(err).Advise("The namespace was removed again.")
		}
	}
	return err
}

func (p Project) furnish(ctx context.Context, cluster *kube.Cluster, quota corev1.ResourceList) error {
	if len(quota) > 0 {
		if _, err := cluster.CoreV1().ResourceQuotas(p.Name).Create(ctx, &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Name: "epinio"}, Spec: corev1.ResourceQuotaSpec{Hard: quota},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	var members []rbacv1.Subject
	for _, user := range p.Users {
		members = append(members, rbacv1.Subject{Kind: rbacv1.UserKind, Name: user})
	}
	for _, group := range p.Groups {
		members = append(members, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: group})
	}
	if len(members) == 0 {
		return nil
	}
	if p.Role == "" {
		p.Role = developerRole
		if _, err := cluster.RbacV1().ClusterRoles().Get(ctx, developerRole, metav1.GetOptions{}); err != nil {
			p.Role = "edit"
		}
	}
	_, err := cluster.RbacV1().RoleBindings(p.Name).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "epinio-developers"}, Subjects: members, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: p.Role},
	}, metav1.CreateOptions{})
	return err
}

// Get returns a namespace that must exist.
func Get(ctx context.Context, cluster *kube.Cluster, name string) (*corev1.Namespace, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	namespace, err := cluster.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fault.NotFound.Errorf("namespace %q does not exist", name).Advise("See those that do: kubectl epinio namespace list")
	}
	return namespace, err
}

// Show says what a namespace holds.
func Show(ctx context.Context, cluster *kube.Cluster, name string) (view.Namespace, error) {
	namespace, err := Get(ctx, cluster, name)
	if err != nil {
		return view.Namespace{}, err
	}
	described, err := describe(ctx, cluster.In(name), []corev1.Namespace{*namespace})
	if err != nil {
		return view.Namespace{}, err
	}
	return described[0], nil
}

// List returns the namespaces that we made or that hold something of ours. Who may not list them gets the current one.
func List(ctx context.Context, cluster *kube.Cluster) ([]view.Namespace, error) {
	list, err := cluster.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		current, err := Show(ctx, cluster, cluster.Namespace)
		return []view.Namespace{current}, err
	} else if err != nil {
		return nil, err
	}
	all, err := describe(ctx, cluster.In(metav1.NamespaceAll), list.Items)
	used := []view.Namespace{}
	for i, n := range all {
		if ours(&list.Items[i]) || n.Meta.Name == cluster.Namespace || len(n.Apps)+len(n.Services)+len(n.Configurations) > 0 {
			used = append(used, n)
		}
	}
	return used, err
}

// describe leaves empty what the user may not read.
func describe(ctx context.Context, cluster *kube.Cluster, namespaces []corev1.Namespace) ([]view.Namespace, error) {
	subjects := map[release.Kind]map[string][]string{release.App: {}, release.Service: {}}
	for kind, byNamespace := range subjects {
		heads, err := release.List(ctx, cluster, kind)
		if err != nil && !kube.Unavailable(err) {
			return nil, err
		}
		for _, head := range heads {
			byNamespace[head.Namespace] = append(byNamespace[head.Namespace], head.Subject)
		}
	}
	found, err := configuration.List(ctx, cluster)
	if err != nil && !kube.Unavailable(err) {
		return nil, err
	}
	configurations := map[string][]string{}
	for _, c := range found {
		configurations[c.Namespace] = append(configurations[c.Namespace], c.Name)
	}
	var all []view.Namespace
	for _, n := range namespaces {
		all = append(all, view.Namespace{
			Meta: view.Meta{Name: n.Name, CreatedAt: n.CreationTimestamp.UTC()}, Configurations: view.List(configurations[n.Name]),
			Apps: view.List(subjects[release.App][n.Name]), Services: view.List(subjects[release.Service][n.Name]),
		})
	}
	return all, nil
}

// ours reports whether "namespace create" made a namespace.
func ours(namespace *corev1.Namespace) bool { return namespace.Labels[names.ComponentLabel] == mark }

// Deletable checks names for Delete. With none, it returns every namespace of ours.
func Deletable(ctx context.Context, cluster *kube.Cluster, given []string) ([]string, error) {
	for _, name := range given {
		namespace, err := Get(ctx, cluster, name)
		if err != nil {
			return nil, err
		}
		if !ours(namespace) {
			return nil, fault.InUse.Errorf("the namespace %s was not made by this plugin, and may hold other things", name).
				Advise("If it is to go all the same: kubectl delete namespace %s", name)
		}
	}
	if len(given) > 0 {
		return given, nil
	}
	list, err := cluster.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: names.ComponentLabel + "=" + mark})
	if err != nil {
		return nil, err
	}
	for _, namespace := range list.Items {
		given = append(given, namespace.Name)
	}
	return given, nil
}

// Delete removes a namespace with all that is in it, and waits until it is gone.
func Delete(ctx context.Context, cluster *kube.Cluster, name string) error {
	namespaces := cluster.CoreV1().Namespaces()
	if err := kube.IgnoreNotFound(namespaces.Delete(ctx, name, metav1.DeleteOptions{})); err != nil {
		return err
	}
	if err := kube.AwaitGone(ctx, namespaces, kube.Named(name)); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}
