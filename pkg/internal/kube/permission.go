package kube

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// A Permission is one verb on one resource, such as create on pods/exec.
// It is for the user's namespace, unless it names another or is ClusterWide.
type Permission struct {
	Verb, Group, Resource string
	Namespace             string
	ClusterWide           bool
}

// Permissions lists verbs on a resource that is written as kubectl does: "jobs.batch".
func Permissions(resource string, verbs ...string) []Permission {
	resource, group, _ := strings.Cut(resource, ".")
	var permissions []Permission
	for _, verb := range verbs {
		permissions = append(permissions, Permission{Verb: verb, Group: group, Resource: resource})
	}
	return permissions
}

func (p Permission) isLocal() bool { return p.Namespace == "" && !p.ClusterWide }

// Target says what the permission is about, and where if that is not the user's namespace.
func (p Permission) Target() string {
	resource := strings.TrimSuffix(p.Resource+"."+p.Group, ".")
	switch {
	case p.ClusterWide:
		return resource + " (cluster-wide)"
	case p.Namespace != "":
		return resource + " (in " + p.Namespace + ")"
	default:
		return resource
	}
}

// inEdit reports whether the role edit has the permission, as Kubernetes comes.
func (p Permission) inEdit() bool {
	readOnly := []string{"resourcequotas", "limitranges", "endpoints", "endpointslices", "controllerrevisions"}
	switch {
	case !p.isLocal(), p.Group == rbacv1.GroupName, kubeobj.CustomGroup(p.Group), p.Resource == "podtemplates":
		return false
	case slices.Contains(readOnly, p.Resource):
		return p.Verb == "get" || p.Verb == "list" || p.Verb == "watch"
	default:
		return true
	}
}

// Targets lists what some permissions are about, each once.
func Targets(permissions []Permission) []string {
	var targets []string
	for _, p := range permissions {
		if !slices.Contains(targets, p.Target()) {
			targets = append(targets, p.Target())
		}
	}
	return targets
}

// Describe lists permissions in few lines: "list/watch events, pods".
func Describe(permissions []Permission) []string {
	verbs := map[string][]string{}
	for _, p := range permissions {
		verbs[p.Target()] = append(verbs[p.Target()], p.Verb)
	}
	var lines []string
	for _, target := range Targets(permissions) {
		start := strings.Join(verbs[target], "/") + " "
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) }); i >= 0 {
			lines[i] += ", " + target
		} else {
			lines = append(lines, start+target)
		}
	}
	return lines
}

// lackOf is the error for missing permissions. It advises the role edit only where that would help.
func lackOf(missing []Permission, namespace string) error {
	err := fault.Forbidden.Errorf("you lack permissions in namespace %q", namespace).Showing(Describe(missing)...)
	beyond := slices.DeleteFunc(slices.Clone(missing), Permission.inEdit)
	if len(beyond) < len(missing) {
		err = err.Advise("Check the namespace (-n), or ask an admin for the role edit in it:").
			Advise("  kubectl create rolebinding NAME --clusterrole edit --user YOU -n %s", namespace)
	}
	if len(beyond) > 0 {
		err = err.Advise("The role edit lacks %s.", strings.Join(Targets(beyond), ", ")).
			Advise("Ask an admin to allow that, or ask whoever publishes the chart to do without it.")
	}
	return err
}
