package fault

import (
	"regexp"
	"strings"
)

// A Scope is the flags that say where a command acts, each a name and a value, such as {"-n", "production"}.
// A command that we suggest needs them too, or it would act on another environment.
type Scope [][2]string

var (
	// suggestion matches a command after a colon, or on a line of its own. It lasts until the end of the line, or until
	// the words that it passes on.
	suggestion = regexp.MustCompile(`(?m)(: |^ +)(kubectl .*?)( -- .*)?$`)
	// local commands have nothing to do with a cluster, and clusterWide ones nothing with a namespace.
	local       = regexp.MustCompile(`^kubectl (config|krew) | --help$|\[flags\]`)
	clusterWide = regexp.MustCompile(
		`^kubectl (cluster-info|delete (crd|namespace)|epinio (namespace|target|platform \w*install))`)
	plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// Apply adds the flags to each command that a text suggests, unless the command has them already.
func (s Scope) Apply(text string) string {
	return suggestion.ReplaceAllStringFunc(text, func(match string) string {
		parts := suggestion.FindStringSubmatch(match)
		command := parts[2]
		for _, flag := range s {
			name, value := flag[0], flag[1]
			needless := local.MatchString(command) || name == "-n" && clusterWide.MatchString(command)
			if value != "" && !needless && !strings.Contains(command, " "+name+" ") {
				command += " " + name + " " + shellQuote(value)
			}
		}
		return parts[1] + command + parts[3]
	})
}

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Explain is the package's Explain, with the flags added to the commands that the error suggests.
func (s Scope) Explain(err error) *Error {
	explained := Explain(err)
	explained.Advice = s.Apply(explained.Advice)
	explained.err = reworded{s.Apply(explained.err.Error()), explained.err}
	return explained
}

type reworded struct {
	text string
	err  error
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.err }
