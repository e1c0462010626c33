package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// A Descriptor is a project.toml. The lifecycle never reads that file: applying it is the platform's work.
type Descriptor struct {
	appspec.Project
	Include, Exclude []string
}

// projectFile has the keys that we honour, in schema 0.2 and in 0.1.
type projectFile struct {
	IO struct {
		Buildpacks struct {
			projectFilters
			Group []projectBuildpack
			Build struct{ Env []projectVariable }
			Env   struct{ Build []projectVariable } // an early spelling that pack still reads
		}
	}
	Build struct {
		projectFilters
		Buildpacks []projectBuildpack
		Env        []projectVariable
	}
}

type projectFilters struct {
	Builder          string
	Include, Exclude []string
}

type projectVariable struct{ Name, Value string }

type projectBuildpack struct{ ID, Version, URI string }

// LoadProject reads the project.toml in a source folder, if there is one.
func LoadProject(folder string, report progress.Reporter) (Descriptor, error) {
	var file projectFile
	keys, err := decodeTOML(folder, "project.toml", &file)
	if errors.Is(err, fs.ErrNotExist) {
		return Descriptor{}, nil
	} else if err != nil {
		return Descriptor{}, err
	}
	for _, key := range unhonoured(keys) {
		report.Warnf("project.toml: %s is not honoured", key)
	}

	current, old := file.IO.Buildpacks, file.Build
	d := Descriptor{
		Project: appspec.Project{Builder: cmp.Or(current.Builder, old.Builder), Environment: map[string]string{}},
		Include: slices.Concat(current.Include, old.Include), Exclude: slices.Concat(current.Exclude, old.Exclude),
	}
	if len(d.Include) > 0 && len(d.Exclude) > 0 {
		return Descriptor{}, fault.Invalid.Errorf("project.toml has both include and exclude").Advise("Keep one of them.")
	}
	for _, variable := range slices.Concat(old.Env, current.Env.Build, current.Build.Env) {
		d.Environment[variable.Name] = variable.Value
	}
	for _, entry := range slices.Concat(current.Group, old.Buildpacks) {
		buildpack, err := entry.resolve(folder)
		if err != nil {
			return Descriptor{}, err
		}
		d.Group = append(d.Group, buildpack)
	}
	return d, nil
}

func decodeTOML(folder, name string, into any) (toml.MetaData, error) {
	text, err := textfile.Read(filepath.Join(folder, filepath.FromSlash(name)))
	if err != nil {
		return toml.MetaData{}, err
	}
	if tooDeep(text) {
		return toml.MetaData{}, fault.Invalid.Errorf("%s is nested deeper than the limit of %d levels", name, deepestTOML).
			Advise("Check that it is the file you meant.")
	}
	keys, err := toml.Decode(text, into)
	if err != nil {
		return keys, fault.Invalid.Errorf("%s, %s", name, strings.TrimPrefix(err.Error(), "toml: ")).
			Advise("Mend the TOML there. Every text value needs quotes.")
	}
	return keys, nil
}

// The decoder's memory grows with the square of the depth.
const deepestTOML = 50

var textOrComment = regexp.MustCompile(`"""(?s:\\.|[^\\])*?"{3,5}|'{3}(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*`)

// tooDeep counts open brackets, and the dots of each key.
func tooDeep(text string) bool {
	var brackets, dots int
	for _, character := range textOrComment.ReplaceAllString(text, "") {
		switch character {
		case '[', '{':
			brackets++
		case ']', '}':
			brackets--
		case '.':
			dots++
		case '\n', ',':
			dots = 0
		}
		if max(brackets, dots) > deepestTOML {
			return true
		}
	}
	return false
}

// unhonoured lists the first few outermost keys that we did not read, apart from those that only describe the project.
func unhonoured(keys toml.MetaData) []string {
	var found []string
	for _, key := range keys.Undecoded() {
		name := key.String()
		inner := slices.ContainsFunc(found, func(outer string) bool { return strings.HasPrefix(name+".", outer+".") })
		if !inner && !slices.Contains([]string{"_", "project", "metadata"}, key[0]) && len(found) < 20 {
			found = append(found, name)
		}
	}
	return found
}

func (b projectBuildpack) resolve(folder string) (appspec.Buildpack, error) {
	if reference, ok := strings.CutPrefix(b.URI, "urn:cnb:builder:"); ok {
		b.ID, b.Version, _ = strings.Cut(reference, "@")
		b.URI = ""
	}
	if b.URI == "" && b.ID != "" {
		return appspec.Buildpack{ID: b.ID, Version: b.Version}, nil
	}
	local := path.Clean(strings.TrimPrefix(b.URI, "file://"))
	var descriptor struct{ Buildpack struct{ ID, Version string } }
	err := fs.ErrNotExist
	if filepath.IsLocal(local) && !strings.Contains(local, ":") {
		_, err = decodeTOML(folder, path.Join(local, "buildpack.toml"), &descriptor)
	}
	own := descriptor.Buildpack
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!filepath.IsLocal(own.ID) || !filepath.IsLocal(own.Version)) {
		return appspec.Buildpack{}, fault.Invalid.Errorf(
			"project.toml: the buildpack %q is not a folder of the source whose buildpack.toml has an id and a version", b.URI).
			Advise("Buildpacks are not downloaded. Name one of the builder's by its id, or copy this one into the source.")
	}
	return appspec.Buildpack{ID: own.ID, Version: own.Version, Folder: local}, err
}
