package appstore

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// An Entry is one app of an Index.
type Entry struct {
	Namespace, Name string
	Values          appspec.Values
}

// An Index is every app of a namespace or of the cluster, in order, for questions about what is bound to what.
type Index []Entry

// ReadIndex is for commands that only look: an app that cannot be read gets a warning, and does not hide the rest.
func ReadIndex(ctx context.Context, cluster *kube.Cluster, report progress.Reporter) (Index, error) {
	index, unreadable, err := readIndex(ctx, cluster)
	for _, damage := range unreadable {
		report.Warnf("%v", damage)
	}
	return index, err
}

func readIndex(ctx context.Context, cluster *kube.Cluster) (index Index, unreadable []error, err error) {
	heads, err := helm.List(ctx, cluster, helm.App)
	for _, head := range heads {
		if values, err := Values(head); err != nil {
			unreadable = append(unreadable, err)
		} else {
			index = append(index, Entry{head.Namespace, head.Subject, values})
		}
	}
	return index, unreadable, err
}

// BoundTo names the apps of a namespace that use any of the bindings.
func (index Index) BoundTo(namespace string, bindings appspec.BindingNames) []string {
	bound := []string{}
	for _, entry := range index {
		if entry.Namespace == namespace && entry.Values.UsesAny(bindings) {
			bound = append(bound, entry.Name)
		}
	}
	return bound
}

// BoundTo is for commands that change something. It fails if an app cannot be read, since that one may be bound too.
func BoundTo(ctx context.Context, cluster *kube.Cluster, bindings appspec.BindingNames) ([]string, error) {
	index, unreadable, err := readIndex(ctx, cluster)
	return index.BoundTo(cluster.Namespace, bindings), cmp.Or(err, cmp.Or(unreadable...))
}
