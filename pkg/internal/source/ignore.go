package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/patterns"

	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// neverSent are left out at any depth.
var neverSent = []string{".git", ".gitignore", ".gitmodules", ".gitconfig", ".git-credentials", ".epinioignore"}

// readLines returns an ignore file's lines, and whether it exists. Names in it need not be UTF-8.
func readLines(path string) ([]string, bool, error) {
	raw, err := textfile.ReadBytes(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return strings.FieldsFunc(string(textfile.ToUTF8(raw)), func(r rune) bool { return r == '\n' || r == '\r' }), true, err
}

// inheritedGitPatterns returns the rules that reach a folder from further up in its repository.
// A folder that is itself ignored, such as a build's output, inherits none: it was chosen on purpose.
func inheritedGitPatterns(root string) (patterns.List, error) {
	top, inRepository := repositoryOf(root)
	if !inRepository {
		return nil, nil
	}
	way := filepath.ToSlash(strings.TrimPrefix(root[len(top):], string(filepath.Separator)))
	steps := strings.FieldsFunc(way, func(r rune) bool { return r == '/' })
	down := func(from, to int) string { return strings.TrimPrefix(strings.Join(steps[from:to], "/")+"/", "/") }

	// In a worktree .git is a file, and then there is nothing to read below it.
	excluded, _, _ := readLines(filepath.Join(top, ".git", "info", "exclude"))
	fromTop, inherited := patterns.Git(excluded, "", ""), patterns.Git(excluded, "", down(0, len(steps)))
	for i, step := range steps {
		lines, _, err := readLines(filepath.Join(top, down(0, i), ".gitignore"))
		if err != nil {
			return nil, err
		}
		fromTop = append(fromTop, patterns.Git(lines, down(0, i), "")...)
		inherited = append(inherited, patterns.Git(lines, "", down(i, len(steps)))...)
		if fromTop.Match(down(0, i)+step, true) {
			return nil, nil
		}
	}
	return inherited, nil
}

// repositoryOf returns the top folder of the git repository that a folder is in.
func repositoryOf(folder string) (top string, found bool) {
	for top = folder; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, true
		}
		if filepath.Dir(top) == top {
			return "", false
		}
	}
}
