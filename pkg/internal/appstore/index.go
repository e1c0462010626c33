package appstore

import (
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
	var index Index
	heads, err := helm.List(ctx, cluster, helm.App)
	for _, head := range heads {
		if values, err := Values(head); err != nil {
			report.Warnf("%v", err)
		} else {
			index = append(index, Entry{head.Namespace, head.Subject, values})
		}
	}
	return index, err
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
// An app that is being unbound still counts, since that may be undone.
func BoundTo(ctx context.Context, cluster *kube.Cluster, bindings appspec.BindingNames) ([]string, error) {
	heads, err := helm.List(ctx, cluster, helm.App)
	if err != nil {
		return nil, err
	}
	var bound []string
	for _, head := range heads {
		values, err := Values(head)
		if err == nil && !head.Settled() && !values.UsesAny(bindings) {
			values, err = lastSettled(ctx, cluster, head.Subject)
		}
		if err != nil {
			return nil, err
		}
		if values.UsesAny(bindings) {
			bound = append(bound, head.Subject)
		}
	}
	return bound, nil
}

// lastSettled returns the values that an undo would bring back, or the zero ones.
func lastSettled(ctx context.Context, cluster *kube.Cluster, name string) (appspec.Values, error) {
	r, err := Release(cluster, name, nil)
	if err != nil {
		return appspec.Values{}, err
	}
	history, err := r.Store.History(ctx)
	if err != nil || history.LastSettled().Number == 0 {
		return appspec.Values{}, err
	}
	return Values(history.LastSettled())
}
