package checkout

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// Code is an origin made ready for a build.
type Code struct {
	// Origin is complete: it has the commit, and no credentials.
	Origin  appspec.Origin
	Project appspec.Project
	// Tree is nil for an image.
	Tree *source.Tree

	tempDir string
}

// Close removes the clone or the unpacked archive, if there is one.
func (c Code) Close() {
	if c.tempDir != "" {
		os.RemoveAll(c.tempDir)
	}
}

// Open clones or unpacks an origin if need be, and scans its files.
// The result must be closed even if there is an error.
func Open(ctx context.Context, origin appspec.Origin, rules source.Rules, report progress.Reporter) (Code, error) {
	code := Code{Origin: origin}
	if origin.Container != "" {
		return code, nil
	}
	root, err := code.fetch(ctx, report)
	if err != nil {
		return code, err
	}
	descriptor, err := manifest.LoadProject(root, report)
	if err != nil {
		return code, err
	}
	code.Project = descriptor.Project

	for _, name := range manifest.DefaultNames {
		rules.Manifests = append(rules.Manifests, filepath.Join(root, name))
	}
	rules.IsManifest = manifest.Recognize
	if code.Origin.Archive {
		rules = source.Rules{Everything: true}
	}
	rules.Tracked = origin.Git.URL != ""
	rules.Include = descriptor.Include
	rules.Exclude = slices.Concat(descriptor.Exclude, rules.Exclude)
	code.Tree, err = source.Scan(ctx, root, rules, report)
	if err != nil {
		return code, err
	}
	return code, code.checkOwnBuildpacks()
}

func (c Code) checkOwnBuildpacks() error {
	for _, buildpack := range c.Project.Group {
		_, sent := c.Tree.Index[path.Join(buildpack.Folder, "buildpack.toml")]
		if buildpack.Folder != "" && !sent {
			return fault.Invalid.
				Errorf("project.toml names the buildpack in %s, which an ignore rule leaves out of the upload", buildpack.Folder).
				Advise("The build runs in the cluster, so that folder has to be sent.")
		}
	}
	return nil
}

// fetch returns a folder with the origin's files, and completes what is recorded of the origin.
func (c *Code) fetch(ctx context.Context, report progress.Reporter) (root string, err error) {
	origin := &c.Origin
	if origin.Path == "" && origin.Git.URL == "" {
		return "", fault.Invalid.Errorf("no source is given").
			Advise("Name a folder, an archive, a repository, an image or a manifest.")
	}
	if origin.Path != "" {
		info, err := os.Stat(origin.Path)
		if err != nil {
			return "", fault.Invalid.Errorf("cannot read the source: %w", err).
				Advise("Check --path, or origin.path in the manifest.")
		}
		origin.Archive = !info.IsDir()
		if info.IsDir() {
			return origin.Path, nil
		}
	}
	c.tempDir, err = os.MkdirTemp("", "epinio-source-")
	if err != nil {
		return "", err
	}
	if origin.Archive {
		return source.Extract(ctx, origin.Path, c.tempDir)
	}

	repository := origin.Git.URL
	origin.Git.URL = source.WithoutCredentials(repository)
	fetching := report.Beginf("Fetching %s", origin)
	origin.Git.Commit, err = source.Clone(ctx, repository, cmp.Or(origin.Git.Commit, origin.Git.Revision), c.tempDir)
	if err != nil {
		return "", err
	}
	fetching.Endf("Fetched commit %.12s", origin.Git.Commit)
	return c.tempDir, nil
}
