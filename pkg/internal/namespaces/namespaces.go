// Package namespaces makes, lists and deletes namespaces for teams.
package namespaces

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// componentValue is upstream's, so its namespaces count as ours.
const componentValue = "epinio-namespace"

// developerRole is the ClusterRole that the platform installs.
const developerRole = "epinio-developer"

// A Spec describes a namespace to create, with its limits and its members.
type Spec struct {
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
		return fault.Invalid.
			Errorf("%q is not a valid namespace name: use at most 63 lowercase letters, "+
				"digits and '-', and start and end with a letter or digit", name)
	}
	return nil
}

func (s Spec) check() (corev1.ResourceList, error) {
	var problems fault.Problems
	problems.Add(checkName(s.Name))
	if !slices.Contains([]string{"restricted", "baseline", "privileged"}, s.PodSecurity) {
		problems.Addf("the Pod Security level must be restricted, baseline or privileged, not %q", s.PodSecurity)
	}
	quota, err := parseQuota(s.Quota)
	problems.Add(err)
	return quota, problems.Err()
}

// Create makes the namespace with its quota and members, or if any part fails, nothing.
func (s Spec) Create(ctx context.Context, cluster *kube.Cluster) error {
	quota, err := s.check()
	if err != nil {
		return err
	}
	labels := map[string]string{names.ComponentLabel: componentValue, "pod-security.kubernetes.io/enforce": s.PodSecurity}
	maps.Copy(labels, s.Labels)
	namespaces := cluster.CoreV1().Namespaces()
	_, err = namespaces.Create(ctx, &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: labels},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return fault.InUse.Errorf("the namespace %s already exists", s.Name).
			Advise("Any namespace will do as it is: kubectl epinio target %s", s.Name)
	} else if err != nil {
		return err
	}
	err = s.addQuotaAndMembers(ctx, cluster, quota)
	if err != nil {
		ctx, cancel := kube.CleanupContext(ctx)
		defer cancel()
		if namespaces.Delete(ctx, s.Name, metav1.DeleteOptions{}) == nil {
			return fault.Explain(err).Advise("The namespace was removed again.")
		}
	}
	return err
}

func (s Spec) addQuotaAndMembers(ctx context.Context, cluster *kube.Cluster, quota corev1.ResourceList) error {
	if _, err := editQuota(ctx, cluster.In(s.Name), quota, nil); err != nil {
		return err
	}
	_, err := Members{Users: s.Users, Groups: s.Groups}.add(ctx, cluster.In(s.Name), s.Role)
	return err
}

// Get returns a namespace that must exist.
func Get(ctx context.Context, cluster *kube.Cluster, name string) (*corev1.Namespace, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	namespace, err := cluster.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fault.NotFound.Errorf("namespace %q does not exist", name).
			Advise("See those that do: kubectl epinio namespace list")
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
	shown := described[0]
	members, membersErr := listMembers(ctx, cluster.In(name))
	quota, quotaErr := listQuota(ctx, cluster.In(name))
	shown.Members, shown.Quota = members, quota
	return shown, cmp.Or(membersErr, quotaErr)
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
	subjects := map[helm.Kind]map[string][]string{helm.App: {}, helm.Service: {}}
	for kind, byNamespace := range subjects {
		heads, err := helm.List(ctx, cluster, kind)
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
			Meta:           view.Meta{Name: n.Name, CreatedAt: n.CreationTimestamp.UTC()},
			Configurations: view.List(configurations[n.Name]),
			Apps:           view.List(subjects[helm.App][n.Name]), Services: view.List(subjects[helm.Service][n.Name]),
		})
	}
	return all, nil
}

// ours reports whether "namespace create" made a namespace.
func ours(namespace *corev1.Namespace) bool {
	return namespace.Labels[names.ComponentLabel] == componentValue
}

// Deletable checks names for Delete. With none, it returns every namespace of ours.
func Deletable(ctx context.Context, cluster *kube.Cluster, given []string) ([]string, error) {
	for _, name := range given {
		namespace, err := Get(ctx, cluster, name)
		if err != nil {
			return nil, err
		}
		if !ours(namespace) {
			return nil, fault.InUse.Errorf("the namespace %s was not made by this plugin, and may hold other things", name).
				Advise("To delete it anyway: kubectl delete namespace %s", name)
		}
	}
	if len(given) > 0 {
		return given, nil
	}
	list, err := cluster.CoreV1().Namespaces().List(ctx, metav1.ListOptions{
		LabelSelector: names.ComponentLabel + "=" + componentValue,
	})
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
