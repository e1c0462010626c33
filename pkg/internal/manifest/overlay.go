package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// In this file, the layers are the top of a manifest and one of its environments, which may be nil.

// mergedApp gives an app the keys of each layer, and over them those that the layer has for this app.
func mergedApp(layers []*yaml.Node, key string) (App, error) {
	var merged *yaml.Node
	for _, layer := range layers {
		merged = overlay(merged, withKeys(layer, "origin", "staging", "configuration"))
		merged = overlay(merged, valueAt(layer, "apps", key))
	}
	var app App
	return app, merged.Decode(&app)
}

// declaredServices gathers them wherever they stand, since a namespace has only one of each name.
func declaredServices(layers []*yaml.Node) (map[string]Service, error) {
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, layer := range layers {
		merged = overlay(merged, valueAt(layer, "services"))
		if apps := valueAt(layer, "apps"); apps != nil {
			for _, pair := range pairs(apps) {
				merged = overlay(merged, valueAt(pair[1], "services"))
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

// overlay merges mappings key by key. Any other value replaces the one below it, and a key with nothing after it says
// nothing. Neither node is modified.
func overlay(below, above *yaml.Node) *yaml.Node {
	switch {
	case below == nil:
		return above
	case above == nil || isNull(above):
		return below
	case below.Kind != yaml.MappingNode || above.Kind != yaml.MappingNode:
		return above
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs(below) {
		if key := pair[0].Value; !isOtherOrigin(key, pair[1], valueAt(above, key)) {
			merged.Content = append(merged.Content, pair[0], overlay(pair[1], valueAt(above, key)))
		}
	}
	for _, pair := range pairs(above) {
		if valueAt(merged, pair[0].Value) == nil {
			merged.Content = append(merged.Content, pair[0], pair[1])
		}
	}
	return merged
}

// isOtherOrigin reports whether an origin has to be replaced whole, because the one above it is of another kind.
func isOtherOrigin(key string, below, above *yaml.Node) bool {
	return key == "origin" && slices.ContainsFunc([]string{"path", "container", "git"}, func(kind string) bool {
		return valueAt(above, kind) != nil && valueAt(below, kind) == nil &&
			(kind != "path" || valueAt(below, "container") != nil || valueAt(below, "git") != nil)
	})
}
