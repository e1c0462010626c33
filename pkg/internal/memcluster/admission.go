package memcluster

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// allowed is RBAC. The developer has edit in every namespace but the platform's, whose settings and catalog all may
// read.
func (c *Client) allowed(verb, group, plural, namespace string) bool {
	reads := verb == "get" || verb == "list" || verb == "watch"
	switch {
	case c.user == Admin:
		return true
	case plural == "namespaces":
		return verb == "get"
	case verb == "list" && (plural == "ingresses" || plural == "httproutes") && namespace == "":
		return Get[*rbacv1.ClusterRoleBinding](c.cluster, "", "epinio-routes") != nil
	case namespace == "epinio":
		return reads && (plural == "configmaps" || group == "application.epinio.io")
	case namespace == "", namespace == metav1.NamespacePublic, group == rbacv1.GroupName:
		return false
	case plural == "resourcequotas", plural == "endpointslices":
		return reads
	default:
		return true
	}
}

// review answers the questions that users ask about themselves.
func (c *Client) review(r apiRequest) (io.ReadCloser, error) {
	switch r.plural {
	case "selfsubjectreviews":
		var review authenticationv1.SelfSubjectReview
		review.Status.UserInfo.Username = c.user
		return r.encoding.body(&review), nil
	case "selfsubjectrulesreviews":
		// It lists the groups in which everything is allowed. Clients ask about the rest one by one.
		var review authorizationv1.SelfSubjectRulesReview
		must(decodeBody(r, &review))
		if c.allowed("create", "", "pods", review.Spec.Namespace) {
			groups := []string{"", "apps", "batch", "autoscaling", "policy", "networking.k8s.io", "coordination.k8s.io"}
			review.Status.ResourceRules = []authorizationv1.ResourceRule{
				{Verbs: []string{"*"}, APIGroups: groups, Resources: []string{"*"}},
				{Verbs: []string{"get", "list", "watch"}, APIGroups: []string{discoveryv1.GroupName}, Resources: []string{"*"}},
			}
		}
		return r.encoding.body(&review), nil
	default:
		var review authorizationv1.SelfSubjectAccessReview
		must(decodeBody(r, &review))
		asked := review.Spec.ResourceAttributes
		review.Status.Allowed = c.allowed(asked.Verb, asked.Group, asked.Resource, asked.Namespace)
		return r.encoding.body(&review), nil
	}
}

func setDefaults(object Object) {
	switch object := object.(type) {
	case *corev1.Secret:
		object.Type = cmp.Or(object.Type, corev1.SecretTypeOpaque)
		for key, text := range object.StringData {
			if object.Data == nil {
				object.Data = map[string][]byte{}
			}
			object.Data[key] = []byte(text)
		}
		object.StringData = nil
	case *corev1.Service:
		if object.Spec.Type == corev1.ServiceTypeNodePort {
			object.Spec.Ports[0].NodePort = 30500
		}
	case *appsv1.Deployment:
		object.Spec.Replicas = cmp.Or(object.Spec.Replicas, new(int32(1)))
	}
}

// validate checks what our code could get wrong. Current is nil for a new object.
func validate(object, current Object) field.ErrorList {
	_, isRole := object.(*rbacv1.ClusterRole)
	validName := apivalidation.NameIsDNSSubdomain
	if _, isService := object.(*corev1.Service); isService {
		validName = apivalidation.NameIsDNS1035Label
	}
	var problems field.ErrorList
	if !isRole { // their names may have colons
		inNamespace := object.GetNamespace() != ""
		problems = apivalidation.ValidateObjectMetaAccessor(object, inNamespace, validName, field.NewPath("metadata"))
	}
	if secret, ok := object.(*corev1.Secret); ok {
		size := 0
		for _, value := range secret.Data {
			size += len(value)
		}
		if size > corev1.MaxSecretSize {
			problems = append(problems, field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
		}
	}
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && current != nil {
		before := current.(*corev1.PersistentVolumeClaim).Spec.Resources.Requests.Storage()
		change := claim.Spec.Resources.Requests.Storage().Cmp(*before)
		if change < 0 || change > 0 && ptr.Deref(claim.Spec.StorageClassName, "") == FixedClass {
			problems = append(problems, field.Forbidden(field.NewPath("spec", "resources"), "it cannot be resized"))
		}
	}
	if current != nil {
		problems = append(problems,
			apivalidation.ValidateImmutableField(fixedPart(object), fixedPart(current), field.NewPath("spec"))...)
	}
	return problems
}

// fixedPart returns what cannot change once an object exists.
func fixedPart(object Object) any {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return object.Spec.Selector
	case *appsv1.StatefulSet:
		return []any{object.Spec.Selector, object.Spec.VolumeClaimTemplates}
	case *batchv1.Job:
		return object.Spec.Template
	case *corev1.Secret:
		if ptr.Deref(object.Immutable, false) {
			return object.Data
		}
		return object.Type
	default:
		return nil
	}
}

// podRefusal is Pod Security: it says why a namespace does not admit a pod, and returns "" if it does.
func (c *Cluster) podRefusal(namespace string, pod corev1.PodSpec) string {
	if found, _ := find[*corev1.Namespace](c, "", namespace); found.Labels[podSecurityLabel] != "restricted" {
		return ""
	}
	shared := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{})
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		own := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
		restricted := ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false) &&
			cmp.Or(own.SeccompProfile, shared.SeccompProfile) != nil &&
			!ptr.Deref(own.AllowPrivilegeEscalation, true) &&
			own.Capabilities != nil && slices.Contains(own.Capabilities.Drop, "ALL")
		if !restricted {
			return fmt.Sprintf(`the pod is forbidden: violates PodSecurity "restricted" (container %q)`, container.Name)
		}
	}
	return ""
}
