package checkout

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/preflight"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// Code is an origin made ready for a build.
type Code struct {
	// Origin is complete: it has the commit, and no credentials.
	Origin  appspec.Origin
	Project appspec.Project
	// Tree is nil for an image.
	Tree     *source.Tree
	Procfile appspec.Procfile
	Contents preflight.Source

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
	for _, buildpack := range descriptor.Group {
		if buildpack.Folder != "" && buildpack.Folder != "." {
			rules.Buildpacks = append(rules.Buildpacks, buildpack.Folder)
		}
	}
	code.Tree, err = source.Scan(ctx, root, rules, report)
	if err != nil {
		return code, err
	}
	code.inspect(report)
	return code, nil
}

// inspect finds out what the scanned source is, and how it wants to be run.
func (c *Code) inspect(report progress.Reporter) {
	for i, buildpack := range c.Project.Group {
		c.Project.Group[i].SetAside = slices.Contains(c.Tree.SetAside, buildpack.Folder)
	}
	c.Procfile = appspec.Procfile{Read: true, Profile: c.Tree.HasFile(".profile")}
	if c.Tree.HasFile("Procfile") {
		c.Procfile.Commands = manifest.LoadProcfile(c.Tree.Root, report)
	}
	c.Contents = preflight.Inspect(maps.Keys(c.Tree.Index), c.Tree.Text, c.Procfile.Commands)
	c.Project.StaticRoot = c.Contents.StaticRoot
	c.Procfile.WorkersOnly = len(c.Procfile.Workers()) > 0 && !c.Contents.HasWeb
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
