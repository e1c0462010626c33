package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// neverSent are left out at any depth.
var neverSent = []string{".git", ".gitignore", ".gitmodules", ".gitconfig", ".git-credentials", ".epinioignore"}

// A pattern is one line of an ignore file, as a glob on paths from where that file is.
type pattern struct {
	glob             string
	base             string // the file's folder within the source, ending in a slash
	above            string // or the way from the file's folder down to the source
	nameOnly         bool
	negated, folders bool
}

// patterns are in order of rising strength.
type patterns []pattern

// gitGlob writes git's syntax in doublestar's, which has {a,b} and lacks the POSIX classes.
var gitGlob = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9")

// gitPatterns reads lines as git does.
func gitPatterns(lines []string, base, above string) patterns {
	var all patterns
	for _, line := range lines {
		if trimmed := strings.TrimRight(line, " "); strings.HasSuffix(trimmed, `\`) && trimmed != line {
			line = trimmed + " "
		} else {
			line = trimmed
		}
		if line == "" || line[0] == '#' {
			continue
		}
		p := pattern{base: base, above: above}
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.folders = strings.CutSuffix(line, "/")
		p.nameOnly = !strings.Contains(line, "/")
		if strings.HasSuffix(line, "/**") { // what is inside, but not the folder itself
			line += "/*"
		}
		p.glob = gitGlob.Replace(strings.TrimPrefix(line, "/"))
		if doublestar.ValidatePattern(p.glob) {
			all = append(all, p)
		}
	}
	return all
}

// epinioPatterns reads lines as upstream does: they are trimmed, and only a leading slash anchors one.
func epinioPatterns(lines []string) patterns {
	var rewritten []string
	for _, line := range lines {
		line = strings.TrimSpace(line)
		rest, negated := strings.CutPrefix(line, "!")
		if strings.Index(strings.TrimSuffix(rest, "/"), "/") > 0 && line[0] != '#' {
			line = "**/" + rest
			if negated {
				line = "!" + line
			}
		}
		rewritten = append(rewritten, line)
	}
	return gitPatterns(rewritten, "", "")
}

// verdict returns what the last pattern that fits a path says, and whether there is one.
func (all patterns) verdict(path string, folder bool) (matched, decided bool) {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, p := range slices.Backward(all) {
		subject := name
		if !p.nameOnly {
			subject = p.above + strings.TrimPrefix(path, p.base)
		}
		if (folder || !p.folders) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated, true
		}
	}
	return false, false
}

func (all patterns) match(path string, folder bool) bool {
	matched, _ := all.verdict(path, folder)
	return matched
}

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
func inheritedGitPatterns(root string) (patterns, error) {
	top, inRepository := repositoryOf(root)
	if !inRepository {
		return nil, nil
	}
	way := filepath.ToSlash(strings.TrimPrefix(root[len(top):], string(filepath.Separator)))
	steps := strings.FieldsFunc(way, func(r rune) bool { return r == '/' })
	down := func(from, to int) string { return strings.TrimPrefix(strings.Join(steps[from:to], "/")+"/", "/") }

	// In a worktree .git is a file, and then there is nothing to read below it.
	excluded, _, _ := readLines(filepath.Join(top, ".git", "info", "exclude"))
	fromTop, inherited := gitPatterns(excluded, "", ""), gitPatterns(excluded, "", down(0, len(steps)))
	for i, step := range steps {
		lines, _, err := readLines(filepath.Join(top, down(0, i), ".gitignore"))
		if err != nil {
			return nil, err
		}
		fromTop = append(fromTop, gitPatterns(lines, down(0, i), "")...)
		inherited = append(inherited, gitPatterns(lines, "", down(i, len(steps)))...)
		if fromTop.match(down(0, i)+step, true) {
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
