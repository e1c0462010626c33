// Package yamltext guards the YAML libraries: against input that they would choke on, and output that they would alter.
package yamltext

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"
)

const (
	// The decoder compares each of a mapping's keys with every other.
	mostKeys = 10_000
	// mostBytes is the limit on a document with its aliases written out.
	mostBytes = 8 << 20
)

// Check refuses a text whose decoding would take too much time or memory. It leaves syntax errors to the decoder.
func Check(text string) error {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil //nolint:nilerr // the end of the text, or an error that the caller's decoder reports
		}
		if _, err := (sizes{}).measure(&document); err != nil {
			return err
		}
	}
}

// sizes has the size of each anchored node, so that none is measured twice.
type sizes map[*yaml.Node]int

func (known sizes) measure(node *yaml.Node) (int, error) {
	if node.Kind == yaml.AliasNode {
		return known[node.Alias], nil // an anchor comes before its aliases, unless they loop, which the decoder refuses
	}
	if err := checkKeys(node); err != nil {
		return 0, err
	}
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		childSize, err := known.measure(child)
		if err != nil {
			return 0, err
		}
		size += childSize
		if size > mostBytes {
			return 0, fmt.Errorf("line %d: with its aliases written out, it is over the limit of 8 MiB", child.Line)
		}
	}
	if node.Anchor != "" {
		known[node] = size
	}
	return size, nil
}

// checkKeys reports the first key that is repeated. The decoder would report every pair of them.
func checkKeys(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	if len(node.Content)/2 > mostKeys {
		return fmt.Errorf("line %d: there are more keys than the limit of %d", node.Line, mostKeys)
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: the key %.80q is already defined at line %d", key.Line, key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	return nil
}

// unescaped are the characters that JSON leaves as they are, and that YAML refuses or takes for a line break.
var unescaped = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// Marshal writes a value by its JSON tags.
func Marshal(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return FromJSON(encoded)
}

// FromJSON converts a document, and keeps every character of its strings.
func FromJSON(encoded []byte) ([]byte, error) {
	return sigsyaml.JSONToYAML(unescaped.ReplaceAllFunc(encoded, func(character []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(character))[0])
	}))
}
