package apps

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A Push is a manifest, and what overrides it. epinio.PushOptions has the same fields, and documents them.
type Push struct {
	Manifest, Name            string
	Path, GitURL, GitRevision string
	Image                     string

	Instances          *int32
	Environment        map[string]string
	ReplaceEnvironment bool
	Routes             []string
	Configurations     []string
	Chart              string
	ChartValues        map[string]string

	Builder, Registry, RegistrySecret string
	ClearCache, ResetStaging          bool
}

// Change returns what the overrides ask for. A nil list leaves the stored one alone, and an empty one clears it.
func (push Push) Change() appspec.Change {
	change := appspec.Change{
		Instances: push.Instances, Start: push.Instances != nil, Environment: push.Environment, ReplaceEnvironment: push.ReplaceEnvironment,
		Chart: push.Chart, Settings: push.ChartValues, Builder: push.Builder, Registry: push.Registry, RegistrySecret: push.RegistrySecret,
		ResetStaging: push.ResetStaging,
		Origin:       appspec.Origin{Path: push.Path, Container: push.Image, Git: appspec.Git{URL: push.GitURL, Revision: push.GitRevision}},
	}
	if push.Routes != nil {
		change.Routes = &push.Routes
	}
	if push.Configurations != nil {
		change.Configurations = &push.Configurations
	}
	return change
}

// An order is a Push with its manifest read.
type order struct {
	name     string
	manifest manifest.Manifest
	change   appspec.Change
}

func (push Push) resolve(report progress.Reporter) (o order, err error) {
	if len(appspec.Without([]string{push.Path, push.GitURL, push.Image}, "")) > 1 {
		return o, fault.Invalid.Errorf("the code can have only one origin").Advise("Give one of --path, --git and --container-image-url.")
	}
	if o.manifest, err = manifest.Load(push.Manifest, report); err != nil {
		return o, err
	}
	o.change = push.Change().Over(o.manifest.Change())
	origin := &o.change.Origin
	if origin.Path != "" {
		if origin.Path, err = filepath.Abs(origin.Path); err != nil {
			return o, err
		}
	}
	if o.name = cmp.Or(push.Name, o.manifest.Name, defaultName(*origin)); o.name == "" {
		return o, fault.Invalid.Errorf("no name for the app can be made of %q", source.WithoutCredentials(origin.String())).Advise("Give one with --name.")
	}
	return o, names.Check("app", o.name)
}

// editorTempFiles are the files that editors keep beside those that are open.
var editorTempFiles = []string{"*~", ".*.sw[a-p]", ".*.swx", "4913", ".#*", `\#*#`, "*___jb_tmp___", "*___jb_old___", ".goutputstream-*", "*.crswap", "*.kate-swp"}

func (o order) rules(watching bool) source.Rules {
	rules := source.Rules{Ignore: o.manifest.Configuration.Ignore, Manifests: []string{o.manifest.Path}}
	if watching {
		rules.Exclude = editorTempFiles
	}
	return rules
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

// Push creates or updates an app, builds it if anything that decides the build has changed, and deploys it.
func (m Manager) Push(ctx context.Context, push Push) (Result, error) {
	return m.push(ctx, push, request{action: "push"})
}

func (m Manager) push(ctx context.Context, push Push, r request) (Result, error) {
	o, err := push.resolve(m.Report)
	if err != nil {
		return Result{}, err
	}
	announcement := "Pushing %s to namespace %s (context %s)"
	if r.buildOnly {
		announcement = "Building %s in namespace %s (context %s)"
	}
	m.Report.Notef(announcement, o.name, m.Cluster.Namespace, m.Cluster.Context)
	m.warnAboutManifest(o.manifest, o.change.Origin)

	// The source is read while the cluster is.
	reading, stop := context.WithCancel(ctx)
	fetch := sync.OnceValues(func() (fetched, error) {
		return m.fetch(reading, o.change.Origin, o.rules(r.standby != nil))
	})
	go fetch() //nolint:errcheck // whoever needs the result asks for it
	defer func() {
		stop()
		code, _ := fetch()
		code.remove()
	}()

	r.mayCreate, r.newestChart = true, true
	r.edit = func(ctx context.Context, p *plan) error {
		code, err := fetch()
		if err != nil {
			return err
		}
		spec := p.next.Spec.Apply(o.change, p.place())
		spec.Origin, spec.Project, spec.Ignore = code.origin, code.project, o.manifest.Configuration.Ignore
		p.next.Spec, p.source = spec, code.tree
		if r.buildOnly {
			return nil
		}
		return p.needServices(ctx, o.manifest)
	}
	r.image = func(ctx context.Context, p *plan) error {
		if p.source == nil {
			return p.useImage(ctx)
		}
		return p.buildSource(ctx, push.ClearCache)
	}
	return m.apply(ctx, o.name, r)
}

func (m Manager) warnAboutManifest(file manifest.Manifest, origin appspec.Origin) {
	if file.Namespace != "" && file.Namespace != m.Cluster.Namespace {
		m.Report.Warnf("the manifest names the namespace %s, which a push ignores; to push there, pass -n %[1]s", file.Namespace)
	}
	for _, name := range manifest.DefaultNames {
		unread := filepath.Join(origin.Path, name)
		if _, err := os.Stat(unread); err == nil && origin.Path != "" && file.Path == "" {
			m.Report.Warnf("%s is not read, because --path does not change where the manifest is looked for; to use it, name it as the argument", unread)
		}
	}
}

// Build builds as a push would, and deploys nothing. The result's record has the image.
func (m Manager) Build(ctx context.Context, push Push) (Result, error) {
	return m.push(ctx, push, request{action: "build", saveOnly: true, buildOnly: true})
}
