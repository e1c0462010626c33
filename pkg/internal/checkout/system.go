package checkout

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/systemplan"
)

// SystemOptions are a manifest of any kind, the part of it that is meant, and what overrides that.
type SystemOptions struct {
	Options
	// At most one of Environment and Preview is set.
	Environment, Preview string
	// Only names some of the apps. None means all.
	Only []string
}

// A System is a manifest as it is in one environment or preview. Its references are still to be expanded.
type System struct {
	systemplan.System
	File manifest.Manifest
	// Environment is the one named EnvironmentName, or the zero value.
	Environment              manifest.Environment
	EnvironmentName, Preview string
	// Selected are the keys of the apps to act on.
	Selected []string

	targets map[string]Target
}

// Target returns one of the system's apps, as it is or expanded, in the form in which one app is pushed.
func (s System) Target(app systemplan.App) Target {
	t := s.targets[app.Key]
	t.Name, t.Change, t.Services = app.Name, app.Change, app.Services
	return t
}

// SystemName is what the apps of a manifest are recorded as a part of.
func (o Options) SystemName(file manifest.Manifest) (string, error) {
	if len(file.Apps) > 0 {
		name := cmp.Or(file.Name, names.Simplify(filepath.Base(file.Folder())))
		return name, names.Check("system", name)
	}
	t, err := o.over(file)
	return t.Name, err
}

// Resolve reads the manifest, lays the environment and the options over it, and checks the apps against each other.
func (o SystemOptions) Resolve(report progress.Reporter) (System, error) {
	s := System{EnvironmentName: o.Environment, Preview: o.Preview}
	if o.Preview != "" {
		s.EnvironmentName = manifest.PreviewEnvironment
	}
	if o.Environment != "" && o.Environment != s.EnvironmentName {
		return s, fault.Invalid.Errorf("a preview cannot be in the environment %s", o.Environment).
			Advise("Give previews their namespace under environments.preview.")
	}
	var err error
	s.File, err = o.LoadManifest(report)
	if err != nil {
		return s, err
	}
	s.Environment, err = s.File.Environment(s.EnvironmentName)
	if err != nil {
		return s, err
	}
	s.Name, err = o.SystemName(s.File)
	if err != nil {
		return s, err
	}
	if err := o.addApps(&s, report); err != nil {
		return s, err
	}
	if err := s.Check(); err != nil || o.Preview == "" {
		return s, err
	}
	if o.Change.Routes != nil && len(*o.Change.Routes) > 0 {
		return s, fault.Invalid.Errorf("a preview gets hosts of its own").Advise("Leave out --route.")
	}
	shared := appspec.BindingNames{
		Services: s.Environment.Shared.Services, Configurations: s.Environment.Shared.Configurations,
	}
	var warnings []string
	s.System, warnings, err = s.AsPreview(o.Preview, shared)
	for _, warning := range warnings {
		report.Warnf("%s", warning)
	}
	return s, err
}

func (o SystemOptions) addApps(s *System, report progress.Reporter) error {
	members, err := s.File.Members(s.EnvironmentName)
	if err != nil {
		return err
	}
	for _, service := range s.File.UnusedServices(s.EnvironmentName, members) {
		report.Warnf("no app lists the service %s under configuration.services, so it is not created", service)
	}
	s.Expands, s.targets = s.File.IsSystem(), map[string]Target{}
	for i := range members {
		member := &members[i]
		if member.Key == "" { // the file's one app
			member.Key, member.Manifest.Name = cmp.Or(s.File.Name, s.Name), s.Name
		}
		s.Apps = append(s.Apps, systemplan.App{Key: member.Key, Name: member.Manifest.Name, Needs: member.Needs})
	}
	s.Selected, err = s.Select(o.Only)
	if err := cmp.Or(err, o.checkFlags(*s)); err != nil {
		return err
	}

	given := map[string]string{}
	for i, member := range members {
		options := Options{Dir: o.Dir}
		if slices.Contains(s.Selected, member.Key) {
			options = o.Options
		}
		t, err := options.over(member.Manifest)
		if err != nil {
			return err
		}
		if s.Expands {
			t.Change.System = s.Name
		}
		maps.Copy(given, t.Change.Environment)
		s.targets[member.Key], s.Apps[i].Change, s.Apps[i].Services = t, t.Change, t.Services
	}
	s.System = s.WithVariables(given)
	return nil
}

// checkFlags refuses those that make sense for only one app.
func (o SystemOptions) checkFlags(s System) error {
	if len(s.File.Apps) > 0 && o.Name != "" {
		return fault.Invalid.Errorf("the manifest names its apps, so --name cannot").
			Advise("To push one of them, pass --only. For a copy of all, pass --preview.")
	}
	c := o.Change
	var given []string
	for flag, isSet := range map[string]bool{
		"an origin": c.Origin != appspec.Origin{}, "--instances": c.Instances != nil, "--route": c.Routes != nil,
		"--bind": c.Configurations != nil, "--app-chart": c.Chart != "", "--chart-value": len(c.Settings) > 0,
	} {
		if isSet {
			given = append(given, flag)
		}
	}
	if len(given) > 0 && len(s.Selected) > 1 {
		return fault.Invalid.Errorf("%s can be given for one app, and not for several", slices.Min(given)).
			Advise("Name one of %s with --only.", strings.Join(s.Selected, ", "))
	}
	return nil
}
