package chartvalue

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// A Tree is the nested values of someone else's chart, whose shape we cannot know.
type Tree map[string]any

// ParseTree reads values as Helm would, except that it refuses a key that is there twice.
func ParseTree(text string) (Tree, error) {
	text, err := textfile.Decode("the values", []byte(text))
	if err != nil {
		return nil, err
	}
	if err := yamltext.Check(text); err != nil {
		return nil, fault.Invalid.Errorf("the values, %w", err)
	}
	tree := map[string]any{}
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fault.Invalid.Errorf("the values are not a YAML mapping: %w", err)
	}
	if tree == nil {
		return Tree{}, nil
	}
	return tree, nil
}

var (
	step    = regexp.MustCompile(`(?:\\.|[^.\[])+|\[\d{1,3}\]`)
	wellPut = regexp.MustCompile(`^(?:\\.|[^.\[])+(?:\[\d{1,3}\]|\.(?:\\.|[^.\[])+)*$`)
)

// position reads a step such as [2].
func position(step string) (int, bool) {
	i, err := strconv.Atoi(strings.Trim(step, "[]"))
	return i, err == nil && step[0] == '['
}

// Fixes reports whether the tree has a value at a key, or above it in a way that leaves no room for the key.
func (t Tree) Fixes(key string) bool {
	var node any = map[string]any(t)
	for _, step := range step.FindAllString(key, -1) {
		mapping, isMapping := node.(map[string]any)
		if _, indexed := position(step); indexed || !isMapping {
			return true // Helm never merges lists
		}
		var found bool
		node, found = mapping[strings.ReplaceAll(step, `\.`, ".")]
		if !found {
			return false
		}
	}
	return true
}

// Set puts values at their keys, which are paths such as a.b[0].c.
func (t Tree) Set(values Typed) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !wellPut.MatchString(key) {
			return fault.Invalid.Errorf("%q is not a path such as a.b[0].c", key)
		}
		if _, err := put(map[string]any(t), step.FindAllString(key, -1), values[key]); err != nil {
			return fault.Invalid.Errorf("setting %s: %w", key, err)
		}
	}
	return nil
}

func put(node any, path []string, value any) (_ any, err error) {
	if len(path) == 0 {
		return value, nil
	}
	if i, indexed := position(path[0]); indexed {
		list, ok := node.([]any)
		if !ok && node != nil {
			return nil, fmt.Errorf("what comes before %s is not a list", path[0])
		}
		list = append(list, make([]any, max(0, i+1-len(list)))...)
		list[i], err = put(list[i], path[1:], value)
		return list, err
	}
	mapping, ok := node.(map[string]any)
	if node == nil {
		mapping = map[string]any{}
	} else if !ok {
		return nil, fmt.Errorf("what comes before %s already has a value", path[0])
	}
	key := strings.ReplaceAll(path[0], `\.`, ".")
	mapping[key], err = put(mapping[key], path[1:], value)
	return mapping, err
}
