package apps

import (
	"cmp"
	"context"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
)

// A roster is the stored values of every app, for questions about what is bound to what.
type roster map[id]appspec.Values

// roster reads all apps' releases. What keeps one from being read is returned beside the rest.
func (m Manager) roster(ctx context.Context) (_ roster, unreadable []error, err error) {
	heads, err := helm.List(ctx, m.Cluster, helm.App)
	all := roster{}
	for _, head := range heads {
		if content, err := read(head); err != nil {
			unreadable = append(unreadable, err)
		} else {
			all[id{head.Namespace, head.Subject}] = content.Values
		}
	}
	return all, unreadable, err
}

// readableRoster is for commands that only look: one bad release must not hide the rest.
func (m Manager) readableRoster(ctx context.Context) (roster, error) {
	all, unreadable, err := m.roster(ctx)
	for _, damage := range unreadable {
		m.Report.Warnf("%v", damage)
	}
	return all, err
}

// boundTo names the apps that use any of the bindings. It fails if one that cannot be read might.
func (m Manager) boundTo(ctx context.Context, b Bindings) ([]string, error) {
	all, unreadable, err := m.roster(ctx)
	return all.boundTo(m.Cluster.Namespace, b), cmp.Or(err, cmp.Or(unreadable...))
}

func (r roster) boundTo(namespace string, b Bindings) []string {
	bound := []string{}
	for key, values := range r {
		if key.namespace == namespace && b.anyIn(values) {
			bound = append(bound, key.name)
		}
	}
	slices.Sort(bound)
	return bound
}
