package release

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// ChartLimit is the size of the largest archive. It must fit a Secret, and so must the release that holds its files.
const ChartLimit = 900 << 10

// A Chart is one of ours, or someone else's archive.
type Chart struct {
	stored  *chart.Chart
	archive []byte
}

// Embedded loads one of our own charts.
func Embedded(folder fs.FS) (*Chart, error) {
	var files []*loader.BufferedFile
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
		return nil, fault.Invalid.Errorf("the chart is larger than the limit of 900 KiB").Advise("Leave out files that templates do not need, with .helmignore.")
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fault.Invalid.Errorf("that is not a Helm chart: %w", err)
	}
	if err := action.CheckDependencies(loaded, loaded.Metadata.Dependencies); err != nil {
		return nil, fault.Invalid.Errorf("the chart %s is incomplete: %w", loaded.Name(), err).Advise("Run 'helm dependency build' before packaging it.")
	}
	return &Chart{stored: loaded, archive: archive}, nil
}

// Name is the one in Chart.yaml.
func (c *Chart) Name() string { return c.stored.Name() }

// Version is the one in Chart.yaml.
func (c *Chart) Version() string { return c.stored.Metadata.Version }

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

// Archive returns the chart packaged: the very bytes that were loaded, if it was.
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
	discovery, err := cluster.ToDiscoveryClient()
	if err != nil {
		return nil, err
	}
	version, err := discovery.ServerVersion()
	if err != nil {
		return nil, err
	}
	capabilities.KubeVersion = chartutil.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
	capabilities.APIVersions, err = action.GetVersionSet(discovery)
	return capabilities, err
}

// A Rendering is what a chart makes of some values.
type Rendering struct {
	Objects, Hooks []*unstructured.Unstructured
}

// Render runs a chart's templates and writes nothing. The cluster only says which APIs there are, and may be nil.
func (c *Chart) Render(cluster *kube.Cluster, release, namespace string, values any) (Rendering, error) {
	capabilities, err := c.capabilities(cluster)
	if err != nil {
		return Rendering{}, err
	}
	loaded, err := c.load()
	if err != nil {
		return Rendering{}, err
	}
	plain, err := toMap(values)
	if err != nil {
		return Rendering{}, err
	}
	install := action.NewInstall(&action.Configuration{Log: func(string, ...any) {}})
	install.ReleaseName, install.Namespace, install.DryRun, install.ClientOnly = release, namespace, true, true
	install.KubeVersion, install.APIVersions = &capabilities.KubeVersion, capabilities.APIVersions
	rendered, err := install.Run(loaded, plain)
	if err != nil {
		return Rendering{}, fault.Invalid.Errorf("the chart %s cannot be rendered: %w", c.Name(), err).Advise("Check the chart values, or show this to whoever publishes the chart.")
	}
	var result Rendering
	for _, hook := range rendered.Hooks {
		objects, err := kube.Objects(hook.Manifest)
		if err != nil {
			return Rendering{}, err
		}
		result.Hooks = append(result.Hooks, objects...)
	}
	result.Objects, err = kube.Objects(rendered.Manifest)
	return result, err
}

// Helm does not store subcharts with a release, so each archive in use is kept in a Secret beside it.
const (
	archiveLabel = "epinio.io/chart-of"
	archiveKey   = "chart.tgz"
)

func (s Store) archiveName(digest string) string {
	return fmt.Sprintf("epinio.chart.%s.%.16s", s.Name, digest)
}

func (s Store) keepArchive(ctx context.Context, c *Chart) error {
	if c.archive == nil {
		return nil
	}
	_, err := kube.Ensure(ctx, s.Cluster.CoreV1().Secrets(s.Cluster.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: s.archiveName(c.Digest()), Labels: map[string]string{archiveLabel: s.Name}},
		Type:       "epinio.io/chart", Immutable: new(true), Data: map[string][]byte{archiveKey: c.archive},
	})
	return err
}

// ChartOf returns the whole chart that a revision was deployed with, given the digest in its record.
func (s Store) ChartOf(ctx context.Context, revision Revision, digest string) (*Chart, error) {
	if digest == "" {
		return revision.Chart()
	}
	secret, err := s.Cluster.CoreV1().Secrets(s.Cluster.Namespace).Get(ctx, s.archiveName(digest), metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the chart of %s: %w", s.Subject, err)
	}
	return FromArchive(secret.Data[archiveKey])
}

// PruneArchives deletes the kept archives, apart from those with the given digests.
func (s Store) PruneArchives(ctx context.Context, keep ...string) error {
	fields := ""
	for _, digest := range slices.Compact(slices.Sorted(slices.Values(keep))) {
		fields += ",metadata.name!=" + s.archiveName(digest)
	}
	return s.Cluster.CoreV1().Secrets(s.Cluster.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: archiveLabel + "=" + s.Name, FieldSelector: "type=epinio.io/chart" + fields})
}
