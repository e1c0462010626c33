package helm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// A Rendering is what a chart makes of some values.
type Rendering struct {
	Objects, Hooks []*unstructured.Unstructured
	// Definitions are those in the chart's folder crds whose kinds the cluster lacks. Only an installation has any.
	Definitions []*unstructured.Unstructured
}

// Render runs a chart's templates and writes nothing. They may look things up in the cluster, unless that is nil.
func (change Change) Render(cluster *kube.Cluster, release, namespace string) (Rendering, error) {
	c := change.Chart
	capabilities, err := c.capabilities(cluster)
	if err != nil {
		return Rendering{}, err
	}
	loaded, err := c.load()
	if err != nil {
		return Rendering{}, err
	}
	plain, err := toMap(change.Values)
	if err != nil {
		return Rendering{}, err
	}
	if err := c.checkValues(plain); err != nil {
		return Rendering{}, err
	}
	config := &action.Configuration{Log: func(string, ...any) {}}
	install := action.NewInstall(config)
	if cluster != nil && c.archive != nil {
		config.RESTClientGetter, install.DryRunOption = cluster, "server"
	}
	install.IsUpgrade = change.IsUpgrade
	install.ReleaseName = release
	install.Namespace = namespace
	install.DryRun = true
	install.ClientOnly = true
	install.SkipSchemaValidation = true
	install.KubeVersion = &capabilities.KubeVersion
	install.APIVersions = capabilities.APIVersions
	install.PostRenderer = change.Adjust
	rendered, err := install.Run(loaded, plain)
	if err != nil {
		return Rendering{}, c.cannotRender(err)
	}
	var result Rendering
	result.Hooks, err = parseHooks(rendered)
	if err != nil {
		return Rendering{}, err
	}
	if cluster != nil && !change.IsUpgrade {
		result.Definitions, err = missingDefinitions(cluster, loaded)
		if err != nil {
			return Rendering{}, err
		}
	}
	result.Objects, err = kubeobj.Parse(rendered.Manifest)
	return result, err
}

func (c *Chart) cannotRender(err error) error {
	return fault.Invalid.Errorf("the chart %s cannot be rendered: %w", c.Name(), err).
		Advise("Check the chart values, or show this to whoever publishes the chart.")
}

// addedKeys are the values that a chart gets from us, whether it wants them or not.
var addedKeys = []string{"epinio", "record", "workload", "userConfig", "chartConfig"}

// checkValues takes the place of Helm's check against values.schema.json. A schema that allows no unknown key is not
// shown those of ours that it does not name.
func (c *Chart) checkValues(values map[string]any) error {
	if c.archive == nil {
		return nil
	}
	loaded, err := c.load()
	if err != nil {
		return err
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, values); err != nil {
		return c.cannotRender(err)
	}
	merged, err := chartutil.CoalesceValues(loaded, values)
	if err != nil {
		return c.cannotRender(err)
	}
	var schema struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	_ = json.Unmarshal(loaded.Schema, &schema) // Helm reports one that is damaged
	for _, key := range addedKeys {
		_, hasDefault := loaded.Values[key]
		if schema.Properties[key] == nil && !slices.Contains(schema.Required, key) && !hasDefault {
			delete(merged, key)
		}
	}
	if err := chartutil.ValidateAgainstSchema(loaded, merged); err != nil {
		return fault.Invalid.Errorf("the values do not meet the schema of the chart %s", c.Name()).
			Showing(strings.Split(strings.TrimSpace(err.Error()), "\n")...).
			Advise("Check the chart values, or show this to whoever publishes the chart.")
	}
	return nil
}

// missingDefinitions returns what Helm would install from the folder crds, and the cluster does not have yet.
// It goes by the kinds that are served, since most users may not read definitions.
func missingDefinitions(cluster *kube.Cluster, loaded *chart.Chart) ([]*unstructured.Unstructured, error) {
	var missing []*unstructured.Unstructured
	for _, file := range loaded.CRDObjects() {
		definitions, err := kubeobj.Parse(string(file.File.Data))
		if err != nil {
			return nil, fault.Invalid.Errorf("%s of the chart %s cannot be read: %w", file.Name, loaded.Name(), err)
		}
		for _, definition := range definitions {
			served, err := cluster.Serves(kubeobj.DefinedKind(definition))
			if err != nil {
				return nil, err
			} else if !served {
				missing = append(missing, definition)
			}
		}
	}
	return missing, nil
}

// An Adjuster changes what a chart has rendered, hooks too, before it is applied and stored.
type Adjuster func([]*unstructured.Unstructured) ([]*unstructured.Unstructured, error)

// Then returns an adjuster that runs both. Neither may be nil.
func (adjust Adjuster) Then(next Adjuster) Adjuster {
	return func(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		objects, err := adjust(objects)
		if err != nil {
			return nil, err
		}
		return next(objects)
	}
}

// Run implements Helm's PostRenderer.
func (adjust Adjuster) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	if adjust == nil {
		return rendered, nil
	}
	objects, err := kubeobj.Parse(rendered.String())
	if err != nil {
		return nil, err
	}
	objects, err = adjust(objects)
	if err != nil {
		return nil, err
	}
	text, err := kubeobj.YAML(objects...)
	return bytes.NewBufferString(text), err
}
