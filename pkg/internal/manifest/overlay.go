package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// A layer is the top of a manifest, or one of its environments.
type layer struct {
	// node may be nil.
	node *yaml.Node
	// removes is true of an environment, in which null takes a key away.
	removes bool
}

// mergedApp gives an app the keys of each layer, and over them those that the layer has for this app.
func mergedApp(layers []layer, key string) (App, error) {
	var merged *yaml.Node
	for _, l := range layers {
		merged = l.overlay(merged, withKeys(l.node, "origin", "staging", "configuration", "dev"), "")
		merged = l.overlay(merged, valueAt(l.node, "apps", key), "")
	}
	var app App
	return app, merged.Decode(&app)
}

// declaredServices gathers them wherever they stand, since a namespace has only one of each name.
func declaredServices(layers []layer) (map[string]Service, error) {
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, l := range layers {
		merged = l.overlay(merged, valueAt(l.node, "services"), "")
		if apps := valueAt(l.node, "apps"); apps != nil {
			for _, pair := range pairs(apps) {
				merged = l.overlay(merged, valueAt(pair[1], "services"), "")
			}
		}
	}
	var services map[string]Service
	return services, merged.Decode(&services)
}

func withKeys(mapping *yaml.Node, keys ...string) *yaml.Node {
	picked := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range keys {
		if value := valueAt(mapping, key); value != nil {
			picked.Content = append(picked.Content, scalar("!!str", key), value)
		}
	}
	return picked
}

// overlay merges two values of a key. Mappings merge key by key, and any other value replaces the one below it. A key
// with nothing after it says nothing. Neither node is modified.
func (l layer) overlay(below, above *yaml.Node, key string) *yaml.Node {
	switch {
	case above == nil || isNull(above) && below != nil:
		return below
	case above.Kind != yaml.MappingNode:
		return above
	case below == nil || below.Kind != yaml.MappingNode || key == "origin" && isOtherOrigin(below, above):
		below = &yaml.Node{Kind: yaml.MappingNode}
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{below, above}}) {
		name := pair[0].Value
		own := valueAt(above, name)
		// As [] clears a list, so {} clears such a setting as tasks.
		isCleared := key == "configuration" && own != nil && own.Kind == yaml.MappingNode && len(own.Content) == 0
		if !l.removes || !isCleared && !isWrittenNull(own) {
			merged.Content = append(merged.Content, pair[0], l.overlay(valueAt(below, name), own, name))
		}
	}
	return merged
}

// isOtherOrigin reports whether an origin has to be replaced whole, because the one above it is of another kind.
func isOtherOrigin(below, above *yaml.Node) bool {
	kindOf := func(origin *yaml.Node) int {
		return slices.IndexFunc([]string{"path", "container", "git"}, func(kind string) bool {
			return valueAt(origin, kind) != nil
		})
	}
	return kindOf(above) >= 0 && kindOf(above) != max(kindOf(below), 0) // one that says nothing is a path
}
