package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// History reads every revision.
func (s Store) History(ctx context.Context) (History, error) {
	if s.Cluster.Namespace == metav1.NamespaceAll { // the list would mix the revisions of every release of that name
		return nil, fault.Invalid.Errorf("no namespace is given for the %s %s", s.Kind, s.Subject)
	}
	secrets, err := s.Cluster.CoreV1().Secrets(s.Cluster.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: "owner=helm,name=" + s.Name,
	})
	if err != nil {
		return nil, err
	}
	var history History
	for i := range secrets.Items {
		secret := &secrets.Items[i]
		if secret.Labels[kindLabel] != string(s.Kind) || secret.Labels[subjectLabel] != s.Subject {
			return nil, fault.InUse.Errorf("the Helm release %s is not one of ours, so it is left alone", s.Name).
				Advise("Choose another name.")
		}
		history = append(history, fromSecret(secret))
	}
	slices.SortFunc(history, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return history, nil
}

// List returns the head of every release of a kind, by namespace and name.
// The number of requests does not grow with them.
func List(ctx context.Context, cluster *kube.Cluster, kind Kind) ([]Revision, error) {
	secrets := cluster.CoreV1().Secrets(cluster.Namespace)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return secrets.List(ctx, options)
	})
	heads := map[[2]string]Revision{}
	selector := metav1.ListOptions{LabelSelector: fmt.Sprintf("owner=helm,status!=superseded,%s=%s", kindLabel, kind)}
	err := pages.EachListItem(ctx, selector, func(item runtime.Object) error {
		revision := fromSecret(item.(*corev1.Secret))
		if key := [2]string{revision.Namespace, revision.Subject}; revision.Number > heads[key].Number {
			heads[key] = revision
		}
		return nil
	})
	return slices.SortedFunc(maps.Values(heads), func(a, b Revision) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Subject, b.Subject))
	}), err
}

// Subjects names the apps or services that there are, without decoding their releases.
func Subjects(ctx context.Context, cluster *kube.Cluster, kind Kind) ([]string, error) {
	heads, err := List(ctx, cluster, kind)
	var all []string
	for _, head := range heads {
		all = append(all, head.Subject)
	}
	return all, err
}

// A History is a release's revisions, oldest first. It is empty if there is no release.
type History []Revision

// Head returns the newest revision, or the zero one.
func (h History) Head() Revision {
	if len(h) == 0 {
		return Revision{}
	}
	return h[len(h)-1]
}

// Own returns the newest revision that was not made by hand, or else the newest.
func (h History) Own() Revision {
	for _, revision := range slices.Backward(h) {
		if _, err := revision.header(); !errors.Is(err, ErrNoRecord) {
			return revision
		}
	}
	return h.Head()
}

// LastSettled returns the newest revision that is settled, or the zero one.
func (h History) LastSettled() Revision {
	settled, _ := h.Infos().LastSettled()
	return h.Find(settled.Number)
}

// NeedsInstall reports whether the next revision, of the given chart, is an installation and not an upgrade.
// An upgrade runs other hooks, so it is one until the chart's hooks have run to their end once. The empty revisions of
// an app that was never deployed do not count.
func (h History) NeedsInstall(next *Chart) bool {
	if !h.Exists() || next.archive == nil { // to our own charts it makes no difference
		return !h.Exists()
	}
	for _, revision := range slices.Backward(h) {
		objects, objectsErr := revision.Objects()
		hooks, hooksErr := revision.Hooks()
		switch {
		case objectsErr != nil || hooksErr != nil: // the upgrade reports a damaged revision
			return false
		case revision.kind == App && len(objects)+len(hooks) == 0:
		case !revision.Partial || len(hooks) == 0:
			return false
		}
	}
	return true
}

// Exists reports whether there is a release.
func (h History) Exists() bool { return len(h) > 0 }

// Find returns the revision of that number, or the zero one.
func (h History) Find(number int) Revision {
	for _, revision := range h {
		if revision.Number == number {
			return revision
		}
	}
	return Revision{}
}

// Infos returns the history as the pure functions take it.
func (h History) Infos() revisions.History {
	infos := make(revisions.History, len(h))
	for i, revision := range h {
		infos[i] = revision.Info
	}
	return infos
}
