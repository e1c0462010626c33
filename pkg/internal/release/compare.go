package release

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/epinio/kubectl-epinio/pkg/internal/drift"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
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
	// Spares reports whether an object stays though it is not wanted. The default is what an update spares.
	Spares func(*unstructured.Unstructured) bool
	// Variables are masked, like the values of Secrets.
	Variables []string
}

// Diff returns what would change if the wanted objects took the place of the head's. It only reads.
func (r Release) Diff(ctx context.Context, history helm.History, c Comparison) (string, error) {
	differences, err := r.compare(ctx, history.Head(), c)
	var text strings.Builder
	for _, d := range differences {
		text.WriteString(d.text)
	}
	return text.String(), err
}

// Drifted names the objects of a revision that are gone, or no longer as they were rendered.
func (r Release) Drifted(ctx context.Context, revision helm.Revision) ([]string, error) {
	objects, err := revision.Objects()
	if err != nil {
		return nil, err
	}
	differences, err := r.compare(ctx, revision, Comparison{Wanted: objects})
	var titles []string
	for _, d := range differences {
		grown := d.Before != nil && kubeobj.IsClaim(d.Before) // a volume cannot be made as it was
		if d.text != "" && !grown {
			titles = append(titles, kubeobj.Title(d.After))
		}
	}
	return titles, err
}

// A difference is between a live object and the wanted one. Its text is empty if they are alike.
type difference struct {
	drift.Pair
	text string
}

func (r Release) compare(ctx context.Context, revision helm.Revision, c Comparison) ([]difference, error) {
	current, err := revision.Objects()
	if err != nil {
		return nil, err
	}
	if c.Spares == nil {
		c.Spares = sparedByUpdate
	}
	pairs := slices.DeleteFunc(pairUp(current, c.Wanted), func(p drift.Pair) bool {
		return p.After == nil && c.Spares(p.Before)
	})
	differences := make([]difference, len(pairs))
	var group errgroup.Group
	group.SetLimit(kube.MostAtOnce)
	for i, pair := range pairs {
		group.Go(func() (err error) {
			pair.Before, pair.After = asStored(pair.Before), asStored(pair.After)
			pair.Before, err = r.live(ctx, pair, c.HandMade)
			if err == nil && (pair.Before != nil || pair.After != nil) {
				differences[i].Pair = pair
				differences[i].text, err = pair.Diff(c.Variables)
			}
			return err
		})
	}
	err = group.Wait()
	return differences, err
}

func sparedByUpdate(object *unstructured.Unstructured) bool {
	return kubeobj.IsClaim(object) || kubeobj.IsKept(object) && !holdsVariables(object) // those we delete ourselves
}

func holdsVariables(object *unstructured.Unstructured) bool {
	return object.GetLabels()[names.ComponentLabel] == string(names.Environment)
}

func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil { // a custom resource is stored as it is sent
		return object
	}
	return drift.AsStored(object, typed)
}

// CheckOwners refuses a rendering that needs the name of somebody else's object. Helm would refuse it too, but only
// after we had written something, and to make a hook it would delete that object.
func (r Release) CheckOwners(ctx context.Context, history helm.History, rendering helm.Rendering) error {
	current, err := history.Head().Objects()
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(kube.MostAtOnce)
	for _, object := range slices.Concat(rendering.Objects, rendering.Hooks) {
		if kubeobj.Find(current, object) != nil && history.Head().Whole() {
			continue
		}
		group.Go(func() error {
			live, _ := r.Store.Cluster.Live(ctx, object) // what cannot be read is left to Helm
			if live == nil || r.Store.Owns(live) || kubeobj.IsHook(object) && kubeobj.IsHook(live) {
				return nil
			}
			return fault.InUse.Errorf("the %s, which the chart needs, belongs to something else", kubeobj.Title(object)).
				Advise("Choose another name, or delete that object.")
		})
	}
	return group.Wait()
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
	return holdsVariables(a) && holdsVariables(b) && stem(a) == stem(b)
}

// live returns what counts of a pair's object in the cluster, or nil if it is not there.
func (r Release) live(ctx context.Context, pair drift.Pair, handMade bool) (*unstructured.Unstructured, error) {
	rendered := slices.DeleteFunc([]*unstructured.Unstructured{
		pair.Before, pair.After,
	}, func(o *unstructured.Unstructured) bool { return o == nil })
	object, err := r.Store.Cluster.Live(ctx, rendered[0])
	switch {
	case meta.IsNoMatchError(err) && pair.Before == nil: // the chart brings its kind along
		return nil, nil //nolint:nilnil // it is not there, which is no fault
	case object == nil:
		return nil, err
	case handMade:
		return drift.HandMade(object, rendered...), nil
	default:
		return drift.Rendered(object, rendered...), nil
	}
}
