package checkout

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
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
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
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
	// Dockerfile is its text, if the source is built by one.
	Dockerfile string

	tempDir string
}

// Close removes the clone or the unpacked archive, if there is one.
func (c Code) Close() {
	if c.tempDir != "" {
		os.RemoveAll(c.tempDir)
	}
}

// Open clones or unpacks an origin if need be, and scans its files.
// The result must be closed even if there is an error. The staging says how it is going to be built.
func Open(
	ctx context.Context, origin appspec.Origin, staging appspec.Staging, rules source.Rules, report progress.Reporter,
) (Code, error) {
	code := Code{Origin: origin}
	if origin.Container != "" {
		return code, nil
	}
	root, err := code.fetch(ctx, report)
	if err != nil {
		return code, err
	}
	var descriptor manifest.Descriptor
	var dockerIgnore *source.DockerIgnore
	if staging.UsesDockerfile() {
		dockerIgnore, err = code.readDockerfile(root, staging.DockerfileName())
	} else {
		descriptor, err = manifest.LoadProject(root, report)
	}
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
	rules.Docker, rules.CacheHashes = dockerIgnore, code.tempDir == ""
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
	code.Procfile.Read = true
	if !staging.UsesDockerfile() {
		code.inspect(report)
	}
	return code, nil
}

// longestDockerfile keeps the app's record small.
const longestDockerfile = 64 << 10

func (c *Code) readDockerfile(root, name string) (_ *source.DockerIgnore, err error) {
	path := filepath.FromSlash(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	if c.tempDir != "" && !isWithin(root, path) { // of what is not the user's own folder
		return nil, fault.Invalid.Errorf("the Dockerfile %s is not within the source", name)
	}
	c.Dockerfile, err = textfile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Invalid.Errorf("the source has no %s", name).
			Advise("Its path starts at the top of the source: see --dockerfile-path.").
			Advise("For buildpacks, pass --build-mode buildpack.")
	case err != nil:
		return nil, err
	case len(c.Dockerfile) > longestDockerfile:
		return nil, fault.Invalid.Errorf("%s is larger than the limit of 64 KiB", name).
			Advise("Move long scripts into files of their own.")
	}
	return source.ReadDockerIgnore(root, path)
}

// isWithin follows links. It is true of what does not exist.
func isWithin(root, path string) bool {
	root, rootErr := filepath.EvalSymlinks(root)
	path, pathErr := filepath.EvalSymlinks(path)
	relative, err := filepath.Rel(root, path)
	return pathErr != nil || rootErr == nil && err == nil && filepath.IsLocal(relative)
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
