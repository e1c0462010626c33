package namespaces

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// membersBinding is the RoleBinding that we keep. Members have one role, since that of a binding cannot change.
const membersBinding = "epinio-developers"

// Members are who may work in a namespace.
type Members struct{ Users, Groups []string }

func (m Members) subjects() []rbacv1.Subject {
	var all []rbacv1.Subject
	for _, user := range m.Users {
		all = append(all, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user})
	}
	for _, group := range m.Groups {
		all = append(all, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group})
	}
	return all
}

// Add gives them the role that the namespace's members have. The first get the role that is named, or the default.
func (m Members) Add(ctx context.Context, cluster *kube.Cluster, namespace, role string) (changed bool, err error) {
	if _, err := Get(ctx, cluster, namespace); err != nil {
		return false, err
	}
	return m.add(ctx, cluster.In(namespace), role)
}

func (m Members) add(ctx context.Context, cluster *kube.Cluster, role string) (changed bool, err error) {
	if len(m.subjects()) == 0 {
		return false, nil
	}
	bindings := cluster.RbacV1().RoleBindings(cluster.Namespace)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		binding, err := bindings.Get(ctx, membersBinding, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			binding = &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: membersBinding},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: cmp.Or(role, defaultRole(ctx, cluster))},
			}
		} else if err != nil {
			return err
		}
		if role != "" && role != binding.RoleRef.Name {
			return fault.Invalid.Errorf("the members of %s have the role %s", cluster.Namespace, binding.RoleRef.Name).
				Advise("For another: kubectl create rolebinding NAME --clusterrole %s --user USER -n %s", role, cluster.Namespace)
		}
		for _, subject := range m.subjects() {
			if !slices.Contains(binding.Subjects, subject) {
				binding.Subjects, changed = append(binding.Subjects, subject), true
			}
		}
		switch {
		case binding.UID == "":
			_, err = bindings.Create(ctx, binding, metav1.CreateOptions{})
		case changed:
			_, err = bindings.Update(ctx, binding, metav1.UpdateOptions{})
		}
		return err
	})
	return changed, err
}

func defaultRole(ctx context.Context, cluster *kube.Cluster) string {
	if _, err := cluster.RbacV1().ClusterRoles().Get(ctx, developerRole, metav1.GetOptions{}); err != nil {
		return "edit"
	}
	return developerRole
}

// Remove takes them out of our binding. It returns the roles that they still have there by someone else's.
func (m Members) Remove(ctx context.Context, cluster *kube.Cluster, namespace string) ([]view.Member, error) {
	if _, err := Get(ctx, cluster, namespace); err != nil {
		return nil, err
	}
	bindings := cluster.RbacV1().RoleBindings(namespace)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		binding, err := bindings.Get(ctx, membersBinding, metav1.GetOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return err
		}
		for _, subject := range m.subjects() {
			if binding == nil || !slices.Contains(binding.Subjects, subject) {
				return fault.NotFound.Errorf("the %s %q was not added to %s by this plugin",
					strings.ToLower(subject.Kind), subject.Name, namespace).
					Advise("See who has a role there: kubectl epinio namespace show %s", namespace)
			}
		}
		binding.Subjects = slices.DeleteFunc(binding.Subjects, func(s rbacv1.Subject) bool {
			return slices.Contains(m.subjects(), s)
		})
		_, err = bindings.Update(ctx, binding, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return nil, err
	}
	left, err := listMembers(ctx, cluster.In(namespace))
	return slices.DeleteFunc(left, func(member view.Member) bool {
		subject := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: member.Kind, Name: member.Name}
		return !slices.Contains(m.subjects(), subject)
	}), err
}

// listMembers has everyone with a role in the namespace, whoever gave it. It is empty if the user may not look.
func listMembers(ctx context.Context, cluster *kube.Cluster) ([]view.Member, error) {
	bindings, err := cluster.RbacV1().RoleBindings(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if kube.Unavailable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var members []view.Member
	for _, binding := range bindings.Items {
		for _, subject := range binding.Subjects {
			members = append(members, view.Member{Kind: subject.Kind, Name: subject.Name, Role: binding.RoleRef.Name})
		}
	}
	return members, nil
}
