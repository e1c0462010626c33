package helm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// ChartLimit is the size of the largest archive. It must fit a Secret, and so must the release that holds its files.
const ChartLimit = 900 << 10

// A Chart is one of ours, or someone else's archive.
type Chart struct {
	stored  *chart.Chart
	archive []byte
	// served is what the cluster has told about itself. A chart is loaded for one command, on one cluster.
	served *chartutil.Capabilities
}

// Embedded loads one of our own charts, from a folder and any further files.
func Embedded(folder fs.FS, added map[string][]byte) (*Chart, error) {
	var files []*loader.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(added)) {
		files = append(files, &loader.BufferedFile{Name: name, Data: added[name]})
	}
	if err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		files = append(files, &loader.BufferedFile{Name: path, Data: data})
		return err
	}); err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(files)
	return &Chart{stored: loaded}, err
}

// FromArchive loads a packaged chart.
func FromArchive(archive []byte) (*Chart, error) {
	if len(archive) > ChartLimit {
		return nil, fault.Invalid.Errorf("the chart is larger than the limit of 900 KiB").
			Advise("Leave out files that templates do not need, with .helmignore.")
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fault.Invalid.Errorf("that is not a Helm chart: %w", err)
	}
	if err := action.CheckDependencies(loaded, loaded.Metadata.Dependencies); err != nil {
		return nil, fault.Invalid.Errorf("the chart %s is incomplete: %w", loaded.Name(), err).
			Advise("Run 'helm dependency build' before packaging it.")
	}
	return &Chart{stored: loaded, archive: archive}, nil
}

// Name is the one in Chart.yaml.
func (c *Chart) Name() string { return c.stored.Name() }

// Version is the one in Chart.yaml.
func (c *Chart) Version() string { return c.stored.Metadata.Version }

// Metadata is Chart.yaml as JSON.
func (c *Chart) Metadata() ([]byte, error) { return json.Marshal(c.stored.Metadata) }

// Repackaged returns a copy under another name and version, with values as its defaults. What is empty stays as it is.
func (c *Chart) Repackaged(name, version string, values any) (*Chart, error) {
	loaded, err := c.load()
	if err != nil {
		return nil, err
	}
	defaults, err := toMap(values)
	if err != nil {
		return nil, err
	}
	renamed, metadata := *loaded, *loaded.Metadata
	metadata.Name = cmp.Or(name, metadata.Name)
	metadata.Version = cmp.Or(version, metadata.Version)
	renamed.Metadata = &metadata
	renamed.Values = chartutil.MergeTables(defaults, loaded.Values)
	if err := renamed.Validate(); err != nil {
		return nil, fault.Invalid.Errorf("the chart cannot be published as %s %s: %w", metadata.Name, metadata.Version, err)
	}
	return &Chart{stored: &renamed}, nil
}

// Digest identifies an archive. It is empty for our own charts.
func (c *Chart) Digest() string {
	if c.archive == nil {
		return ""
	}
	sum := sha256.Sum256(c.archive)
	return hex.EncodeToString(sum[:])
}

// Same reports whether two charts would render alike. Ours may differ between builds of the plugin.
func (c *Chart) Same(other *Chart) bool {
	if c.archive != nil || other.archive != nil {
		return bytes.Equal(c.archive, other.archive)
	}
	a, _ := json.Marshal(c.stored)
	b, _ := json.Marshal(other.stored)
	return bytes.Equal(a, b)
}

// load returns a chart for one use, because Helm removes disabled subcharts from the one that it renders.
func (c *Chart) load() (*chart.Chart, error) {
	if c.archive == nil {
		return c.stored, nil
	}
	return loader.LoadArchive(bytes.NewReader(c.archive))
}

// Archive returns the chart packaged: the same bytes that were loaded, if it was.
func (c *Chart) Archive() ([]byte, error) {
	if c.archive != nil {
		return c.archive, nil
	}
	// A chart that comes out of a release has its default values only in parsed form.
	packed := *c.stored
	values, err := chartutil.Values(packed.Values).YAML()
	if err != nil {
		return nil, err
	}
	packed.Raw = []*chart.File{{Name: chartutil.ValuesfileName, Data: []byte(values)}}
	folder, err := os.MkdirTemp("", "epinio-chart-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	path, err := chartutil.Save(&packed, folder)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// capabilities are what templates may ask about the cluster. Ours ask nothing, which saves discovery.
func (c *Chart) capabilities(cluster *kube.Cluster) (*chartutil.Capabilities, error) {
	capabilities := chartutil.DefaultCapabilities.Copy()
	if c.archive == nil || cluster == nil {
		return capabilities, nil
	}
	if c.served != nil {
		return c.served, nil
	}
	discovery, err := cluster.ToDiscoveryClient()
	if err != nil {
		return nil, err
	}
	version, err := discovery.ServerVersion()
	if err != nil {
		return nil, err
	}
	capabilities.KubeVersion = chartutil.KubeVersion{
		Version: version.GitVersion, Major: version.Major, Minor: version.Minor,
	}
	capabilities.APIVersions, err = action.GetVersionSet(discovery)
	if err == nil {
		c.served = capabilities
	}
	return capabilities, err
}

// LooksUp reports whether a template seems to read the cluster, so that it may render differently in each namespace.
func (c *Chart) LooksUp() bool { return looksUp(c.stored) }

var lookupCall = regexp.MustCompile(`\blookup\s+["$.(]`)

func looksUp(c *chart.Chart) bool {
	calls := func(file *chart.File) bool { return lookupCall.Match(file.Data) }
	return slices.ContainsFunc(c.Templates, calls) || slices.ContainsFunc(c.Dependencies(), looksUp)
}
