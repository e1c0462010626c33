package manifest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/chartvalue"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	want := map[string]string{
		"domain": "1.10", "storage": "", "storageClass": "",
		"buildPlacement": "{nodeSelector: {spot: no}}\n", "appPlacement": "{tolerations: [], nodeSelector: {spot: no}}\n",
	}
	for form, text := range saved.Forms("domain: 1.10\nstorage: ~\nstorageClass: null\n" +
		"buildPlacement: &p {nodeSelector: {spot: no}}\nappPlacement: {<<: *p, tolerations: []}\n") {
		if got, err := LoadSettings(save(t, "settings.yaml", text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v", form, got, err)
		}
	}
}

func TestCatalogValuesAsPeopleSaveThem(t *testing.T) {
	for form, text := range saved.Forms(
		"base: &base {a: 1, b: grüß}\nown:\n  <<: *base\n  a: 2.5\n  tag: 1.10\n  spot: no\n  text: '1.10'\n") {
		var warned warnings
		loaded, err := LoadValues(save(t, "values.yaml", text), warned.add)
		tree, treeErr := chartvalue.ParseTree(loaded)
		if got := fmt.Sprint(tree["own"]); err != nil || treeErr != nil ||
			got != "map[a:2.5 b:grüß spot:false tag:1.1 text:1.10]" {
			t.Errorf("%s: got %s, %v, %v", form, got, err, treeErr)
		}
		if len(warned) != 2 || !strings.Contains(warned[0], "line 5: Helm reads that as a number") ||
			!strings.Contains(warned[1], "line 6: Helm reads that as false") {
			t.Errorf("%s: warned of %q", form, warned)
		}
	}
	for text, want := range map[string]string{
		"a:\n\tb: 1": "line 2: the line is indented with a tab", "a: 1\na: 2": `line 2: the key "a" is already defined`,
		"a: 1\n---\nb: 2": "line 2: a second YAML document", "- a": "line 1: the file must be keys with values",
	} {
		if _, err := LoadValues(save(t, "values.yaml", text), nil); !fault.Is(err, fault.Invalid) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
