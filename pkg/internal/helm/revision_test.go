package helm

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestARunOfFailuresOrSavesDoesNotPushOutTheVersionsThatRan(t *testing.T) {
	for _, later := range []Revision{{Outcome: Failed}, {Outcome: Verified, saved: true}} {
		var history History
		for n := 1; n <= 14; n++ {
			revision := later
			if n <= 5 {
				revision = Revision{Outcome: Verified}
			}
			revision.Number = n
			history = append(history, revision)
		}
		var dropped []int
		for _, revision := range history.surplus() {
			dropped = append(dropped, revision.Number)
		}
		if got := fmt.Sprint(dropped); got != "[1 2 6 7]" || len(history[:10].surplus()) > 0 {
			t.Errorf("after %+v: dropped %s", later, got)
		}
	}
}

// The file is a service's release as Helm stored it, and is never rewritten.
func TestAReleaseInTheFirstFormatOpens(t *testing.T) {
	var secret corev1.Secret
	text, err := os.ReadFile("testdata/format-1.secret.yaml")
	if err := errors.Join(err, yaml.Unmarshal(text, &secret)); err != nil {
		t.Fatal(err)
	}
	revision := fromSecret(&secret)
	content, readErr := Read[map[string]any](revision, 1)
	objects, objectsErr := revision.Objects()
	chart, chartErr := revision.Chart()
	if err := errors.Join(readErr, objectsErr, chartErr); err != nil {
		t.Fatal(err)
	}
	rendering, err := Change{Chart: chart, Values: content.Values}.Render(nil, revision.Release, revision.Namespace)
	if err != nil || revision.Subject != "cache" || !revision.Settled() || len(objects) != 3 || !reflect.DeepEqual(rendering.Objects, objects) {
		t.Errorf("got %+v with %v: %v", revision, rendering.Objects, err)
	}
}
