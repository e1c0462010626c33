package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A conformer rebuilds a document in the shape of a Go type, noting what does not fit.
type conformer struct {
	name     string
	report   progress.Reporter
	problems fault.Problems
}

// booleans are the spellings that people use.
var booleans = map[string]string{
	"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false",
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
		if value, ok := booleans[strings.ToLower(node.Value)]; ok {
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
	case node.Kind == yaml.ScalarNode && t == reflect.TypeFor[appspec.Command]():
		for _, word := range appspec.ParseCommand(node.Value) {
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
		field, known := fields(t)[key.Value]
		switch {
		case t.Kind() == reflect.Map && isStrict(t.Elem()) && value.Anchor != "" && strings.HasPrefix(key.Value, "x-"):
		case t.Kind() == reflect.Map:
			result.Content = append(result.Content, scalar("!!str", key.Value), c.value(value, t.Elem(), below))
		case known:
			result.Content = append(result.Content, key, c.value(value, field, below))
		case holdsAnchors(key, value):
		case isStrict(t):
			c.problems.Addf("%s, line %d: unknown key %q; %s", c.name, key.Line, below, suggestion(key.Value, t))
		default:
			c.report.Warnf("%s, line %d: unknown key %q is ignored; %s", c.name, key.Line, below, suggestion(key.Value, t))
		}
	}
	return result
}

// value is conform for the value of a key. The word null is left as it is, since to an overlay it means something.
func (c *conformer) value(node *yaml.Node, t reflect.Type, path string) *yaml.Node {
	if isWrittenNull(node) {
		return node
	}
	return c.conform(node, t, path)
}

// holdsAnchors reports whether an unknown key is only there to be used elsewhere.
func holdsAnchors(key, value *yaml.Node) bool {
	return value.Anchor != "" || strings.HasPrefix(key.Value, "x-")
}

// isStrict is true of the parts in which an unknown key is an error: a slip there could lead to the wrong cluster.
func isStrict(t reflect.Type) bool {
	return slices.Contains([]reflect.Type{
		reflect.TypeFor[App](), reflect.TypeFor[Environment](), reflect.TypeFor[Shared](), reflect.TypeFor[Seed](),
	}, t)
}

// valueAt follows keys down from a mapping. It returns nil if one is not there.
func valueAt(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if node == nil || node.Kind != yaml.MappingNode {
			return nil
		}
		all := pairs(node)
		node = nil
		if i := slices.IndexFunc(all, func(pair [2]*yaml.Node) bool { return pair[0].Value == key }); i >= 0 {
			node = all[i][1]
		}
	}
	return node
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
	if t.Kind() != reflect.Struct {
		return all
	}
	for field := range t.Fields() {
		if !field.IsExported() {
			continue
		}
		tag := cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json"))
		switch key, _, _ := strings.Cut(tag, ","); key {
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
	return names.Suggest(key, sorted)
}
