package appspec

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // not every machine has the zones

	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

// Health is how instances are checked and ended. Times are as they were written.
type Health struct {
	HealthCheckTimeout string `json:"healthcheck_timeout,omitempty" yaml:"healthcheck_timeout,omitempty"`
	// Liveness is port or a path. An instance that fails it is restarted.
	Liveness        string `json:"liveness,omitempty" yaml:"liveness,omitempty"`
	LivenessTimeout string `json:"liveness_timeout,omitempty" yaml:"liveness_timeout,omitempty"`
	// Shutdown is how long an instance may take after SIGTERM, unless its process says otherwise.
	Shutdown string `json:"shutdown,omitempty" yaml:"shutdown,omitempty"`
}

// Liveness is the check by which a hung instance is found.
type Liveness struct {
	Check   string `json:"check"`
	Timeout int64  `json:"timeout"`
}

func (h Health) liveness() *Liveness {
	if h.Liveness == "" || h.Liveness == checkNone {
		return nil
	}
	return &Liveness{h.Liveness, cmp.Or(seconds(h.LivenessTimeout), 5)}
}

func (r Runtime) usesHealth() bool {
	uses := r.Health != Health{}
	for _, process := range r.Processes {
		uses = uses || process.Shutdown != ""
	}
	for _, task := range r.Tasks {
		uses = uses || task.Timezone != "" || task.Timeout != ""
	}
	return uses
}

// seconds rounds a valid time up. It is 0 for none.
func seconds(text string) int64 {
	duration, _ := settings.ParseDuration(text)
	return int64(math.Ceil(duration.Seconds()))
}

func (v *validator) health(r Runtime) {
	if check := r.Liveness; check != "" && check != checkPort && check != checkNone && !strings.HasPrefix(check, "/") {
		v.Addf("liveness must be port, none or a path such as /healthz, not %q", check)
	}
	v.duration("healthcheck_timeout", r.HealthCheckTimeout)
	v.duration("liveness_timeout", r.LivenessTimeout)
	v.duration("shutdown", r.Shutdown)
	for _, name := range slices.Sorted(maps.Keys(r.Processes)) {
		v.duration("process "+name+": shutdown", r.Processes[name].Shutdown)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Tasks)) {
		task := r.Tasks[name]
		v.duration("task "+name+": timeout", task.Timeout)
		if _, err := time.LoadLocation(task.Timezone); err != nil || strings.EqualFold(task.Timezone, "local") {
			v.Addf("task %s: %q is not a time zone such as Europe/Berlin or UTC", name, task.Timezone)
		}
	}
}

func (v *validator) duration(what, text string) {
	const year = 365 * 24 * 60 * 60
	if text != "" && (seconds(text) < 1 || seconds(text) > year) {
		v.Addf("%s must be a time such as 30s or 2m, not %q", what, text)
	}
}
