// Package checkout finds what a push is about on this machine: its manifest, the app's name, and the source.
package checkout

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// Options are a manifest, and what overrides it.
type Options struct {
	// Dir is where relative paths start, where the manifest is looked for if none is named, and the source if no other
	// is given. If it is empty, only what is named is read.
	Dir            string
	Manifest, Name string
	Change         appspec.Change
	// EnvFiles are dotenv files, whose variables give way to the change's own. They are not uploaded.
	EnvFiles []string
	// Stored is for a watch, which reads the source again and again: see Target.
	Stored appspec.Staging
	// Expected, if set, is an earlier target. The options must still be about the same app.
	Expected *Target
}

// A Target is the app that a push is about, with its manifest read and merged.
type Target struct {
	Name     string
	Manifest manifest.Manifest
	Change   appspec.Change
	// Services are those that the manifest names or declares.
	Services map[string]appplan.Service

	// Stored is how the app was last built, once that is known.
	Stored appspec.Staging

	envFiles []string
}

// Staging says how the app is going to be built.
func (t Target) Staging() appspec.Staging { return t.Stored.Apply(t.Change) }

// Resolve reads the manifest, and lays the options over it. The target has an origin unless nothing gives one.
func (o Options) Resolve(report progress.Reporter) (Target, error) {
	file, err := o.LoadManifest(report)
	if err != nil {
		return Target{}, err
	}
	if file.IsSystem() {
		return Target{}, fault.Invalid.Errorf("%s has apps or environments, and this is for a manifest of one app",
			filepath.Base(file.Path)).
			Advise("Run the command again; from Go, use Client.Systems.")
	}
	return o.over(file)
}

func (o Options) over(file manifest.Manifest) (t Target, err error) {
	given := &o.Change.Origin
	if len(appspec.Without([]string{given.Path, given.Git.URL, given.Container}, "")) > 1 {
		return Target{}, fault.Invalid.Errorf("the code can have only one origin").
			Advise("Give one of --path, --git and --container-image-url.")
	}
	given.Path = o.inDir(given.Path)
	t = Target{Manifest: file, Change: o.Change.Over(file.Change()), Services: servicesOf(file), Stored: o.Stored}
	if err := o.readEnvFiles(&t); err != nil {
		return Target{}, err
	}
	origin := &t.Change.Origin
	*origin = cmp.Or(*origin, appspec.Origin{Path: o.Dir})
	if origin.Path != "" {
		origin.Path, err = filepath.Abs(origin.Path)
		if err != nil {
			return Target{}, err
		}
	}

	t.Name = cmp.Or(o.Name, file.Name, defaultName(*origin))
	if t.Name == "" {
		return Target{}, fault.Invalid.
			Errorf("no name for the app can be made of %q", source.WithoutCredentials(origin.String())).
			Advise("Give one with --name.")
	}
	return t, cmp.Or(o.checkExpected(t), names.Check("app", t.Name))
}

// AppNameIn returns the name that a push in a folder would use, or "" if the folder has no manifest.
func AppNameIn(dir, environment string) (string, error) {
	if file, err := manifest.LoadDefault(dir, nil); err != nil || file.Path == "" {
		return "", err
	}
	system, err := SystemOptions{Options: Options{Dir: dir}, Environment: environment}.Resolve(nil)
	if err != nil {
		return "", err
	}
	if len(system.Apps) > 1 {
		var all []string
		for _, app := range system.Apps {
			all = append(all, app.Name)
		}
		return "", fault.Invalid.Errorf("the manifest has several apps, so name one: %s", strings.Join(all, ", "))
	}
	return system.Apps[0].Name, nil
}

func (o Options) readEnvFiles(t *Target) error {
	variables := map[string]string{}
	for _, file := range o.EnvFiles {
		read, err := manifest.LoadEnvFile(o.inDir(file))
		if err != nil {
			return err
		}
		absolute, err := filepath.Abs(o.inDir(file))
		if err != nil {
			return err
		}
		maps.Copy(variables, read)
		t.envFiles = append(t.envFiles, absolute)
	}
	t.Change = t.Change.Over(appspec.Change{Environment: variables})
	return nil
}

// checkExpected keeps a watch with its app when another branch is checked out.
func (o Options) checkExpected(t Target) error {
	const advice = "Nothing is pushed until that is as it was. To push this as it is, start the watch again."
	switch expected := o.Expected; {
	case expected == nil:
		return nil
	case expected.Manifest.Path != "" && t.Manifest.Path == "":
		return fault.Invalid.Errorf("the manifest of %s is gone", expected.Name).Advise(advice)
	case expected.Name != t.Name:
		return fault.Invalid.Errorf("the manifest is now about %s, and this watch about %s", t.Name, expected.Name).
			Advise(advice)
	}
	return nil
}

// LoadManifest reads the one that is named, or else the folder's. If there is none, the result is empty.
func (o Options) LoadManifest(report progress.Reporter) (manifest.Manifest, error) {
	switch {
	case o.Manifest != "":
		return manifest.Load(o.inDir(o.Manifest), report)
	case o.Dir != "":
		return manifest.LoadDefault(o.Dir, report)
	default:
		return manifest.Manifest{}, nil
	}
}

// inDir leaves a path as it was typed wherever it can, since messages repeat it.
func (o Options) inDir(path string) string {
	if path == "" || o.Dir == "" || o.Dir == "." || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(o.Dir, path)
}

// HasManifestFor reports whether there is a manifest that is about the target. One that merely lies in the folder
// may be another app's.
func (o Options) HasManifestFor(t Target) bool {
	return o.Manifest != "" || t.Manifest.Path != "" && cmp.Or(t.Manifest.Name, defaultName(t.Change.Origin)) == t.Name
}

// Rules say which of the target's files are sent.
func (t Target) Rules() source.Rules {
	return source.Rules{
		Ignore: t.Manifest.Configuration.Ignore, Manifests: []string{t.Manifest.Path}, EnvFiles: t.envFiles,
		Exclude: t.Manifest.Origin.Exclude,
	}
}

func servicesOf(file manifest.Manifest) map[string]appplan.Service {
	all := map[string]appplan.Service{}
	for _, name := range file.Configuration.Services {
		all[name] = appplan.Service{}
	}
	for name, service := range file.Services {
		all[name] = appplan.Service{
			Declared: true, Catalog: service.Catalog, Settings: service.Settings, Backup: service.Backup,
		}
	}
	return all
}

// WarnAboutManifest points out what a user may expect of a manifest, and a push does not do.
func (t Target) WarnAboutManifest(namespace string, report progress.Reporter) {
	if named := t.Manifest.Namespace; named != "" && named != namespace {
		report.Warnf("the manifest names the namespace %s, which a push ignores; to push there, pass -n %[1]s", named)
	}
	if t.Manifest.Path != "" || t.Change.Origin.Path == "" {
		return
	}
	for _, name := range manifest.DefaultNames {
		unread := filepath.Join(t.Change.Origin.Path, name)
		if _, err := os.Stat(unread); err == nil {
			report.Warnf("%s is not read, because --path does not change where the manifest is looked for; "+
				"to use it, name it as the argument", unread)
		}
	}
}

var extension = regexp.MustCompile(`(?i)(\.tar)?\.(git|zip|jar|war|tar|tgz|tbz2?|txz|gz|bz2|xz)$`)

func defaultName(origin appspec.Origin) string {
	if origin.Container != "" {
		repository, _, _ := strings.Cut(origin.Container, "@")
		name, _, _ := strings.Cut(path.Base(repository), ":")
		return names.Simplify(name)
	}
	return names.Simplify(extension.ReplaceAllString(filepath.Base(cmp.Or(origin.Path, origin.Git.URL)), ""))
}
