package services

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
)

// keepRandomValues returns an adjuster for a chart that generates passwords by itself. What differs between two
// renderings is random, and keeps the value that the cluster has: the one that the data knows.
func (i instance) keepRandomValues(ctx context.Context, change helm.Change) (helm.Adjuster, error) {
	var renderings [2]map[string]map[string]string
	for n := range renderings {
		objects, err := i.render(change)
		if err != nil {
			return nil, err
		}
		renderings[n] = secretValues(objects)
	}
	kept := map[string]map[string][]byte{}
	for name, values := range renderings[0] {
		live, err := i.cluster().CoreV1().Secrets(i.cluster().Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			maps.DeleteFunc(live.Data, func(key string, _ []byte) bool { return values[key] == renderings[1][name][key] })
			kept[name] = live.Data
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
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
	}, nil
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
