// Package settings defines, checks and merges what Ops have decided for the cluster and for a namespace.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// Settings are the effective values. Each field is one key of the ConfigMap; those that are not text hold YAML.
type Settings struct {
	Domain           string   `key:"domain" default:"localhost"`
	HostForm         HostForm `key:"hostForm" default:"dash"`
	CheckAllRoutes   bool     `key:"checkAllRoutes" default:"true"`
	IngressClass     string   `key:"ingressClass"`
	Gateway          string   `key:"gateway"`
	IngressNamespace string   `key:"ingressNamespace"`
	TLSIssuer        string   `key:"tlsIssuer"`
	HTTPPort         uint16   `key:"httpPort" default:"80"`
	HTTPSPort        uint16   `key:"httpsPort" default:"443"`

	IngressAnnotations Annotations `key:"ingressAnnotations"`
	// AllowedAnnotations are the prefixes of those that users may set. Nil allows all.
	AllowedAnnotations      []string `key:"allowedAnnotations"`
	HTTPSRedirectMiddleware string   `key:"httpsRedirectMiddleware"`
	GatewayHTTPListener     string   `key:"gatewayHTTPListener"`

	Registry        string `key:"registry"`
	RegistryPull    string `key:"registryPull"`
	RegistrySecret  string `key:"registrySecret"`
	RegistryCA      string `key:"registryCA"`
	BuiltinRegistry bool   `key:"builtinRegistry" default:"true"`
	ImageMirror     string `key:"imageMirror"`

	Builder             string                      `key:"builder"`
	RunImage            string                      `key:"runImage"`
	BuildEngine         string                      `key:"buildEngine" default:"auto"`
	KanikoImage         string                      `key:"kanikoImage" default:"docker.io/martizih/kaniko:v1.28.3-debug"`
	BuildResources      corev1.ResourceRequirements `key:"buildResources" default:"{requests: {cpu: 100m, memory: 512Mi}, limits: {cpu: 4, memory: 4Gi}}"` //nolint:lll // a tag cannot be split
	BuildPlacement      Placement                   `key:"buildPlacement"`
	BuildServiceAccount string                      `key:"buildServiceAccount"`
	KeepWarm            time.Duration               `key:"keepWarm" default:"0s"`
	HTTPProxy           string                      `key:"httpProxy"`
	HTTPSProxy          string                      `key:"httpsProxy"`
	NoProxy             string                      `key:"noProxy"`

	Storage      bool              `key:"storage" default:"true"`
	StorageClass string            `key:"storageClass"`
	StorageSize  resource.Quantity `key:"storageSize" default:"5Gi"`

	BackupStorageClass string `key:"backupStorageClass"`
	RcloneImage        string `key:"rcloneImage" default:"docker.io/rclone/rclone:1.73"`

	BusyboxImage string `key:"busyboxImage" default:"docker.io/library/busybox:1.37-musl"`
	SocatImage   string `key:"socatImage" default:"docker.io/alpine/socat:1.8.0.3"`

	AppChart        string        `key:"appChart" default:"standard"`
	AppPlacement    Placement     `key:"appPlacement"`
	AppMemory       string        `key:"appMemory"`
	SpreadOverZones bool          `key:"spreadOverZones" default:"true"`
	Probation       time.Duration `key:"probation" default:"5s"`
	BuiltinCatalog  bool          `key:"builtinCatalog" default:"true"`

	// Entries says where each value came from.
	Entries []Entry
	// byOps has the keys whose values Ops have set.
	byOps map[string]bool
}

// A HostForm says how an app's name and namespace make its default host.
type HostForm string

// The forms. Only the first can give two apps the same host.
const (
	Dash HostForm = "dash" // APP-NAMESPACE.DOMAIN
	Dot  HostForm = "dot"  // APP.NAMESPACE.DOMAIN
	Hash HostForm = "hash" // APP-NAMESPACE-HASH.DOMAIN, which a wildcard certificate covers
)

// SetByOps reports whether a setting has its value from Ops, and not from a default or the user.
func (s Settings) SetByOps(key string) bool { return s.byOps[key] }

// An Entry is one setting as it was written.
type Entry struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// A Layer is one place where settings are written.
type Layer struct {
	Source string
	Values map[string]string
	// ByOps is true of the ConfigMaps.
	ByOps bool
}

// displaces names the keys that lose their meaning when a later layer sets another.
var displaces = map[string][]string{"registry": {"registryPull"}, "ingressClass": {"gateway"}}

// Keys lists every setting.
func Keys() []string {
	var keys []string
	for field := range reflect.TypeFor[Settings]().Fields() {
		if key := field.Tag.Get("key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// UnknownKeys describes a layer's keys that mean nothing to this version.
func (l Layer) UnknownKeys() []string {
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(l.Values)) {
		if !slices.Contains(Keys(), key) {
			unknown = append(unknown,
				fmt.Sprintf("unknown setting %q in %s; %s", key, l.Source, names.Suggest(key, Keys())))
		}
	}
	return unknown
}

// Merge lays each layer over the defaults and those before it.
func Merge(layers ...Layer) (Settings, error) {
	s := Settings{byOps: map[string]bool{}}
	written := map[string]Entry{}
	for _, layer := range layers {
		for key := range layer.Values {
			for _, displaced := range displaces[key] {
				delete(written, displaced)
				delete(s.byOps, displaced)
			}
		}
		for key, value := range layer.Values {
			written[key] = Entry{key, strings.TrimSpace(value), layer.Source}
			s.byOps[key] = layer.ByOps && written[key].Value != ""
		}
	}
	var problems fault.Problems
	for field, value := range reflect.ValueOf(&s).Elem().Fields() {
		key := field.Tag.Get("key")
		if key == "" {
			continue
		}
		entry := cmp.Or(written[key], Entry{Key: key, Source: "default"})
		entry.Value = cmp.Or(entry.Value, field.Tag.Get("default"))
		if err := entry.store(value); err != nil {
			problems.Addf("setting %s in %s: %.200q is not valid: %v", key, entry.Source, entry.Value, err)
		}
		s.Entries = append(s.Entries, entry)
	}
	return s, problems.Err()
}

func (e Entry) store(field reflect.Value) (err error) {
	if e.Value == "" {
		return nil
	}
	if field.Kind() == reflect.String {
		field.SetString(e.Value)
		return check(e.Key, e.Value)
	}
	if err := yamltext.Check(e.Value); err != nil {
		return err
	}
	switch target := field.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = ParseDuration(e.Value)
		return err
	case *Annotations:
		return target.parse(e.Value)
	case *Placement:
		e.Value, err = quoteLabels(e.Value)
	default:
		err = quantity.Check(e.Value)
	}
	if err != nil {
		return err
	}
	return yaml.UnmarshalStrict([]byte(e.Value), field.Addr().Interface())
}

// ParseDuration reads a time such as 30s or 2m. A number alone is of seconds.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("write a time such as 30s or 2m, or 0")
	}
	return duration, nil
}

func check(key, value string) error {
	switch key {
	case "domain", "ingressClass", "ingressNamespace", "tlsIssuer", "registrySecret",
		"buildServiceAccount", "storageClass", "backupStorageClass", "appChart", "gatewayHTTPListener":
		if len(validation.IsDNS1123Subdomain(value)) > 0 {
			return errors.New("use lowercase letters, digits, '-' and '.'")
		}
	case "appMemory":
		if !quantity.IsMemory(value) {
			return errors.New("write an amount of at least 8Mi, such as 512Mi or 2Gi")
		}
	case "hostForm":
		if !slices.Contains([]HostForm{Dash, Dot, Hash}, HostForm(value)) {
			return errors.New("use dash, dot or hash")
		}
	case "gateway":
		if parts := strings.Split(value, "/"); len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			return errors.New("write NAMESPACE/NAME or NAMESPACE/NAME/LISTENER")
		}
	case "registry", "registryPull", "imageMirror":
		_, err := ParsePrefix(value)
		return err
	case "buildEngine":
		return CheckBuildEngine(value)
	case "builder", "runImage", "rcloneImage", "kanikoImage", "busyboxImage", "socatImage":
		_, err := name.ParseReference(value)
		return err
	}
	return nil
}

// CheckBuildEngine refuses what is no wish for an engine.
func CheckBuildEngine(value string) error {
	if !slices.Contains([]string{"auto", "kaniko", "local", "docker", "podman"}, value) {
		return errors.New("use auto, kaniko, local, docker or podman")
	}
	return nil
}

// An Edit removes some settings and sets others.
type Edit struct {
	Set   map[string]string
	Unset []string
}

// Apply returns the edited values, or all that is wrong with them.
func (e Edit) Apply(values map[string]string) (map[string]string, error) {
	edited := map[string]string{}
	maps.Copy(edited, values)
	for _, key := range e.Unset {
		delete(edited, key)
	}
	maps.Copy(edited, e.Set)
	problems := fault.Problems(Layer{Source: "what was given", Values: e.Set}.UnknownKeys())
	_, err := Merge(Layer{Source: "what was given", Values: edited})
	problems.Add(err)
	return edited, problems.Err()
}

const (
	// ConfigMap is the name of the settings, in the platform's namespace and in any other.
	ConfigMap = "epinio-settings"
	// PlatformNamespace holds what applies to the whole cluster.
	PlatformNamespace = "epinio"
)
