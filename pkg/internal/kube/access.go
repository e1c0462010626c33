package kube

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
)

// Access is what the cluster says that the user may do in the namespace.
type Access struct {
	cluster *Cluster
	rules   []authorizationv1.ResourceRule
}

// Access asks for the user's rules, in one request.
func (c *Cluster) Access(ctx context.Context) (Access, error) {
	review, err := c.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, &authorizationv1.SelfSubjectRulesReview{
		Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: c.Namespace},
	}, metav1.CreateOptions{})
	if Unavailable(err) {
		return Access{cluster: c}, nil
	} else if err != nil {
		return Access{}, err
	}
	return Access{c, review.Status.ResourceRules}, nil
}

// Require names every permission that the user lacks.
func (a Access) Require(ctx context.Context, needed []Permission) error {
	missing, err := a.Missing(ctx, needed)
	if err != nil || len(missing) == 0 {
		return err
	}
	return lackOf(missing, a.cluster.Namespace)
}

// Missing returns those of the permissions that the user lacks.
func (a Access) Missing(ctx context.Context, needed []Permission) ([]Permission, error) {
	// Only RBAC can list its rules, so what they leave out is asked about one by one.
	var doubtful []Permission
	for _, permission := range needed {
		if !a.listed(permission) && !slices.Contains(doubtful, permission) {
			doubtful = append(doubtful, permission)
		}
	}
	var group errgroup.Group
	for i, permission := range doubtful {
		group.Go(func() error {
			allowed, err := a.ask(ctx, permission)
			if allowed {
				doubtful[i] = Permission{}
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(doubtful, func(p Permission) bool { return p == Permission{} }), err
}

func (a Access) listed(p Permission) bool {
	covers := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	return p.isLocal() && slices.ContainsFunc(a.rules, func(rule authorizationv1.ResourceRule) bool {
		return len(rule.ResourceNames) == 0 && covers(rule.Verbs, p.Verb) &&
			covers(rule.APIGroups, p.Group) && covers(rule.Resources, p.Resource)
	})
}

func (a Access) ask(ctx context.Context, p Permission) (bool, error) {
	resource, subresource, _ := strings.Cut(p.Resource, "/")
	namespace := p.Namespace
	if p.isLocal() {
		namespace = a.cluster.Namespace
	}
	review, err := a.cluster.AuthorizationV1().SelfSubjectAccessReviews().
		Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: p.Verb, Group: p.Group, Resource: resource, Subresource: subresource,
			}},
		}, metav1.CreateOptions{})
	if Unavailable(err) {
		return true, nil // the cluster will not say, so the request itself must tell
	}
	return err == nil && review.Status.Allowed, err
}

// User returns the name by which the cluster knows the user.
func (c *Cluster) User(ctx context.Context) (string, error) {
	review, err := c.AuthenticationV1().SelfSubjectReviews().
		Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if Unavailable(err) {
		return "unknown", nil
	} else if err != nil {
		return "", err
	}
	return review.Status.UserInfo.Username, nil
}

// Policy reads what the namespace demands of its pods. A namespace that cannot be read is taken to be strict.
func (c *Cluster) Policy(ctx context.Context) (podpolicy.Policy, error) {
	namespace, err := c.CoreV1().Namespaces().Get(ctx, c.Namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return podpolicy.Policy{}, fault.NotFound.Errorf("namespace %q does not exist", c.Namespace).
			Advise("Choose another with -n, or make it: kubectl epinio namespace create %s", c.Namespace)
	case apierrors.IsForbidden(err):
		return podpolicy.Policy{}, nil
	case err != nil:
		return podpolicy.Policy{}, err
	}
	return podpolicy.Of(namespace), nil
}

// IsGKE goes by the server's version. If that cannot be read, it is false.
func (c *Cluster) IsGKE(ctx context.Context) bool {
	version, err := c.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	return err == nil && strings.Contains(string(version), "-gke.")
}
