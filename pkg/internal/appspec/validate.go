package appspec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/quantity"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

const (
	// variableLimit is Linux's own limit for one NAME=VALUE.
	variableLimit = 128<<10 - 1
	// environmentLimit keeps a release, which holds the environment three times, within one Secret.
	environmentLimit = 192 << 10
)

// Validate reports everything that is wrong with a spec and can be told without a cluster.
func (s Spec) Validate() error {
	var v validator
	if s.Instances < 0 {
		v.Addf("instances must be 0 or more, not %d", s.Instances)
	}
	v.environment(s.Environment)
	v.environment(s.Project.Environment)
	if s.Routes != nil {
		for _, route := range *s.Routes {
			_, err := ParseRoute(route)
			v.Add(err)
		}
	}
	for _, configuration := range slices.Concat(s.Configurations, s.Staging.Bindings) {
		v.Add(names.Check("configuration", configuration))
	}
	for _, service := range s.Services {
		v.Add(names.Check("service", service))
		if slices.Contains(s.Configurations, service) {
			v.Addf("the service %s and the configuration of that name would share a folder: bind only one of them", service)
		}
	}
	v.image("builder", s.Staging.Builder)
	v.image("builder", s.Project.Builder)
	v.image("container image", s.Origin.Container)
	if registry := s.Staging.Registry; registry != "" {
		if _, err := settings.ParsePrefix(registry); err != nil {
			v.Addf("registry %q is not valid: %v", registry, err)
		}
	}
	if _, err := settings.ParseDuration(s.Probation); s.Probation != "" && err != nil {
		v.Addf("probation %q is not valid: %v", s.Probation, err)
	}
	v.dockerfile(s)
	v.runtime(s.Runtime)
	v.disks(s)
	v.health(s.Runtime)
	v.edge(s)
	v.metadata(s.Runtime.Metadata)
	for _, process := range slices.Sorted(maps.Keys(s.Procfile.Instances)) {
		if instances := s.Procfile.Instances[process]; instances < 0 {
			v.Addf("process %s: instances must be 0 or more, not %d", process, instances)
		}
	}
	return v.Err()
}

type validator struct{ fault.Problems }

// A variable becomes a Secret's key and a file's name as well.
var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,252}$`)

// IsText reports whether a value can be a variable's.
func IsText(value string) bool { return utf8.ValidString(value) && !strings.ContainsRune(value, 0) }

// environment never repeats a value: it may be a secret.
func (v *validator) environment(variables map[string]string) {
	total := 0
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		size := len(key) + 1 + len(variables[key])
		total += size
		switch {
		case !variableName.MatchString(key):
			v.Addf("%q is not a valid variable name: use letters, digits, '_', '.' and '-', and start with a letter or '_'", key)
		case !IsText(variables[key]):
			v.Addf("variable %s is not UTF-8 text: put binary data in a configuration, which the app gets as a file", key)
		case size > variableLimit:
			v.Addf(
				"variable %s is larger than Linux's limit of 128 KiB: put it in a configuration, which the app gets as a file", key)
		}
	}
	if total > environmentLimit {
		v.Addf("the environment is larger than the limit of 192 KiB: put large values in a configuration")
	}
}

func (v *validator) image(what, reference string) {
	if _, err := name.ParseReference(reference); reference != "" && err != nil {
		v.Addf("%s %q is not an image reference such as registry.example.com/name:tag", what, reference)
	}
}

func (v *validator) runtime(r Runtime) {
	if r.Port < 0 || r.Port > 65535 {
		v.Addf("port must be from 1 to 65535, not %d", r.Port)
	}
	if check := r.HealthCheck; check != "" && check != checkPort && check != checkNone && !strings.HasPrefix(check, "/") {
		v.Addf("healthcheck must be port, none or a path such as /healthz, not %q", check)
	}
	v.size("", r.Memory, r.CPU)
	for _, key := range slices.Sorted(maps.Keys(r.Processes)) {
		process := r.Processes[key]
		v.part("process", key)
		v.size("process "+key+": ", process.Memory, process.CPU)
		if process.Instances != nil && *process.Instances < 0 {
			v.Addf("process %s: instances must be 0 or more, not %d", key, *process.Instances)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Tasks)) {
		task := r.Tasks[key]
		v.part("task", key)
		if _, err := ParseSchedule(task.Schedule); err != nil {
			v.Addf("task %s: %v", key, err)
		}
		if len(task.Command) == 0 {
			v.Addf("task %s has no command", key)
		}
	}
	if a := r.Autoscale; a != nil && (a.Min < 0 || a.Max < max(a.Min, 1) || a.CPU < 0) {
		v.Addf("autoscale needs a max of at least 1 and at least min, and no negative number")
	}
	if r.Allow != nil {
		for _, caller := range *r.Allow {
			if _, ok := parseCaller(caller); !ok {
				v.Addf("allow: %q is not APP, NAMESPACE/APP or NAMESPACE/*", caller)
			}
		}
	}
}

func (v *validator) part(what, key string) {
	if key == Web {
		v.Addf("a %s cannot be named web: set the web process's command, "+
			"instances, memory and cpu directly under configuration", what)
	} else if len(validation.IsDNS1123Label(key)) > 0 {
		v.Addf("%q is not a valid %s name: use lowercase letters, digits and '-'", key, what)
	}
}

func (v *validator) size(where, memory, cpu string) {
	if memory != "" && !quantity.IsMemory(memory) {
		v.Addf("%smemory must be an amount of at least 8Mi, such as 512Mi or 2Gi, not %q", where, memory)
	}
	if amount, err := quantity.Parse(cpu); cpu != "" && (err != nil || amount.Sign() <= 0) {
		v.Addf("%scpu must be a number of cores such as 0.5, 500m or 2, not %q", where, cpu)
	}
}

// ParseSchedule reads a schedule as a CronJob does.
func ParseSchedule(text string) (cron.Schedule, error) {
	if !strings.Contains(text, "TZ=") {
		if schedule, err := cron.ParseStandard(text); err == nil {
			return schedule, nil
		}
	}
	return nil, fmt.Errorf("the schedule %q is not five cron fields such as \"30 2 * * *\", or a word such as @daily",
		text)
}
