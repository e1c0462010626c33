package helm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	helmkube "helm.sh/helm/v3/pkg/kube"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// SwitchRoutes finishes a change that was applied with HoldRoutes. It can be repeated.
func (s Store) SwitchRoutes(ctx context.Context, previous, next []*unstructured.Unstructured) error {
	old := kubeobj.OldRoutes(previous, next)
	if len(old) == 0 {
		return nil
	}
	var staying, successors []*unstructured.Unstructured
	for _, object := range old {
		if successor := kubeobj.Find(next, object); successor != nil {
			staying, successors = append(staying, object), append(successors, successor)
		}
	}
	if slices.ContainsFunc(old, kubeobj.IsCanary) {
		// Proxies learn late of a change, and would go on sending the canary its share after it is gone.
		if err := s.replaceObjects(ctx, staying, successors); err != nil {
			return err
		}
		kube.Pause(ctx, proxyLag)
	}
	return s.replaceObjects(ctx, old, successors)
}

const proxyLag = 3 * time.Second

// Finish writes all objects of a revision that Helm was stopped in the middle of. It runs no hook, and can be repeated.
func (s Store) Finish(ctx context.Context, earlier, head Revision) error {
	previous, previousErr := earlier.Objects()
	next, nextErr := head.Objects()
	if err := cmp.Or(previousErr, nextErr); err != nil {
		return err
	}
	previous = slices.Clone(previous)
	var own []*unstructured.Unstructured
	for _, object := range next {
		found, err := s.Cluster.Live(ctx, object)
		if err != nil {
			return err
		}
		if found != nil && !s.Owns(found) { // someone else has taken the name since
			continue
		}
		own = append(own, object)
		if kubeobj.Find(previous, object) == nil { // Helm would refuse to patch it, though it may exist by now
			previous = append(previous, object)
		}
	}
	if err := s.replaceObjects(ctx, previous, own); err != nil || earlier.Status != revisions.StatusDeployed {
		return err
	}
	_, err := s.update(ctx, earlier, func(r *helmrelease.Release) { r.Info.Status = helmrelease.StatusSuperseded })
	return err
}

// replaceObjects has Helm go from some of the release's objects to others, with no new revision.
func (s Store) replaceObjects(ctx context.Context, previous, next []*unstructured.Unstructured) error {
	config, err := s.configuration(ctx)
	if err != nil {
		return err
	}
	var marked []*unstructured.Unstructured
	for _, object := range next {
		marked = append(marked, s.marked(object))
	}
	var lists [2]helmkube.ResourceList
	for i, objects := range [][]*unstructured.Unstructured{previous, marked} {
		text, err := kubeobj.YAML(objects...)
		if err == nil {
			lists[i], err = config.KubeClient.Build(strings.NewReader(text), false)
		}
		if err != nil {
			return err
		}
	}
	_, err = config.KubeClient.Update(lists[0], lists[1], false)
	return err
}
