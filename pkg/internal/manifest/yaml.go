package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// DecodeYAML fills a struct from a user's YAML. Wherever text is expected, a value such as 1.10 or no stays as it was
// typed. An unknown key gets a warning, and a value of the wrong kind an error, each with its line.
func DecodeYAML[T any](name, text string, into *T, report progress.Reporter) error {
	conformed, err := conformYAML[T](name, text, report)
	if err != nil || conformed == nil {
		return err
	}
	if err := conformed.Decode(into); err != nil {
		return syntaxError(name, text, err)
	}
	return nil
}

// conformYAML returns nil for an empty file.
func conformYAML[T any](name, text string, report progress.Reporter) (*yaml.Node, error) {
	document, err := parseYAML(name, text)
	if err != nil || document == nil {
		return nil, err
	}
	c := conformer{name: name, report: report}
	conformed := c.conform(document.Content[0], reflect.TypeFor[T](), "")
	return conformed, c.problems.Err()
}

// DecodeStrictYAML is DecodeYAML for files in which an unknown key is an error, since ignoring a limit would lift it.
// It goes by a struct's JSON keys, as Kubernetes does.
func DecodeStrictYAML[T any](name, text string, into *T) error {
	var problems fault.Problems
	conformed, err := conformYAML[T](name, text, func(event progress.Event) {
		problems.Addf("%s", strings.Replace(event.Text, " is ignored", "", 1))
	})
	problems.Add(err)
	if len(problems) > 0 || conformed == nil {
		return problems.Err()
	}
	var plain any
	if err := conformed.Decode(&plain); err != nil {
		return syntaxError(name, text, err)
	}
	encoded, err := json.Marshal(plain)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

// parseYAML returns the one document that is not empty, or nil.
func parseYAML(name, text string) (*yaml.Node, error) {
	var found *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, nil //nolint:nilnil // an empty file says nothing, which is no fault
		case errors.Is(err, io.EOF):
			return found, checkDocument(name, text, found)
		case err != nil:
			return nil, syntaxError(name, text, err)
		case isNull(document.Content[0]):
		case found != nil:
			return nil, fault.Invalid.Errorf("%s, line %d: a second YAML document begins", name, document.Line).
				Advise("Keep one document in a file.")
		default:
			found = &document
		}
	}
}

func checkDocument(name, text string, document *yaml.Node) error {
	if err := yamltext.Check(text); err != nil {
		return fault.Invalid.Errorf("%s, %w", name, err).Advise("Correct that, or check that it is the file you meant.")
	}
	// Decoding once as it is finds aliases that loop.
	if err := document.Decode(new(any)); err != nil {
		return syntaxError(name, text, err)
	}
	return checkMarks(name, document)
}

// checkMarks refuses a value such as !x9Kq or &x9Kq, which YAML takes for a tag or an anchor on nothing.
func checkMarks(name string, document *yaml.Node) error {
	used := map[*yaml.Node]bool{}
	for node := range descendants(document) {
		used[node.Alias] = true
	}
	for node := range descendants(document) {
		ownTag := node.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, node.ShortTag())
		strayAnchor := node.Anchor != "" && node.Value == "" && node.Style == 0 && !used[node]
		if node.Kind == yaml.ScalarNode && (ownTag || strayAnchor) {
			return fault.Invalid.Errorf("%s, line %d: a value starts with '!' or '&', which YAML does not read as text",
				name, node.Line).
				Advise("Put it in quotes.")
		}
	}
	return nil
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!merge"}

// descendants yields a node and all below it. It does not follow aliases.
func descendants(node *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		for left := []*yaml.Node{node}; len(left) > 0 && yield(left[0]); {
			left = append(left[1:], left[0].Content...)
		}
	}
}

var (
	unknownAnchor     = regexp.MustCompile(`^unknown anchor '(.*)'`)
	unquotedReference = regexp.MustCompile(`^[^#"']*: +[{\[][^#"']*\$\{apps\.`)
	scannerWords      = regexp.MustCompile(`^(found|did not find|could not find|mapping values|block sequence)`)
)

func syntaxError(name, text string, err error) error {
	for i, line := range strings.Split(text, "\n") {
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
		if strings.ContainsAny(indent, "\t\u00a0") && indent != line {
			return fault.Invalid.Errorf("%s, line %d: the line is indented with a tab or a no-break space", name, i+1).
				Advise("YAML allows only plain spaces there.")
		}
		if unquotedReference.MatchString(line) {
			return fault.Invalid.Errorf("%s, line %d: between { and }, YAML needs quotes around a value with ${...}", name, i+1).
				Advise(`Write it as "${apps.NAME.url}".`)
		}
		if strings.Contains(line, ":\u00a0") {
			return fault.Invalid.Errorf("%s, line %d: a no-break space follows the colon", name, i+1).
				Advise("YAML allows only plain spaces there.")
		}
	}
	message := strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "", "\n  ", "; ").Replace(err.Error())
	if match := unknownAnchor.FindStringSubmatch(message); match != nil { // its name may be the rest of a password
		before, _, _ := strings.Cut(text, "*"+match[1])
		message = fmt.Sprintf("line %d: a value starts with '*', and no anchor has that name", 1+strings.Count(before, "\n"))
	} else if scannerWords.MatchString(message) {
		message = "line 1: " + message // the one line that the parser does not name
	}
	return fault.Invalid.Errorf("%s, %s", name, message).
		Advise("Fix the YAML there. A value with ': ', '#' or a leading '*', '&' or '{' needs quotes.")
}

func encodeYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// isWrittenNull is true of null and ~, and not of a key with nothing after it.
func isWrittenNull(node *yaml.Node) bool { return node != nil && isNull(node) && node.Value != "" }
