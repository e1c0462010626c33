package systemplan

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/backupplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// AsPreview returns a copy of the system that can run beside it, and has nothing in common with it but what is shared.
// The warnings say what it goes without.
func (s System) AsPreview(id string, shared appspec.BindingNames) (System, []string, error) {
	if err := names.Check("preview", id); err != nil {
		return s, nil, err
	}
	p := previewer{system: s, id: id, shared: shared}
	s.Apps = slices.Clone(s.Apps)
	for i, app := range s.Apps {
		s.Apps[i] = p.copyOf(app)
	}
	if err := s.Check(); err != nil {
		return s, nil, fault.Explain(err).Advise("A preview's name is added to those of apps and services.")
	}
	return s, appspec.Set(p.warnings), nil
}

type previewer struct {
	system   System
	id       string
	shared   appspec.BindingNames
	warnings []string
}

func (p *previewer) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func (p *previewer) copyOf(app App) App {
	p.warnAboutAddresses(app)
	app.Name, app.Services = names.InPreview(app.Name, p.id), p.services(app.Services)
	change := &app.Change
	change.Preview = p.id
	if change.Routes != nil && len(*change.Routes) > 0 {
		change.Routes = nil // for the default route, which has the new name in it
	}
	var configurations []string
	if change.Configurations != nil {
		configurations = p.onlyShared(*change.Configurations)
	}
	change.Configurations = &configurations
	if change.Declared != nil {
		declared := *change.Declared
		declared.BuildBindings = p.onlyShared(declared.BuildBindings)
		declared.Runtime.Allow = p.callers(declared.Runtime.Allow)
		change.Declared = &declared
	}
	return app
}

const leftOut = "the preview goes without the %s %s; to bind it, list it under environments.preview.shared.%[1]ss"

func (p *previewer) services(wanted map[string]appplan.Service) map[string]appplan.Service {
	services := map[string]appplan.Service{}
	for name, service := range wanted {
		switch {
		case slices.Contains(p.shared.Services, name):
			services[name] = appplan.Service{} // which is bound, and never created
		case service.Declared:
			service.Backup = backupplan.Policy{} // or it would write to the real one's bucket
			services[names.InPreview(name, p.id)] = service
		default:
			p.warnf(leftOut, "service", name)
		}
	}
	return services
}

func (p *previewer) onlyShared(configurations []string) []string {
	others := appspec.Without(configurations, p.shared.Configurations...)
	for _, name := range others {
		p.warnf(leftOut, "configuration", name)
	}
	return appspec.Without(configurations, others...)
}

func (p *previewer) callers(allowed *[]string) *[]string {
	if allowed == nil {
		return nil
	}
	callers := slices.Clone(*allowed)
	for i, caller := range callers {
		if slices.ContainsFunc(p.system.Apps, func(app App) bool { return app.Name == caller }) {
			callers[i] = names.InPreview(caller, p.id)
		}
	}
	return &callers
}

var hostInURL = regexp.MustCompile(`https?://([\w.-]+)`)

// warnAboutAddresses finds those that are written out, and so would lead from the preview to the real app.
func (p *previewer) warnAboutAddresses(app App) {
	for variable, value := range app.declared().Environment {
		for _, match := range hostInURL.FindAllStringSubmatch(value, -1) {
			for _, other := range p.system.Apps {
				isRoute := slices.ContainsFunc(other.declaredRoutes(), func(route string) bool {
					return strings.HasPrefix(route+"/", match[1]+"/")
				})
				if isRoute || match[1] == names.Workload(other.Name) {
					p.warnf("the variable %s of %s leads to the real %s, and not to the preview's; "+
						"write ${apps.%[3]s.url} or ${apps.%[3]s.internal_url}", variable, app.Key, other.Key)
				}
			}
		}
	}
}

// CheckNames refuses a preview that would take over what is not its own. Job is the name of its Job, and uid that of
// the one which exists, if any. Busy means that what an earlier preview of that name has left is still being removed.
func CheckNames(members []kubeobj.Member, objects []metav1.Object, job string, uid types.UID) (busy bool, err error) {
	for _, object := range objects {
		owner := kubeobj.PreviewOf(object)
		if owner != nil && owner.Name == job {
			busy = busy || owner.UID != uid
			continue
		}
		isLooseEnd := owner != nil || len(object.GetOwnerReferences()) == 0 // others go with their own owners
		i := slices.IndexFunc(members, func(member kubeobj.Member) bool { return member.Has(object) })
		if i >= 0 && isLooseEnd {
			return false, fault.InUse.Errorf("the preview needs the name of the %s, which is not its own (%s)",
				members[i], object.GetName()).
				Advise("Give the preview another name.")
		}
	}
	return busy, nil
}

// The time that a preview lasts after a push.
const (
	DefaultTTL = 72 * time.Hour
	longestTTL = 365 * 24 * time.Hour
)

// ParseTTL reads a time such as 90m, 72h or 7d.
func ParseTTL(text string) (time.Duration, error) {
	ttl, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		ttl = time.Duration(days) * 24 * time.Hour
	}
	if err != nil {
		return 0, errors.New("write a time such as 90m, 72h or 7d")
	}
	return ttl, CheckTTL(ttl)
}

// CheckTTL refuses a time that a preview cannot have.
func CheckTTL(ttl time.Duration) error {
	if ttl < time.Second || ttl > longestTTL {
		return errors.New("a preview lasts from 1s to 365d")
	}
	return nil
}

// A Lifetime says how long a preview lasts from now.
type Lifetime struct {
	TTL time.Duration
	// Exact is for a time that the command gives. The manifest's never takes away from a longer one.
	Exact bool
}

// Expiry returns the end of a preview that so far ends at a time, which is zero for a new one.
func (l Lifetime) Expiry(now, sofar time.Time) time.Time {
	if end := now.Add(l.TTL); l.Exact || end.After(sofar) {
		return end
	}
	return sofar
}

// SeedCommand is the one of a preview's seeds that is no service's name.
const SeedCommand = "(command)"

// Seeds lists what a new preview has to be given: the backup of each service, and last the command.
func (s System) Seeds(id string, backups map[string]string, hasCommand bool) ([]string, error) {
	seeds := slices.Sorted(maps.Keys(backups))
	for _, service := range seeds {
		if !s.Services()[names.InPreview(service, id)].Declared {
			return nil, fault.Invalid.Errorf("seed.backups names %s, which is not one of the preview's own services", service).
				Advise("It must be declared under services, be used by an app, and not be shared.")
		}
	}
	if hasCommand {
		seeds = append(seeds, SeedCommand)
	}
	return seeds, nil
}
