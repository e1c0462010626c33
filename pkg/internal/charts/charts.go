// Package charts holds the Helm charts that are built into the plugin.
package charts

import (
	"embed"
	"io/fs"

	"github.com/epinio/kubectl-epinio/pkg/internal/release"
)

//go:embed all:app
var files embed.FS

// App returns the chart that runs apps unless Ops publish another.
func App() (*release.Chart, error) { return load("app") }

func load(name string) (*release.Chart, error) {
	folder, err := fs.Sub(files, name)
	if err != nil {
		return nil, err
	}
	return release.Embedded(folder)
}
