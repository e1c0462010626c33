//go:build tools

package source

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestGitignoreAsGitReadsIt(t *testing.T) {
	files := map[string]string{"top/keep": ""}
	for _, folder := range []string{"top/", "top/a/", "top/a/b/", "top/b/", "top/b/a/"} {
		for _, name := range []string{"x", "x.log", "y1", "{z}", "#"} {
			files[folder+name] = ""
		}
	}
	root := fill(t, t.TempDir(), files)
	must(t, exec.Command("git", "init", "--quiet", root).Run())
	lines := rapid.SliceOfN(rapid.StringMatching(
		`!?(/|\*\*/)?((a|b|\*|\*\*)/){0,2}(a|b|x|\*\.log|y\?|y\[!2\]|y\[\[:digit:\]\]|\{z\}|\\#|#|x  |a/\*\*|b/\*)/?`), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		for _, folder := range []string{"", "top/", "top/a/"} {
			fill(t, root, map[string]string{folder + ".gitignore": strings.Join(lines.Draw(t, folder), "\n")})
		}
		listed, err := exec.Command("git", "-C", filepath.Join(root, "top"),
			"ls-files", "--others", "--exclude-per-directory=.gitignore").Output()
		must(t, err)
		want := slices.DeleteFunc(strings.Fields(string(listed)), func(name string) bool {
			return strings.HasSuffix(name, ".gitignore")
		})
		slices.Sort(want)
		tree, err := Scan(t.Context(), filepath.Join(root, "top"), Rules{}, nil)
		must(t, err)
		if !slices.Equal(filesOf(tree), want) {
			t.Fatalf("we send  %v\ngit sees %v", filesOf(tree), want)
		}
	})
}
