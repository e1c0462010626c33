// Package manifest reads and writes the files in which users describe an app: epinio.yml, project.toml and env files.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// DefaultNames are looked for when no manifest is named.
var DefaultNames = []string{"epinio.yml", "epinio.yaml"}

// A Manifest is an epinio.yml. Its keys are a promise to users.
type Manifest struct {
	Name          string             `yaml:"name,omitempty"`
	Namespace     string             `yaml:"namespace,omitempty"`
	Configuration Configuration      `yaml:"configuration,omitempty"`
	Services      map[string]Service `yaml:"services,omitempty"`
	Staging       appspec.Staging    `yaml:"staging,omitempty"`
	Origin        Origin             `yaml:"origin,omitempty"`
	Dev           appspec.Dev        `yaml:"dev,omitempty"`

	// With Apps, the keys above are what all of them start from.
	Apps         map[string]App         `yaml:"apps,omitempty"`
	Environments map[string]Environment `yaml:"environments,omitempty"`

	// Path is the absolute path of the file, and empty if there was none.
	Path string `yaml:"-"`
	// document tells what was written from what was left out, which overlays need to know.
	document *yaml.Node
}

// Configuration is how the app runs.
type Configuration struct {
	Instances       *int32            `yaml:"instances,omitempty"`
	Configurations  *[]string         `yaml:"configurations,omitempty"`
	Services        []string          `yaml:"services,omitempty"`
	Environment     map[string]string `yaml:"environment,omitempty"`
	ReplaceEnv      bool              `yaml:"replace_env,omitempty"`
	RequiredEnv     []string          `yaml:"required_env,omitempty"`
	Routes          *[]string         `yaml:"routes,omitempty"`
	AppChart        string            `yaml:"appchart,omitempty"`
	Settings        map[string]string `yaml:"settings,omitempty"`
	Ignore          []string          `yaml:"ignore,omitempty"`
	Probation       string            `yaml:"probation,omitempty"`
	appspec.Runtime `yaml:",inline"`

	// Grouped is written by upstream and read by nobody.
	Grouped map[string]map[string]string `yaml:"environment_grouped,omitempty"`
}

// A Service is one that the app needs. A push creates it if it is missing.
type Service struct {
	Catalog  string            `yaml:"catalog,omitempty"`
	Settings map[string]string `yaml:"settings,omitempty"`
	Backup   backupplan.Policy `yaml:"backup,omitempty"`
}

// Origin is where the code comes from.
type Origin struct {
	Path      string `yaml:"path,omitempty"`
	Archive   bool   `yaml:"archive,omitempty"`
	Container string `yaml:"container,omitempty"`
	Git       Git    `yaml:"git,omitempty"`
	// Exclude leaves files of a folder out, as lines of a .gitignore would, on top of the other rules.
	Exclude []string `yaml:"exclude,omitempty"`
}

// Git names a repository. Provider and GitConfig are upstream's; the user's own git takes their place.
type Git struct {
	URL       string `yaml:"url,omitempty"`
	Revision  string `yaml:"revision,omitempty"`
	Branch    string `yaml:"branch,omitempty"`
	Provider  string `yaml:"provider,omitempty"`
	GitConfig string `yaml:"gitconfig,omitempty"`
}

// LoadDefault reads a folder's manifest. If it has none, the result is empty.
func LoadDefault(folder string, report progress.Reporter) (Manifest, error) {
	var found []string
	for _, name := range DefaultNames {
		path := filepath.Join(folder, name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			found = append(found, path)
		}
	}
	switch len(found) {
	case 0:
		return Manifest{}, nil
	case 1:
		return Load(found[0], report)
	default:
		return Manifest{}, fault.Invalid.Errorf("there is both an epinio.yml and an epinio.yaml").
			Advise("Remove one, or name the one to use.")
	}
}

// Load reads the manifest at path, which must exist.
func Load(path string, report progress.Reporter) (Manifest, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, fault.Invalid.Errorf("the manifest %s does not exist", path).
			Advise("The argument is a file. To name the app, use --name.")
	} else if err == nil && info.IsDir() {
		return Manifest{}, fault.Invalid.Errorf("%s is a folder, not a manifest", path).
			Advise("To push a folder, use --path.")
	}
	text, err := textfile.Read(path)
	if err != nil {
		return Manifest{}, err
	}
	m, err := Parse(path, text, report)
	if err != nil {
		return Manifest{}, err
	}
	m.Path, err = filepath.Abs(path)
	return m, err
}

// Recognize reports whether a YAML file is a manifest: it has only a manifest's keys at the top. Unless its name says
// so as well, it must also have variables, since an app's own settings may have a name and a configuration too.
func Recognize(path string, named bool) bool {
	text, err := textfile.Read(path)
	if err != nil || !named && !strings.Contains(text, "environment") {
		return false
	}
	document, err := parseYAML(path, text)
	if err != nil || document == nil || document.Content[0].Kind != yaml.MappingNode {
		return named
	}
	known := fields(reflect.TypeFor[Manifest]())
	hasOthers := slices.ContainsFunc(pairs(document.Content[0]), func(pair [2]*yaml.Node) bool {
		return known[pair[0].Value] == nil && !holdsAnchors(pair[0], pair[1])
	})
	hasVariables := false
	for node := range descendants(document) {
		hasVariables = hasVariables || valueAt(node, "configuration", "environment") != nil
	}
	if named {
		return hasVariables || !hasOthers
	}
	return hasVariables && !hasOthers
}

// upstreamServiceSecret matches the generated names that upstream lists among an app's configurations.
var upstreamServiceSecret = regexp.MustCompile(`^x[0-9a-f]{28}-`)

// Parse reads a manifest's text. The name is for messages.
func Parse(name, text string, report progress.Reporter) (Manifest, error) {
	document, err := conformYAML[Manifest](name, text, report)
	if err != nil || document == nil {
		return Manifest{}, err
	}
	m := Manifest{document: document}
	if err := document.Decode(&m); err != nil {
		return Manifest{}, syntaxError(name, text, err)
	}
	if err := cmp.Or(m.tidy(name, report), m.checkSystem(name)); err != nil {
		return Manifest{}, err
	}
	return m, nil
}

// tidy checks one app's keys, and drops what only upstream has a use for.
func (m *Manifest) tidy(name string, report progress.Reporter) error {
	if origins := appspec.Without([]string{m.Origin.Path, m.Origin.Container, m.Origin.Git.URL}, ""); len(origins) > 1 {
		return fault.Invalid.Errorf("%s has more than one origin", name).Advise("Keep one of path, container and git.")
	}
	if len(m.Origin.Exclude) > 0 && m.Origin.Container+m.Origin.Git.URL != "" {
		return fault.Invalid.Errorf("%s: origin.exclude is only for a folder", name).
			Advise("For a repository, use configuration.ignore.")
	}
	if m.Origin.Git.GitConfig != "" {
		report.Warnf("%s: origin.git.gitconfig is not used; your own git and its credentials fetch the source", name)
	}
	if listed := m.Configuration.Configurations; listed != nil && len(m.Configuration.Services) > 0 {
		*listed = slices.DeleteFunc(*listed, func(configuration string) bool {
			generated := upstreamServiceSecret.MatchString(configuration)
			if generated {
				report.Warnf("%s: leaving out the configuration %s, which is upstream's name for a service's Secret",
					name, configuration)
			}
			return generated
		})
	}
	return nil
}

// Folder is where the manifest's relative paths start. It is empty if there is no file.
func (m Manifest) Folder() string {
	if m.Path == "" {
		return ""
	}
	return filepath.Dir(m.Path)
}

// Change returns what the manifest asks for. Services are left to the caller, which knows the ones that exist.
func (m Manifest) Change() appspec.Change {
	c := m.Configuration
	change := appspec.Change{
		Instances: c.Instances, ReplaceEnvironment: c.ReplaceEnv, Routes: c.Routes, Configurations: c.Configurations,
		Chart: c.AppChart, Settings: c.Settings, Origin: m.origin(),
		Builder: m.Staging.Builder, Registry: m.Staging.Registry, RegistrySecret: m.Staging.RegistrySecret,
		BuildMode: m.Staging.BuildMode, DockerfilePath: m.Staging.DockerfilePath,
	}
	if m.Path != "" {
		change.Declared = &appspec.Declared{
			Environment: c.Environment, Runtime: c.Runtime, Ignore: c.Ignore, BuildBindings: m.Staging.Bindings,
			Probation: c.Probation, Required: c.RequiredEnv,
			BuildTarget: m.Staging.Target, BuildArgs: m.Staging.BuildArgs, BuildSecrets: m.Staging.BuildSecrets,
		}
	}
	return change
}

func (m Manifest) origin() appspec.Origin {
	switch o := m.Origin; {
	case o.Container != "":
		return appspec.Origin{Container: o.Container}
	case o.Git.URL != "":
		return appspec.Origin{Git: appspec.Git{URL: o.Git.URL, Revision: cmp.Or(o.Git.Revision, o.Git.Branch)}}
	case filepath.IsAbs(o.Path):
		return appspec.Origin{Path: o.Path}
	default:
		return appspec.Origin{Path: filepath.Join(m.Folder(), filepath.FromSlash(o.Path))}
	}
}

// Describe returns the manifest for a stored app, to be saved in folder. Pushing it changes nothing.
func Describe(record appspec.Record, place appspec.Place, folder string) Manifest {
	spec := record.Spec
	m := Manifest{
		Name: record.Name, Namespace: place.Namespace, Staging: spec.Staging,
		Configuration: Configuration{
			Instances: &spec.Instances, Services: spec.Services,
			Environment: spec.Environment, Routes: new(spec.RoutesAt(place)),
			AppChart: record.Chart.Name, Settings: spec.Settings, Ignore: spec.Ignore, Runtime: spec.Runtime,
			Probation: spec.Probation,
		},
		Origin: Origin{
			Container: spec.Origin.Container, Git: Git{URL: spec.Origin.Git.URL, Revision: spec.Origin.Git.Revision},
		},
	}
	if len(spec.Configurations) > 0 {
		m.Configuration.Configurations = &spec.Configurations
	}
	// The stored path may be a colleague's. Then the source is taken to be where the manifest is saved.
	if _, err := os.Stat(spec.Origin.Path); err == nil {
		if relative, err := filepath.Rel(folder, spec.Origin.Path); err == nil {
			m.Origin.Path, m.Origin.Archive = filepath.ToSlash(relative), spec.Origin.Archive
		}
	}
	return m
}

// Text returns the manifest as it is saved.
func (m Manifest) Text() (string, error) {
	text, err := encodeYAML(m)
	if err == nil && yaml.Unmarshal([]byte(text), new(yaml.Node)) != nil {
		// The library cannot read its own block for a text that starts with a tab. Between braces it uses quotes.
		text, err = encodeYAML(struct {
			Manifest Manifest `yaml:"m,flow"`
		}{m})
		text = strings.TrimPrefix(text, "m: ")
	}
	if err != nil {
		return "", fmt.Errorf("writing the manifest: %w", err)
	}
	return text, nil
}
