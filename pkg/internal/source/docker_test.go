package source

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

func TestADockerfileGetsWhatDockerWouldSend(t *testing.T) {
	for form, text := range saved.Forms("# note\n*.md\n!README.md\n/docs\n!docs/keep/a\n**/*.log\nnode_modules\n") {
		root := t.TempDir()
		for name, content := range map[string]string{
			".dockerignore": text, ".gitignore": "dist\n.env\n", "other.dockerignore": "*\n!dist", ".env": "",
			"a.md": "", "README.md": "", "src/b.md": "", "src/c.log": "", "docs/b": "", "docs/keep/a": "", "docs/keep/b": "",
			"node_modules/a": "", "src/node_modules/a": "", "dist/a": "",
		} {
			path := filepath.Join(root, name)
			err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
			if err != nil {
				t.Fatal(err)
			}
		}
		for dockerfile, want := range map[string]string{
			"Dockerfile": "[README.md dist dist/a docs docs/keep docs/keep/a other.dockerignore " +
				"src src/b.md src/node_modules src/node_modules/a]",
			"other": "[dist dist/a]",
		} {
			ignore, err := ReadDockerIgnore(root, filepath.Join(root, dockerfile))
			if err != nil {
				t.Fatal(err)
			}
			tree, err := Scan(t.Context(), root, Rules{Docker: ignore}, nil)
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(slices.Sorted(maps.Keys(tree.Index))); got != want {
				t.Errorf("%s, for %s: got %s", form, dockerfile, got)
			}
			folder := t.TempDir()
			err = tree.CopyTo(t.Context(), folder)
			copied, scanErr := Scan(t.Context(), folder, Rules{Everything: true}, nil)
			if err := errors.Join(err, scanErr); err != nil || copied.Digest() != tree.Digest() {
				t.Errorf("the copy is not the same: %v", err)
			}
		}
	}
}
