package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// This file reads the buildpacks of a project.toml in the ways that pack does, short of downloading any.

type projectBuildpack struct {
	ID, Version, URI string
	Script           struct{ API, Shell, Inline string }
}

// wholeBuilder is pack's word for whatever the builder would choose by itself.
const wholeBuilder = "from=builder"

// group returns the buildpacks that the file asks for. It is empty if that is left to the builder.
func (f projectFile) group(folder string, report progress.Reporter) ([]appspec.Buildpack, error) {
	current, old := f.IO.Buildpacks, f.Build
	entries := slices.Concat(current.Group, old.Buildpacks)
	pre, post := slices.Concat(current.Pre.Group, old.Pre.Group), slices.Concat(current.Post.Group, old.Post.Group)
	switch {
	case len(pre)+len(post) == 0:
	case len(entries) > 0:
		report.Warnf("project.toml: pre.group and post.group are ignored beside a group, as pack ignores them")
	default:
		slices.Reverse(pre) // pack puts each in front of the one before
		entries = slices.Concat(pre, []projectBuildpack{{URI: wholeBuilder}}, post)
	}
	var group []appspec.Buildpack
	for _, entry := range entries {
		buildpack, err := entry.resolve(folder)
		if err != nil {
			return nil, err
		}
		group = append(group, buildpack)
	}
	return group, nil
}

// The id and the version of a buildpack become names of folders.
var (
	buildpackID      = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)
	buildpackVersion = regexp.MustCompile(`^\w[\w.+-]*$`)
)

func (b projectBuildpack) resolve(folder string) (appspec.Buildpack, error) {
	if b.Script.Inline != "" && b.URI == "" {
		return b.inline()
	}
	key, locator := "uri", b.URI
	if locator == "" {
		key, locator = "id", b.ID
	}
	if locator == "" {
		return appspec.Buildpack{}, fault.Invalid.Errorf("project.toml has a buildpack with neither an id nor a uri").
			Advise("Give it one of them.")
	}
	if locator == wholeBuilder {
		return appspec.Buildpack{ID: appspec.BuilderOrder}, nil
	}

	local := path.Clean(strings.TrimPrefix(locator, "file://"))
	_, err := os.Stat(filepath.Join(folder, filepath.FromSlash(local), "buildpack.toml"))
	if err == nil && filepath.IsLocal(local) {
		return ownBuildpack(folder, local)
	}

	reference := locator
	for _, prefix := range []string{"urn:cnb:builder:", "from=builder:", "urn:cnb:registry:"} {
		reference = strings.TrimPrefix(reference, prefix)
	}
	id, version, _ := strings.Cut(reference, "@")
	_, err = os.Lstat(filepath.Join(folder, filepath.FromSlash(local)))
	if !buildpackID.MatchString(id) || key == "uri" && err == nil {
		return appspec.Buildpack{}, fault.Invalid.
			Errorf("project.toml: %s = %q is neither a buildpack's id nor a folder of the source with a buildpack.toml",
				key, locator).
			Advise("Buildpacks are not downloaded or unpacked. " +
				"Name one of the builder's by its id, or copy this one into the source.")
	}
	return appspec.Buildpack{ID: id, Version: cmp.Or(version, b.Version)}, nil
}

func (b projectBuildpack) inline() (appspec.Buildpack, error) {
	buildpack := appspec.Buildpack{ID: b.ID, Version: cmp.Or(b.Version, "0.0.0"), Script: appspec.Script(b.Script)}
	if b.Script.API == "" || !hasValidName(buildpack) {
		return appspec.Buildpack{}, fault.Invalid.Errorf("project.toml: script.inline needs an id and a script.api").
			Advise(`For example: id = "me/setup", and api = "0.10".`)
	}
	return buildpack, nil
}

func ownBuildpack(folder, local string) (appspec.Buildpack, error) {
	var descriptor struct{ Buildpack struct{ ID, Version string } }
	file := path.Join(local, "buildpack.toml")
	_, err := decodeTOML(folder, file, &descriptor)
	buildpack := appspec.Buildpack{ID: descriptor.Buildpack.ID, Version: descriptor.Buildpack.Version, Folder: local}
	if errors.Is(err, fs.ErrNotExist) || err == nil && !hasValidName(buildpack) {
		return appspec.Buildpack{}, fault.Invalid.Errorf("%s has no valid id and version under [buildpack]", file).
			Advise(`For example: id = "me/setup", and version = "1.0.0".`)
	}
	return buildpack, err
}

func hasValidName(b appspec.Buildpack) bool {
	return buildpackID.MatchString(b.ID) && buildpackVersion.MatchString(b.Version)
}
