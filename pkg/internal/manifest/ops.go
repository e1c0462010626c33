package manifest

import (
	"cmp"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// LoadSettings reads a file of the platform's settings. What is not text stays YAML, as the ConfigMap holds it.
func LoadSettings(path string) (map[string]string, error) {
	values := map[string]string{}
	_, mapping, err := loadMapping(path)
	if err != nil || mapping == nil {
		return values, err
	}
	for _, pair := range pairs(mapping) {
		switch key, value := pair[0].Value, cmp.Or(pair[1].Alias, pair[1]); {
		case isNull(value):
			values[key] = ""
		case value.Kind == yaml.ScalarNode:
			values[key] = value.Value
		default:
			values[key], err = encodeYAML(expanded(value))
			if err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// expanded returns a node that can stand alone, with every alias written out.
func expanded(node *yaml.Node) *yaml.Node {
	alone := *cmp.Or(node.Alias, node)
	content := alone.Content
	if alone.Kind == yaml.MappingNode {
		content = nil
		for _, pair := range pairs(&alone) {
			content = append(content, pair[:]...)
		}
	}
	alone.Anchor, alone.Content = "", nil
	for _, child := range content {
		alone.Content = append(alone.Content, expanded(child))
	}
	return &alone
}

// LoadValues returns the text of a file of Helm values. They have no declared types, so they mean what they mean to
// Helm, and each that may have been meant as text gets a warning.
func LoadValues(path string, report progress.Reporter) (string, error) {
	text, mapping, err := loadMapping(path)
	if err != nil || mapping == nil {
		return text, err
	}
	for node := range descendants(mapping) {
		if reading := surprise(node); reading != "" {
			report.Warnf("%s, line %d: Helm reads that as %s; if it is text, put it in quotes", path, node.Line, reading)
		}
	}
	return text, nil
}

var (
	oldBoolean = regexp.MustCompile(`^(?:y|Y|yes|Yes|YES|on|On|ON|(n|N|no|No|NO|off|Off|OFF))$`)
	// Written back, these lose a digit or gain a new base.
	oddNumber = regexp.MustCompile(`^[-+]?(?:0\d+|\d+\.\d*0|\d+[eE]\d+)$`)
)

// surprise says what Helm makes of a scalar that it would not write back as it was typed.
func surprise(node *yaml.Node) string {
	switch {
	case node.Kind != yaml.ScalarNode || node.Style != 0:
		return ""
	case oldBoolean.MatchString(node.Value):
		return strconv.FormatBool(oldBoolean.FindStringSubmatch(node.Value)[1] == "")
	case oddNumber.MatchString(node.Value):
		return "a number, which makes 1.1 of 1.10 and 8 of 010"
	default:
		return ""
	}
}

// loadMapping returns a file's text and its top level, which is nil if the file is empty.
func loadMapping(path string) (string, *yaml.Node, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return "", nil, err
	}
	document, err := parseYAML(path, text)
	if err != nil || document == nil {
		return text, nil, err
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return "", nil, fault.Invalid.Errorf("%s, line %d: the file must be keys with values (KEY: VALUE)", path, top.Line)
	}
	return text, top, nil
}
