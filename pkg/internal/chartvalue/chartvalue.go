// Package chartvalue checks the values that a user gives a chart against those that Ops have declared.
package chartvalue

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/mask"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
)

// A Type is what kind of value a setting takes.
type Type string

// The types.
const (
	String   Type = "string"
	Bool     Type = "bool"
	Integer  Type = "integer"
	Number   Type = "number"
	Quantity Type = "quantity"
	Map      Type = "map" // any key below the setting's name

	// guessed is the type of a key below a Map. As with helm --set, it follows from the text.
	guessed Type = "(guessed)"
)

// A Setting is one value that users may set. Its bounds and default are text, as upstream's are.
type Setting struct {
	Type        Type     `json:"type" yaml:"type"`
	Minimum     string   `json:"minimum,omitempty" yaml:"minimum,omitempty"`
	Maximum     string   `json:"maximum,omitempty" yaml:"maximum,omitempty"`
	Enum        []string `json:"enum,omitempty" yaml:"enum,omitempty"`
	Pattern     string   `json:"pattern,omitempty" yaml:"pattern,omitempty"`
	Default     string   `json:"default,omitempty" yaml:"default,omitempty"`
	Description string   `json:"description,omitempty" yaml:"description,omitempty"`
	Immutable   bool     `json:"immutable,omitempty" yaml:"immutable,omitempty"`
}

// Declared are a chart's settings by name.
type Declared map[string]Setting

// Typed values hold a string, a bool, an int64 or a float64 under each flat key.
type Typed map[string]any

var index = regexp.MustCompile(`\[\d+\]`)

// Find returns the setting that a key falls under.
func Find(d Declared, key string) (Setting, bool) {
	key = index.ReplaceAllString(key, "")
	if setting, ok := d[key]; ok {
		return setting, true
	}
	for name, setting := range d {
		if setting.Type == Map && strings.HasPrefix(key, name+".") {
			return Setting{Type: guessed, Immutable: setting.Immutable}, true
		}
	}
	return Setting{}, false
}

// WithDefaults returns the given values, and the default of every setting that they leave out.
func WithDefaults(d Declared, given map[string]string) map[string]string {
	all := map[string]string{}
	for key, setting := range d {
		if setting.Default != "" {
			all[key] = setting.Default
		}
	}
	maps.Copy(all, given)
	return all
}

// Parse converts the values to their declared types, and reports all that are wrong.
func Parse(d Declared, given map[string]string) (Typed, error) {
	typed := Typed{}
	var problems fault.Problems
	for _, key := range slices.Sorted(maps.Keys(given)) {
		setting, ok := Find(d, key)
		if !ok {
			problems.Addf("%q is not a setting of this chart; %s", key, d.alternatives(key))
			continue
		}
		value, err := setting.parse(given[key])
		if err != nil {
			problems.Addf("setting %s: %s %v", key, mask.Quote(key, given[key]), err)
		}
		typed[key] = value
	}
	return typed, problems.Err()
}

func (d Declared) alternatives(key string) string {
	if len(d) == 0 {
		return "it declares none"
	}
	return names.Suggest(key, slices.Sorted(maps.Keys(d)))
}

// Check reports declarations that no value could satisfy, or whose own default fails.
func (d Declared) Check() error {
	var problems fault.Problems
	for _, key := range slices.Sorted(maps.Keys(d)) {
		setting := d[key]
		if !slices.Contains([]Type{String, Bool, Integer, Number, Quantity, Map}, setting.Type) {
			problems.Addf("setting %s: the type %q is not one of string, bool, integer, number, quantity and map",
				key, setting.Type)
			continue
		}
		if _, err := regexp.Compile(setting.Pattern); err != nil {
			problems.Addf("setting %s: %v", key, err)
		}
		for _, value := range []string{setting.Minimum, setting.Maximum, setting.Default} {
			bounded := Setting{Type: setting.Type, Minimum: setting.Minimum, Maximum: setting.Maximum}
			if _, err := bounded.parse(value); value != "" && err != nil {
				problems.Addf("setting %s: %q %v", key, value, err)
			}
		}
	}
	return problems.Err()
}

// RelaxedFor returns the settings without the rules that would refuse values which can no longer change.
func RelaxedFor(d Declared, fixed map[string]string) Declared {
	spared := maps.Clone(d)
	for key, value := range fixed {
		if s := d[key]; s.Immutable {
			if _, err := s.parse(value); err != nil {
				spared[key] = Setting{Type: s.Type, Description: s.Description, Immutable: true}
			}
		}
	}
	return spared
}

// Rule describes the values that a setting takes, for tables.
func (s Setting) Rule() string {
	var parts []string
	for _, part := range [][2]string{
		{"one of ", strings.Join(s.Enum, ", ")}, {"from ", s.Minimum}, {"up to ", s.Maximum}, {"matching ", s.Pattern},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	rule := strings.TrimSpace(string(s.Type) + " " + strings.Join(parts, " "))
	if s.Immutable {
		rule += ", fixed at creation"
	}
	return rule
}

func (s Setting) parse(text string) (any, error) {
	if len(s.Enum) > 0 && !slices.Contains(s.Enum, text) {
		return nil, fmt.Errorf("is not one of %s", strings.Join(s.Enum, ", "))
	}
	if s.Pattern != "" {
		if matches, err := regexp.MatchString("^(?:"+s.Pattern+")$", text); err != nil || !matches {
			return nil, fmt.Errorf("does not match %s", s.Pattern)
		}
	}
	switch s.Type {
	case String:
		return text, nil
	case Bool:
		value, err := strconv.ParseBool(text)
		return value, because(err, "is neither true nor false")
	case Integer:
		value, err := strconv.ParseInt(text, 10, 64)
		return value, s.inBounds(text, because(err, "is not a whole number"))
	case Number:
		value, err := strconv.ParseFloat(text, 64)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			err = strconv.ErrRange
		}
		return value, s.inBounds(text, because(err, "is not a number"))
	case Quantity:
		_, err := quantity.Parse(text)
		return text, s.inBounds(text, because(err, "is not a quantity such as 512Mi or 2Gi"))
	case guessed:
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
			return number, nil
		}
		if text == "true" || text == "false" {
			return text == "true", nil
		}
		return text, nil
	case Map:
		return nil, errors.New("cannot be set as a whole; set a key below it")
	default:
		return nil, fmt.Errorf("cannot be checked, because the setting has the unknown type %q", s.Type)
	}
}

func because(err error, reason string) error {
	if err != nil {
		return errors.New(reason)
	}
	return nil
}

// inBounds compares as quantities, which are exact for all three numeric types.
func (s Setting) inBounds(text string, malformed error) error {
	if malformed != nil {
		return malformed
	}
	value, err := quantity.Parse(text)
	if err != nil {
		return errors.New("is not a decimal number")
	}
	if minimum, err := quantity.Parse(s.Minimum); err == nil && value.Cmp(minimum) < 0 {
		return fmt.Errorf("is below the minimum of %s", s.Minimum)
	}
	if maximum, err := quantity.Parse(s.Maximum); err == nil && value.Cmp(maximum) > 0 {
		return fmt.Errorf("is above the maximum of %s", s.Maximum)
	}
	return nil
}
