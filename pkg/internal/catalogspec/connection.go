package catalogspec

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// A Connection says where an instance's connection details will be.
type Connection struct {
	// Secret and Service are templates of .Release.Name.
	// The Service gives host and port, and defaults to the chart's first.
	Secret  string `json:"secret"`
	Service string `json:"service,omitempty"`
	// Keys gives a detail the value of one of the Secret's keys. The app then refers to the Secret, and gets no copy.
	Keys map[string]string `json:"keys,omitempty"`
	// Values gives a detail the result of a template of the other details.
	Values map[string]string `json:"values,omitempty"`
}

var functions = template.FuncMap{
	// Unlike urlquery, this suits a URL's user and password, where a plus is no space.
	"escape": func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") },
}

// field names the part of an entry that has a template.
func field(template string) string {
	if template == imageTemplate {
		return "operations"
	}
	return "connection"
}

func parse(what, text string) (*template.Template, error) {
	parsed, err := template.New(what).Funcs(functions).Option("missingkey=error").Parse(text)
	if err != nil {
		return nil, fault.Invalid.Errorf("the entry's %s: %w", field(what), err)
	}
	return parsed, nil
}

func expand(what, text string, data any) (string, error) {
	parsed, err := parse(what, text)
	if err != nil {
		return "", err
	}
	var result strings.Builder
	if err := parsed.Execute(&result, data); err != nil {
		return "", fault.Invalid.Errorf("the entry's %s: %w", field(what), err).
			Advise("Show this to whoever publishes the catalog.")
	}
	return result.String(), nil
}

func (c Connection) check() error {
	var problems fault.Problems
	secret, _, err := ConnectionNames(c, "release", "namespace")
	problems.Add(err)
	if err == nil && secret == "" {
		problems.Addf("the entry's connection names no secret")
	}
	for _, key := range appspec.Set(slices.Collect(maps.Keys(c.Values)), slices.Collect(maps.Keys(c.Keys))) {
		_, err := parse(key, c.Values[key])
		problems.Add(err)
		if len(validation.IsConfigMapKey(key)) > 0 {
			problems.Addf("the entry's connection: %q cannot be a file's name", key)
		}
	}
	return problems.Err()
}

// ConnectionNames returns those of the Secret and of the Service for one instance.
func ConnectionNames(c Connection, release, namespace string) (secret, service string, err error) {
	type named struct{ Name, Namespace string }
	data := struct{ Release named }{named{release, namespace}}
	secret, err = expand("secret", c.Secret, data)
	if err != nil {
		return "", "", err
	}
	service, err = expand("service", c.Service, data)
	return secret, service, err
}

// CompleteDetails adds Keys and Values to the details that the Secret and the Service give by themselves.
func CompleteDetails(c Connection, given map[string]appspec.Detail) (map[string]appspec.Detail, error) {
	details := maps.Clone(given)
	for name, key := range c.Keys {
		found, ok := given[key]
		if !ok {
			return nil, fault.Invalid.
				Errorf("the entry's connection takes %s from the key %q, which the Secret does not have", name, key).
				Advise("Show this to whoever publishes the catalog.")
		}
		details[name] = found
	}
	values := map[string]string{}
	for name, detail := range details {
		values[name] = detail.Value
	}
	// The uri is made of the others, so it comes last.
	for _, name := range append(appspec.Without(slices.Sorted(maps.Keys(c.Values)), "uri"), "uri") {
		text, wanted := c.Values[name]
		if !wanted {
			continue
		}
		value, err := expand(name, text, values)
		if err != nil {
			return nil, err
		}
		values[name], details[name] = value, appspec.Detail{Value: value}
	}
	return details, nil
}
