package services

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// generatedValues returns those that a chart makes up by itself, as the data knows them: what differs between two
// renderings is random, and keeps the value that the cluster has, or else had.
func (i instance) generatedValues(
	ctx context.Context, change helm.Change, stored map[string]map[string][]byte,
) (map[string]map[string][]byte, error) {
	var renderings [2]map[string]map[string]string
	for n := range renderings {
		rendering, err := i.render(change)
		if err != nil {
			return nil, err
		}
		renderings[n] = secretValues(slices.Concat(rendering.Objects, rendering.Hooks))
	}
	kept := map[string]map[string][]byte{}
	for name, values := range renderings[0] {
		known := map[string][]byte{}
		maps.Copy(known, stored[name])
		live, err := i.cluster().CoreV1().Secrets(i.cluster().Namespace).Get(ctx, name, metav1.GetOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil && i.made(live) {
			maps.Copy(known, live.Data)
		}
		maps.DeleteFunc(known, func(key string, _ []byte) bool { return values[key] == renderings[1][name][key] })
		if len(known) > 0 {
			kept[name] = known
		}
	}
	return kept, nil
}

// made reports whether the service's chart has made a live object. Helm marks no hook as its release's.
func (i instance) made(object metav1.Object) bool {
	return i.release.Store.Owns(object) || kubeobj.IsHook(object)
}

// keepValues returns an adjuster that puts those values into the Secrets.
func keepValues(kept map[string]map[string][]byte) helm.Adjuster {
	return func(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		var err error
		for _, object := range objects {
			for key, value := range kept[object.GetName()] {
				if object.GetKind() == "Secret" {
					unstructured.RemoveNestedField(object.Object, "stringData", key)
					err = errors.Join(err,
						unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString(value), "data", key))
				}
			}
		}
		return objects, err
	}
}

func secretValues(objects []*unstructured.Unstructured) map[string]map[string]string {
	secrets := map[string]map[string]string{}
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			encoded, _, _ := unstructured.NestedStringMap(object.Object, "data")
			plain, _, _ := unstructured.NestedStringMap(object.Object, "stringData")
			secrets[object.GetName()] = labels.Merge(encoded, plain)
		}
	}
	return secrets
}
