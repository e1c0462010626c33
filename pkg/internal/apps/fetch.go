package apps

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
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// fetched is an origin made ready for a build. An image has no tree.
type fetched struct {
	origin  appspec.Origin
	tree    *source.Tree
	project appspec.Project
	scratch string
}

func (f fetched) remove() {
	if f.scratch != "" {
		os.RemoveAll(f.scratch)
	}
}

// fetch returns something to remove even when it fails.
func (m Manager) fetch(ctx context.Context, origin appspec.Origin, rules source.Rules) (fetched, error) {
	f := fetched{origin: origin}
	if origin.Container != "" {
		return f, nil
	}
	root, err := m.materialise(ctx, &f)
	if err != nil {
		return f, err
	}
	descriptor, err := manifest.LoadProject(root, m.Report)
	if err != nil {
		return f, err
	}
	for _, name := range manifest.DefaultNames {
		rules.Manifests = append(rules.Manifests, filepath.Join(root, name))
	}
	if f.origin.Archive {
		rules = source.Rules{Everything: true}
	}
	rules.Tracked, rules.Include, rules.Exclude = origin.Git.URL != "", descriptor.Include, slices.Concat(descriptor.Exclude, rules.Exclude)
	f.project = descriptor.Project
	if f.tree, err = source.Scan(ctx, root, rules, m.Report); err != nil {
		return f, err
	}
	for _, buildpack := range f.project.Group {
		if _, sent := f.tree.Index[path.Join(buildpack.Folder, "buildpack.toml")]; buildpack.Folder != "" && !sent {
			return f, fault.Invalid.Errorf("project.toml names the buildpack in %s, which an ignore rule leaves out of the upload", buildpack.Folder).
				Advise("The build runs in the cluster, so that folder has to be sent.")
		}
	}
	return f, nil
}

// materialise returns a folder with the origin's files, and completes what is recorded of the origin.
func (m Manager) materialise(ctx context.Context, f *fetched) (root string, err error) {
	origin := &f.origin
	if origin.Path != "" {
		info, err := os.Stat(origin.Path)
		if err != nil {
			return "", fault.Invalid.Errorf("cannot read the source: %w", err).Advise("Check --path, or origin.path in the manifest.")
		}
		if origin.Archive = !info.IsDir(); info.IsDir() {
			return origin.Path, nil
		}
	}
	if f.scratch, err = os.MkdirTemp("", "epinio-source-"); err != nil {
		return "", err
	}
	if origin.Archive {
		return source.Extract(ctx, origin.Path, f.scratch)
	}
	repository := origin.Git.URL
	origin.Git.URL = source.WithoutCredentials(repository)
	step := m.Report.Beginf("Fetching %s", origin)
	if origin.Git.Commit, err = source.Clone(ctx, repository, cmp.Or(origin.Git.Commit, origin.Git.Revision), f.scratch); err != nil {
		return "", err
	}
	step.Endf("Fetched commit %.12s", origin.Git.Commit)
	return f.scratch, nil
}
