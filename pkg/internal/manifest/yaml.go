package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/app"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// DecodeYAML fills a struct from a user's YAML. Wherever text is expected, a value such as 1.10 or no stays as it was
// typed. An unknown key gets a warning, and a value of the wrong kind an error, each with its line.
func DecodeYAML[T any](name, text string, into *T, report progress.Reporter) error {
	document, err := parseYAML(name, text)
	if err != nil || document == nil {
		return err
	}
	// Decoding once as it is finds duplicate keys, and aliases that loop or expand without bound.
	if err := document.Decode(new(any)); err != nil {
		return syntaxError(name, text, err)
	}
	c := conformer{name: name, report: report}
	conformed := c.conform(document.Content[0], reflect.TypeFor[T](), "")
	if err := c.problems.Err(); err != nil {
		return err
	}
	if err := conformed.Decode(into); err != nil {
		return syntaxError(name, text, err)
	}
	return nil
}

// DecodeStrictYAML is DecodeYAML for files in which an unknown key is an error, since ignoring a limit would lift it.
func DecodeStrictYAML[T any](name, text string, into *T) error {
	var problems fault.Problems
	problems.Add(DecodeYAML(name, text, into, func(event progress.Event) { problems.Addf("%s", strings.Replace(event.Text, " is ignored", "", 1)) }))
	return problems.Err()
}

// LoadSettings reads a file of the platform's settings. What is not text stays YAML, as the ConfigMap holds it.
func LoadSettings(path string) (map[string]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	document, err := parseYAML(path, text)
	if err != nil || document == nil {
		return values, err
	}
	if err := document.Decode(new(map[string]any)); err != nil {
		return nil, syntaxError(path, text, err)
	}
	for _, pair := range pairs(document.Content[0]) {
		value := cmp.Or(pair[1].Alias, pair[1])
		if values[pair[0].Value] = value.Value; value.Kind != yaml.ScalarNode {
			if values[pair[0].Value], err = encodeYAML(value); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// parseYAML returns the one document that is not empty, or nil.
func parseYAML(name, text string) (*yaml.Node, error) {
	var found *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, syntaxError(name, text, err)
		case isNull(document.Content[0]):
		case found != nil:
			return nil, fault.Invalid.Errorf("%s, line %d: a second YAML document begins", name, document.Line).Advise("Keep one document in a file.")
		default:
			found = &document
		}
	}
}

func syntaxError(name, text string, err error) error {
	for i, line := range strings.Split(text, "\n") {
		if indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]; strings.ContainsAny(indent, "\t\u00a0") && indent != line {
			return fault.Invalid.Errorf("%s, line %d: the line is indented with a tab or a no-break space", name, i+1).Advise("YAML allows only plain spaces there.")
		}
	}
	message := strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "", "\n  ", "; ").Replace(err.Error())
	return fault.Invalid.Errorf("%s, %s", name, message).Advise("Mend the YAML there. A value with ': ', '#' or a leading '*', '&' or '{' needs quotes.")
}

func encodeYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// A conformer rebuilds a document in the shape of a Go type, noting what does not fit.
type conformer struct {
	name     string
	report   progress.Reporter
	problems fault.Problems
}

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

func (c *conformer) conform(node *yaml.Node, t reflect.Type, path string) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.String && node.Kind == yaml.ScalarNode {
		if isNull(node) {
			return scalar("!!str", "")
		}
		return scalar("!!str", node.Value)
	}
	if isNull(node) {
		return node
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		if node.Kind == yaml.MappingNode {
			return c.mapping(node, t, path)
		}
		return c.mismatch(node, path, "keys with values (KEY: VALUE)")
	case reflect.Slice:
		return c.sequence(node, t, path)
	case reflect.Int32:
		if number, err := strconv.ParseInt(node.Value, 10, 32); err == nil {
			return scalar("!!int", strconv.FormatInt(number, 10))
		}
		return c.mismatch(node, path, "a whole number")
	case reflect.Bool:
		if value, ok := map[string]string{"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}[strings.ToLower(node.Value)]; ok {
			return scalar("!!bool", value)
		}
		return c.mismatch(node, path, "true or false")
	default:
		return c.mismatch(node, path, "one value; put it in quotes if it starts with { or [")
	}
}

// mismatch does not repeat the value, which may be a secret.
func (c *conformer) mismatch(node *yaml.Node, path, wanted string) *yaml.Node {
	if path == "" {
		path = "the file"
	}
	c.problems.Addf("%s, line %d: %s must be %s", c.name, node.Line, path, wanted)
	return node
}

func (c *conformer) sequence(node *yaml.Node, t reflect.Type, path string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	switch {
	case node.Kind == yaml.ScalarNode && t == reflect.TypeFor[app.Command]():
		for _, word := range app.ParseCommand(node.Value) {
			list.Content = append(list.Content, scalar("!!str", word))
		}
	case node.Kind == yaml.ScalarNode:
		list.Content = []*yaml.Node{c.conform(node, t.Elem(), path)}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			list.Content = append(list.Content, c.conform(item, t.Elem(), "each item of "+path))
		}
	default:
		return c.mismatch(node, path, "a list")
	}
	return list
}

func (c *conformer) mapping(node *yaml.Node, t reflect.Type, path string) *yaml.Node {
	result := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs(node) {
		key, value := pair[0], pair[1]
		below := strings.TrimPrefix(path+"."+key.Value, ".")
		if t.Kind() == reflect.Map {
			result.Content = append(result.Content, scalar("!!str", key.Value), c.conform(value, t.Elem(), below))
		} else if field, ok := fields(t)[key.Value]; ok {
			result.Content = append(result.Content, key, c.conform(value, field, below))
		} else if value.Anchor == "" && !strings.HasPrefix(key.Value, "x-") { // those hold anchors for use elsewhere
			c.report.Warnf("%s, line %d: unknown key %q is ignored; %s", c.name, key.Line, below, suggestion(key.Value, t))
		}
	}
	return result
}

// pairs lists a mapping's keys and values, followed by those merged in with << that it does not have itself.
func pairs(node *yaml.Node) [][2]*yaml.Node {
	var all [][2]*yaml.Node
	switch node.Kind {
	case yaml.AliasNode:
		return pairs(node.Alias)
	case yaml.SequenceNode:
		for _, item := range node.Content {
			all = append(all, pairs(item)...)
		}
	default:
		var merged [][2]*yaml.Node
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				merged = append(merged, pairs(pair[1])...)
			} else {
				all = append(all, [2]*yaml.Node(pair))
			}
		}
		all = append(all, merged...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(pair [2]*yaml.Node) bool {
		repeated := seen[pair[0].Value]
		seen[pair[0].Value] = true
		return repeated
	})
}

// fields returns the types of a struct's keys.
func fields(t reflect.Type) map[string]reflect.Type {
	all := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key {
		case "":
			maps.Copy(all, fields(field.Type))
		case "-":
		default:
			all[key] = field.Type
		}
	}
	return all
}

// suggestion knows that the commonest slip is the right key at the wrong depth.
func suggestion(key string, t reflect.Type) string {
	known := fields(t)
	sorted := slices.Sorted(maps.Keys(known))
	for _, parent := range sorted {
		if child := known[parent]; child.Kind() == reflect.Struct && fields(child)[key] != nil {
			return fmt.Sprintf("it belongs under %q", parent)
		}
	}
	return fmt.Sprintf("did you mean %q?", names.Nearest(key, sorted))
}
