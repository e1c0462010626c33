// Package charts holds the Helm charts that are built into the plugin.
package charts

import (
	"embed"
	"fmt"
	"io/fs"
	"os"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
)

//go:embed all:app all:platform all:service engines
var files embed.FS

// App returns the chart that runs apps unless Ops publish another.
func App() (*helm.Chart, error) { return load("app", nil) }

// WriteApp writes that chart's files into a folder that is new or empty.
func WriteApp(folder string) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fault.InUse.Errorf("the folder %s is not empty", folder).Advise("Name a new one.")
	}
	chart, err := fs.Sub(files, "app")
	if err != nil {
		return err
	}
	if err := os.CopyFS(folder, chart); err != nil {
		return fault.Invalid.Errorf("cannot write the chart: %w", err).Advise("Name another folder.")
	}
	return nil
}

// Platform returns the chart that Ops install.
func Platform() (*helm.Chart, error) { return load("platform", nil) }

// Named returns what the catalog calls builtin:NAME. The services share their templates, and differ in their values.
func Named(name string) (*helm.Chart, error) {
	if name == "app" {
		return App()
	}
	values, err := files.ReadFile("engines/" + name + ".yaml")
	if err != nil {
		return nil, fault.NotFound.Errorf("this version of the plugin has no chart builtin:%s", name).
			Advise("Upgrade the plugin, or check the catalog entry.")
	}
	return load("service", map[string][]byte{
		"Chart.yaml": fmt.Appendf(nil,
			"apiVersion: v2\nname: %s\nversion: 1.0.0\ndescription: One instance on one volume\n", name),
		"values.yaml": values,
	})
}

func load(name string, added map[string][]byte) (*helm.Chart, error) {
	folder, err := fs.Sub(files, name)
	if err != nil {
		return nil, err
	}
	return helm.Embedded(folder, added)
}
