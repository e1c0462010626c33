//go:build unix

package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

func TestWarningsAboutWhatIsUploaded(t *testing.T) {
	const pointer, submodule = lfsPointer + "\noid sha256:d3a2\nsize 17\n", "[submodule \"t\"]\r\n\tpath = theme\r\n"
	for _, test := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"logo.png": pointer}, "in place of the files: logo.png;"},
		{map[string]string{"logo.png": pointer, ".gitignore": "*.png"}, ""},
		{map[string]string{"notes.txt": pointer + strings.Repeat("and so on\n", 200)}, ""},
		{map[string]string{".gitmodules": submodule}, "uploaded empty: theme;"},
		{map[string]string{".gitmodules": submodule, "theme/a": ""}, ""},
		{map[string]string{".gitmodules": submodule, ".epinioignore": "theme"}, ""},
		{map[string]string{"node_modules/a": ""}, "add !node_modules to .epinioignore"},
		{map[string]string{"node_modules/a": "", ".epinioignore": "!node_modules/"}, ""},
		{map[string]string{"Procfile.txt": ""}, "name it Procfile"},
	} {
		root := fill(t, fill(t, t.TempDir(), test.files), map[string]string{"index.html": ""})
		must(t, os.MkdirAll(filepath.Join(root, "theme"), 0o755))
		got := ""
		_, err := Scan(t.Context(), root, Rules{}, func(event progress.Event) { got += event.Text })
		if err != nil || !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%v: got %q, %v", test.files, got, err)
		}
	}
}

func TestABuildpackIsSentWholeWhateverTheRules(t *testing.T) {
	root := fill(t, t.TempDir(), map[string]string{"app": "", "tools/own/bin/build": "", "tools/other": ""})
	for _, exclude := range []string{"tools", "bin/", "nothing"} {
		tree, err := Scan(t.Context(), root, Rules{Exclude: []string{exclude}, Buildpacks: []string{"tools/own"}}, nil)
		must(t, err)
		if tree.Index["tools/own/bin/build"].Mode != 0o755 || !tree.Index["tools"].Mode.IsDir() ||
			tree.HasFile("tools/other") == (exclude == "tools") || (len(tree.SetAside) == 0) != (exclude == "nothing") {
			t.Errorf("without %s: got %v, with %v set aside", exclude, filesOf(tree), tree.SetAside)
		}
		if tree.Digest() != tree.Index.Digest() {
			t.Errorf("without %s: the digest is not that of the index", exclude)
		}
	}
}
