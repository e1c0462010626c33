package kube

import (
	"slices"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

func TestMissingPermissionsAreFewLinesWithAdviceThatHelps(t *testing.T) {
	roles := Permissions("roles.rbac.authorization.k8s.io", "get", "create")
	for _, c := range []struct {
		missing          []Permission
		lines, editLacks string
		advisesEdit      bool
	}{
		{
			missing: slices.Concat(Permissions("events", "list", "watch"), Permissions("pods/log", "get"),
				Permissions("replicasets.apps", "list", "watch")),
			lines: "list/watch events, replicasets.apps; get pods/log", advisesEdit: true,
		},
		{missing: roles, lines: "get/create roles.rbac.authorization.k8s.io", editLacks: "roles.rbac.authorization.k8s.io"},
		{
			missing: Permissions("limitranges", "get", "create"),
			lines:   "get/create limitranges", editLacks: "limitranges", advisesEdit: true,
		},
		{
			missing: []Permission{
				{Verb: "create", Resource: "secrets", Namespace: "other"}, {Verb: "create", Resource: "nodes", ClusterWide: true},
			},
			lines: "create secrets (in other), nodes (cluster-wide)", editLacks: "secrets (in other), nodes (cluster-wide)",
		},
	} {
		err := fault.Explain(lackOf(c.missing, "team"))
		_, lacks, _ := strings.Cut(err.Advice, "The role edit lacks ")
		lacks, _, _ = strings.Cut(lacks, ".\n")
		advisesEdit := strings.Contains(err.Advice, "--clusterrole edit")
		if strings.Join(err.Evidence, "; ") != c.lines || lacks != c.editLacks || advisesEdit != c.advisesEdit {
			t.Errorf("%s: got %q and %q", c.lines, err.Evidence, err.Advice)
		}
	}
}
