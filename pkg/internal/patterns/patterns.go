// Package patterns matches paths against the lines of ignore files.
package patterns

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A pattern is one line of an ignore file, as a glob on paths from where that file is.
type pattern struct {
	glob             string
	base             string // the file's folder within the source, ending in a slash
	above            string // or the way from the file's folder down to the source
	nameOnly         bool
	negated, folders bool
}

// A List is in order of rising strength.
type List []pattern

// gitGlob writes git's syntax in doublestar's, which has {a,b} and lacks the POSIX classes.
var gitGlob = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9")

// Git reads lines as git does. Base and above say where their file is: see pattern.
func Git(lines []string, base, above string) List {
	var all List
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

// Epinio reads lines as upstream does: they are trimmed, and only a leading slash anchors one.
func Epinio(lines []string) List {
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
	return Git(rewritten, "", "")
}

// Verdict returns what the last pattern that fits a path says, and whether there is one.
func (all List) Verdict(name string, folder bool) (matched, decided bool) {
	last := name[strings.LastIndexByte(name, '/')+1:]
	for _, p := range slices.Backward(all) {
		subject := last
		if !p.nameOnly {
			subject = p.above + strings.TrimPrefix(name, p.base)
		}
		if (folder || !p.folders) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated, true
		}
	}
	return false, false
}

// Match is the first half of Verdict.
func (all List) Match(name string, folder bool) bool {
	matched, _ := all.Verdict(name, folder)
	return matched
}

// VerdictWithin is Verdict for a path with no walk down to it: a pattern that fits one of its folders fits it too.
func (all List) VerdictWithin(name string, folder bool) (matched, decided bool) {
	for i := range slices.Backward(all) {
		for at := name; at != "."; at = path.Dir(at) {
			if matched, decided := all[i:i+1].Verdict(at, folder || at != name); decided {
				return matched, true
			}
		}
	}
	return false, false
}
