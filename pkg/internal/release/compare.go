package release

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/drift"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A Comparison says how to compare the live objects with wanted ones.
type Comparison struct {
	Wanted []*unstructured.Unstructured
	// HandMade also shows the fields that were added by hand, which only an overwrite removes.
	HandMade bool
	// Variables are masked, like the values of Secrets.
	Variables []string
}

// Diff returns what would change if the wanted objects took the place of the head's. It only reads.
func (r Release) Diff(ctx context.Context, history helm.History, c Comparison) (string, error) {
	var current []*unstructured.Unstructured
	if history.Exists() {
		var err error
		current, err = history.Head().Objects()
		if err != nil {
			return "", err
		}
	}
	pairs := pairUp(current, c.Wanted)
	diffs := make([]string, len(pairs))
	var group errgroup.Group
	group.SetLimit(8)
	for i, pair := range pairs {
		group.Go(func() (err error) {
			pair.Before, err = r.live(ctx, pair, c.HandMade)
			if err == nil && (pair.Before != nil || pair.After != nil) {
				diffs[i], err = pair.Diff(c.Variables)
			}
			return err
		})
	}
	err := group.Wait()
	return strings.Join(diffs, ""), err
}

// pairUp matches objects by name. A Secret that is named by its content is matched with its predecessor,
// so that the diff shows which keys change.
func pairUp(current, wanted []*unstructured.Unstructured) []drift.Pair {
	current = slices.Clone(current)
	var pairs []drift.Pair
	for _, object := range wanted {
		pair := drift.Pair{After: object}
		replaced := func(old *unstructured.Unstructured) bool { return kubeobj.Same(old, object) || successor(old, object) }
		if i := slices.IndexFunc(current, replaced); i >= 0 {
			pair.Before = current[i]
			current = slices.Delete(current, i, i+1)
		}
		pairs = append(pairs, pair)
	}
	for _, object := range current {
		pairs = append(pairs, drift.Pair{Before: object})
	}
	return pairs
}

func successor(a, b *unstructured.Unstructured) bool {
	stem := func(object *unstructured.Unstructured) string {
		return object.GetName()[:max(0, strings.LastIndexByte(object.GetName(), '-'))]
	}
	byContent := func(object *unstructured.Unstructured) bool {
		return object.GetLabels()[names.ComponentLabel] == string(names.Environment)
	}
	return byContent(a) && byContent(b) && stem(a) == stem(b)
}

// live returns what counts of a pair's object in the cluster, or nil if it is not there.
func (r Release) live(ctx context.Context, pair drift.Pair, handMade bool) (*unstructured.Unstructured, error) {
	rendered := slices.DeleteFunc([]*unstructured.Unstructured{
		pair.Before, pair.After,
	}, func(o *unstructured.Unstructured) bool { return o == nil })
	client, err := r.Store.Cluster.Resource(rendered[0])
	if err != nil {
		return nil, err
	}
	object, err := client.Get(ctx, rendered[0].GetName(), metav1.GetOptions{})
	switch {
	case err != nil:
		return nil, kube.IgnoreNotFound(err)
	case handMade:
		return drift.HandMade(object, rendered...), nil
	default:
		return drift.Rendered(object, rendered...), nil
	}
}
