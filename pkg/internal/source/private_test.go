//go:build unix

package source

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesWithVariablesStayHomeUnderAnyRules(t *testing.T) {
	files := map[string]string{
		".gitignore": ".env\n*.env", ".env": "", "sub/live.env": "", ".env.example": "",
		"given.txt": "", "epinio.production.yml": "", "compose.yml": "",
	}
	for name, test := range map[string]struct {
		rules        Rules
		ignore, want string
	}{
		"git's rules":            {want: ".env.example compose.yml"},
		"the manifest's rules":   {rules: Rules{Ignore: []string{"*.log"}}, want: ".env.example compose.yml"},
		"project.toml's rules":   {rules: Rules{Include: []string{"*"}}, want: ".env.example compose.yml"},
		"a wildcard lets in all": {ignore: "!*", want: ".env.example compose.yml"},
		"one is asked for":       {ignore: "!.env", want: ".env .env.example compose.yml"},
	} {
		root := fill(t, t.TempDir(), files)
		if test.ignore != "" {
			fill(t, root, map[string]string{".epinioignore": test.ignore})
		}
		test.rules.EnvFiles = []string{filepath.Join(root, "given.txt")}
		test.rules.IsManifest = func(_ string, named bool) bool { return named }
		tree, err := Scan(t.Context(), root, test.rules, nil)
		must(t, err)
		if got := strings.Join(filesOf(tree), " "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
