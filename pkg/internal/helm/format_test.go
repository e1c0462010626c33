package helm

import (
	"errors"
	"os"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// The file is a service's release as Helm stored it, and is never rewritten.
func TestAReleaseInTheFirstFormatOpens(t *testing.T) {
	var secret corev1.Secret
	text, err := os.ReadFile("testdata/format-1.secret.yaml")
	if err := errors.Join(err, yaml.Unmarshal(text, &secret)); err != nil {
		t.Fatal(err)
	}
	revision := fromSecret(&secret)
	content, readErr := Read[map[string]any](revision)
	objects, objectsErr := revision.Objects()
	chart, chartErr := revision.Chart()
	if err := errors.Join(readErr, objectsErr, chartErr); err != nil {
		t.Fatal(err)
	}
	rendering, err := Change{Chart: chart, Values: content.Values}.Render(nil, revision.Release, revision.Namespace)
	if err != nil || revision.Subject != "cache" || !revision.Settled() ||
		len(objects) != 3 || !reflect.DeepEqual(rendering.Objects, objects) {
		t.Errorf("got %+v with %v: %v", revision, rendering.Objects, err)
	}
}
