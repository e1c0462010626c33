package release

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// Generated are the values that a chart makes up by itself, such as passwords, by Secret and key.
type Generated map[string]map[string][]byte

// FindGenerated renders a change twice. What differs is random, and keeps the value that the cluster has, or else had.
func (r Release) FindGenerated(ctx context.Context, change helm.Change, stored Generated) (Generated, error) {
	cluster := r.Store.Cluster
	var renderings [2]map[string]map[string]string
	for n := range renderings {
		rendering, err := r.Render(change)
		if err != nil {
			return nil, err
		}
		renderings[n] = secretValues(slices.Concat(rendering.Objects, rendering.Hooks))
	}
	kept := Generated{}
	for name, values := range renderings[0] {
		known := map[string][]byte{}
		maps.Copy(known, stored[name])
		live, err := cluster.CoreV1().Secrets(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil && r.Made(live) {
			maps.Copy(known, live.Data)
		}
		maps.DeleteFunc(known, func(key string, _ []byte) bool { return values[key] == renderings[1][name][key] })
		if len(known) > 0 {
			kept[name] = known
		}
	}
	return kept, nil
}

// Made reports whether the release's chart has made a live object. Helm marks no hook as its release's.
func (r Release) Made(object metav1.Object) bool {
	return r.Store.Owns(object) || kubeobj.IsHook(object)
}

// WithoutDerived leaves out what looks random and yet follows from the chart's values: the salted hash of a password,
// and a certificate with all else in its Secret.
func (g Generated) WithoutDerived() Generated {
	kept := Generated{}
	for name, values := range g {
		isCertificate := func(value []byte) bool { return bytes.Contains(value, []byte("BEGIN CERTIFICATE")) }
		if !slices.ContainsFunc(slices.Collect(maps.Values(values)), isCertificate) {
			kept[name] = maps.Clone(values)
			maps.DeleteFunc(kept[name], func(_ string, value []byte) bool { return bcryptHash.Match(value) })
		}
	}
	return kept
}

var bcryptHash = regexp.MustCompile(`\$2[aby]\$\d\d\$`)

// Keep is an adjuster that puts the values into the Secrets.
func (g Generated) Keep(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	var err error
	for _, object := range objects {
		for key, value := range g[object.GetName()] {
			if object.GetKind() == "Secret" {
				unstructured.RemoveNestedField(object.Object, "stringData", key)
				err = errors.Join(err,
					unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString(value), "data", key))
			}
		}
	}
	return objects, err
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
