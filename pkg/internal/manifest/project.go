package manifest

import (
	"cmp"
	"errors"
	"io/fs"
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

// projectFile has the keys that we honour, as schemas 0.2 and 0.3 spell them and as 0.1 does.
type projectFile struct {
	IO struct {
		Buildpacks struct {
			projectFilters
			Group     []projectBuildpack
			Pre, Post struct{ Group []projectBuildpack }
			Build     struct{ Env []projectVariable }
			Env       struct{ Build []projectVariable } // an early spelling that pack still reads
		}
	}
	Build struct {
		projectFilters
		Buildpacks []projectBuildpack
		Pre, Post  struct{ Group []projectBuildpack }
		Env        []projectVariable
	}
}

type projectFilters struct {
	Builder          string
	Include, Exclude []string
}

type projectVariable struct{ Name, Value string }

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
	d.Group, err = file.group(folder, report)
	return d, err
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
			Advise("Correct the TOML there. Every text value needs quotes.")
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
