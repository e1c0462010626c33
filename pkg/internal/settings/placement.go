package settings

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// A Placement chooses nodes.
type Placement struct {
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
	Affinity     *corev1.Affinity    `json:"affinity,omitempty"`
}

// On narrows a placement to one architecture. The empty one means any.
func (p Placement) On(architecture string) Placement {
	if architecture != "" {
		selector := map[string]string{corev1.LabelArchStable: architecture}
		maps.Copy(selector, p.NodeSelector)
		p.NodeSelector = selector
	}
	return p
}

// quoteLabels keeps a placement's values such as no and 1.10 as they were typed, which its decoder would not.
func quoteLabels(text string) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || document.IsZero() {
		return text, err
	}
	var quote func(*yaml.Node)
	quote = func(node *yaml.Node) {
		if tag := node.ShortTag(); node.Kind == yaml.ScalarNode && tag != "!!null" && tag != "!!merge" {
			node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
		}
		for i, child := range node.Content {
			numeric := i%2 == 1 && slices.Contains([]string{"weight", "tolerationSeconds"}, node.Content[i-1].Value)
			if !numeric {
				quote(child)
			}
		}
	}
	quote(&document)
	quoted, err := yaml.Marshal(&document)
	return string(quoted), err
}
