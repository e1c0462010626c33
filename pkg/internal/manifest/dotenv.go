package manifest

import (
	"regexp"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// LoadEnvFile reads a dotenv file.
func LoadEnvFile(path string) (map[string]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parseEnvFile(path, text)
}

var (
	filler     = regexp.MustCompile(`^(?:\s+|#.*)*`)
	assignment = regexp.MustCompile(`^(?:export[ \t]+)?([^\s=#]+)[ \t]*=`)
	quoted     = regexp.MustCompile(`^[ \t]*(?:'([^']*)'|"((?:[^"\\]|\\(?s:.))*)")[ \t]*(?:#.*)?(?:\n|$)`)
	comment    = regexp.MustCompile(`[ \t]#.*`)
	unescape   = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\$`, "$", `\\`, `\`)
)

// parseEnvFile reads lines of NAME=VALUE. The dotenv libraries expand $NAME, which silently ruins passwords; this does
// not.
func parseEnvFile(name, text string) (map[string]string, error) {
	variables := map[string]string{}
	for rest := text; ; {
		rest = rest[len(filler.FindString(rest)):]
		if rest == "" {
			return variables, nil
		}
		line := func() int { return 1 + strings.Count(text[:len(text)-len(rest)], "\n") }
		start := assignment.FindStringSubmatch(rest)
		if start == nil {
			return nil, fault.Invalid.Errorf("%s, line %d: this is not NAME=VALUE", name, line()).
				Advise("Put quotes around a value that has several lines.")
		}
		rest = rest[len(start[0]):]
		if match := quoted.FindStringSubmatch(rest); match != nil {
			variables[start[1]], rest = match[1]+unescape.Replace(match[2]), rest[len(match[0]):]
			continue
		}
		value, after, _ := strings.Cut(rest, "\n")
		value = strings.Trim(comment.ReplaceAllString(value, ""), " \t")
		if strings.IndexAny(value, `"'`) == 0 {
			return nil, fault.Invalid.Errorf("%s, line %d: the value of %s does not end with the quote that it starts with",
				name, line(), start[1]).
				Advise(`Close the quote, and write \" for one inside double quotes.`)
		}
		variables[start[1]], rest = value, after
	}
}
