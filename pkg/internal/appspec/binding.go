package appspec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A Binding is a configuration or a service, as an app gets it.
//
// Its JSON form goes into the digests that decide a build and a restart: see Digest before adding a field.
type Binding struct {
	Name    string `json:"Name"`
	Service bool   `json:"Service"`
	// Secrets are mounted whole, at upstream's paths.
	Secrets []string `json:"Secrets"`
	// Details become files in servicebinding.io's layout if there is a "type", and variables in any case.
	Details map[string]Detail `json:"Details"`
	// Alias, if set, stands for Name in variables and paths.
	Alias string `json:"alias,omitzero"`
}

func (b Binding) knownAs() string { return cmp.Or(b.Alias, b.Name) }

// ServiceAlias is the manifest's name for one of a preview's own services, so that the code finds it as it does
// anywhere else. It is empty for any other.
func (s Spec) ServiceAlias(service string) string {
	if alias, own := strings.CutSuffix(service, names.InPreview("", s.Preview)); own && s.Preview != "" {
		return alias
	}
	return ""
}

// MayComeFrom reports whether a service whose details are not known yet may give a variable.
func (s Spec) MayComeFrom(service, variable string) bool {
	return strings.HasPrefix(variable, toVariableName(cmp.Or(s.ServiceAlias(service), service)+"_")) ||
		slices.Contains(slices.Collect(maps.Values(wellKnown)), variable)
}

// A Detail is one value of a binding. If Secret is empty, no Secret holds it, and the app gets a copy.
type Detail struct {
	Secret string `json:"Secret"`
	Key    string `json:"Key"`
	Value  string `json:"Value"`
}

// Values returns the details' values by name.
func (b Binding) Values() map[string]string {
	values := map[string]string{}
	for key, detail := range b.Details {
		values[key] = detail.Value
	}
	return values
}

const bindingRoot = "/bindings"

// wellKnown is the variable in which frameworks look for a service of each type.
var wellKnown = map[string]string{
	"postgresql": "DATABASE_URL", "mysql": "DATABASE_URL", "mariadb": "DATABASE_URL", "sqlserver": "DATABASE_URL",
	"redis": "REDIS_URL", "valkey": "REDIS_URL", "mongodb": "MONGODB_URI", "rabbitmq": "AMQP_URL",
}

var (
	upperCaseName = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
	notVariable   = regexp.MustCompile(`[^A-Z0-9]+`)
)

func toVariableName(text string) string {
	name := notVariable.ReplaceAllString(strings.ToUpper(text), "_")
	if name[0] <= '9' { // a variable cannot start with a digit
		return "_" + name
	}
	return name
}

// variables maps each name that a binding would like to have to the key of a detail.
// Those in own carry its name. Those in shared are plain, and it gets them only if no other binding wants them.
func (b Binding) variables() (own, shared map[string]string) {
	own, shared = map[string]string{}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(b.Details)) {
		// Files may hold anything. Linux and the kubelet would refuse to start a process with it as a variable.
		if value := b.Details[key].Value; !IsText(value) || len(value) > 32<<10 {
			continue
		}
		own[toVariableName(b.knownAs()+"_"+key)] = key
		if !b.Service && upperCaseName.MatchString(key) {
			shared[key] = key
		}
	}
	if name, ok := wellKnown[b.Details["type"].Value]; ok && own[toVariableName(b.knownAs()+"_uri")] != "" {
		shared[name] = "uri"
		own[toVariableName(b.knownAs()+"_"+name)] = "uri"
	}
	return own, shared
}

// A BoundVariable is a variable that comes from a binding.
type BoundVariable struct{ Binding, Key string }

// BoundVariables returns the variables that bindings add. The app's own win over them.
func BoundVariables(bindings []Binding, environment map[string]string) map[string]BoundVariable {
	bound, wanted := map[string]BoundVariable{}, map[string][]BoundVariable{}
	for _, binding := range bindings {
		own, shared := binding.variables()
		for name, key := range own {
			bound[name] = BoundVariable{binding.Name, key}
		}
		for name, key := range shared {
			wanted[name] = append(wanted[name], BoundVariable{binding.Name, key})
		}
	}
	for name, claims := range wanted {
		if len(claims) == 1 {
			bound[name] = claims[0]
		}
	}
	maps.DeleteFunc(bound, func(name string, _ BoundVariable) bool {
		_, taken := environment[name]
		return taken || name == "PORT"
	})
	return bound
}

// Clashes lists the plain variables that no binding gets, because several want them.
func Clashes(bindings []Binding, environment map[string]string) []string {
	bound := BoundVariables(bindings, environment)
	var clashes []string
	for _, binding := range bindings {
		_, shared := binding.variables()
		for name := range shared {
			_, given := bound[name]
			if _, own := environment[name]; !given && !own && name != "PORT" {
				clashes = append(clashes, name)
			}
		}
	}
	return Set(clashes)
}

// bind gives the workload its bindings' files and variables.
func (r *Running) bind(record Record, bindings []Binding) {
	w := &r.Workload
	r.Epinio.Configurations, r.Epinio.ConfigPaths = []string{}, []ConfigPath{}
	if len(bindings) == 0 {
		return
	}
	if record.Salt != "" {
		w.Bindings = Digest(record.Salt, bindings)[:16]
	}
	located := w.locate(record, bindings)
	for _, binding := range bindings {
		if binding.Service {
			w.Services = append(w.Services, binding.Name)
		}
		for i, secret := range binding.Secrets {
			path := binding.knownAs()
			if i > 0 {
				path += "-" + strconv.Itoa(i+1)
			}
			r.Epinio.Configurations = Set(r.Epinio.Configurations, []string{secret})
			r.Epinio.ConfigPaths = append(r.Epinio.ConfigPaths, ConfigPath{secret, path})
			w.Mounts = append(w.Mounts, Mount{"/configurations/" + path, []corev1.VolumeProjection{projection(secret)}})
		}
		// Paketo's resolver fails on a folder without a type.
		if _, typed := binding.Details["type"]; typed {
			w.Mounts = append(w.Mounts, binding.typedMount(located))
			w.Variables = []corev1.EnvVar{{Name: "SERVICE_BINDING_ROOT", Value: bindingRoot}}
		}
	}
	bound := BoundVariables(bindings, record.Spec.Environment)
	for _, name := range slices.Sorted(maps.Keys(bound)) {
		detail := located[bound[name]]
		w.Variables = append(w.Variables, corev1.EnvVar{Name: name,
			ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: detail.Secret}, Key: detail.Key,
				Optional: new(true), // the key may be removed without a rollout
			}}})
	}
}

// locate returns where each detail is kept, after finding a place for those that have none.
func (w *Workload) locate(record Record, bindings []Binding) map[BoundVariable]Detail {
	located, derived := map[BoundVariable]Detail{}, map[string]string{}
	for _, binding := range bindings {
		for key, detail := range binding.Details {
			if detail.Secret == "" {
				detail.Key = binding.Name + "_" + key
				derived[detail.Key] = detail.Value
			}
			located[BoundVariable{binding.Name, key}] = detail
		}
	}
	if len(derived) > 0 {
		w.Derived, w.DerivedSecret = derived, record.secretName("bindings", derived)
	}
	for id, detail := range located {
		if detail.Secret == "" {
			detail.Secret = w.DerivedSecret
			located[id] = detail
		}
	}
	return located
}

func (b Binding) typedMount(located map[BoundVariable]Detail) Mount {
	mount := Mount{Path: bindingRoot + "/" + b.knownAs()}
	if !b.Service {
		mount.Sources = []corev1.VolumeProjection{projection(b.Secrets[0])}
		return mount
	}
	items := map[string][]corev1.KeyToPath{}
	for _, key := range slices.Sorted(maps.Keys(b.Details)) {
		detail := located[BoundVariable{b.Name, key}]
		items[detail.Secret] = append(items[detail.Secret], corev1.KeyToPath{Key: detail.Key, Path: key})
	}
	for _, secret := range slices.Sorted(maps.Keys(items)) {
		mount.Sources = append(mount.Sources, projection(secret, items[secret]...))
	}
	return mount
}

func projection(secret string, items ...corev1.KeyToPath) corev1.VolumeProjection {
	return corev1.VolumeProjection{
		Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Items: items},
	}
}
