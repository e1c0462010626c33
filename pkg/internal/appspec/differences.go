package appspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Differences says in a few words what sets a record apart from an earlier one. It names variables, never their values.
// It is empty if they differ only in bookkeeping, such as the folder that was pushed.
func (r Record) Differences(earlier Record) []string {
	found := r.Stable().versionDifferences(earlier.Stable())
	switch now, then := r.Canary, earlier.Canary; {
	case now == nil && then != nil:
		found = append(found, "canary ended")
	case now != nil:
		own := Without(r.versionDifferences(earlier), found...)
		if then == nil || then.Percent != now.Percent || len(own) > 0 {
			text := fmt.Sprintf("canary at %d%%: %s", now.Percent, strings.Join(own, " "))
			found = append(found, strings.TrimSuffix(text, ": "))
		}
	}
	return found
}

func (r Record) versionDifferences(earlier Record) []string {
	now, then := r.Spec, earlier.Spec
	var found []string
	note := func(changed bool, text string, args ...any) {
		if changed {
			found = append(found, fmt.Sprintf(text, args...))
		}
	}
	note(r.Image.Reference != earlier.Image.Reference, "image")
	note(r.Image.Reference == earlier.Image.Reference && r.Image.StageID != earlier.Image.StageID, "build")
	note(now.Instances != then.Instances, "instances %d to %d", then.Instances, now.Instances)
	note(now.Stopped && !then.Stopped, "stopped")
	note(!now.Stopped && then.Stopped, "started")
	for _, list := range []struct{ what, keys string }{
		{"env", changedKeys(then.Environment, now.Environment)},
		{"settings", changedKeys(then.Settings, now.Settings)},
		{"configurations", changedKeys(keyed(then.Configurations), keyed(now.Configurations))},
		{"services", changedKeys(keyed(then.Services), keyed(now.Services))},
	} {
		note(list.keys != "", "%s %s", list.what, list.keys)
	}
	note(!Same(now.Routes, then.Routes), "routes")
	note(now.Probation != then.Probation, "probation")
	note(!Same(now.Runtime, then.Runtime) || !maps.Equal(now.Procfile.Instances, then.Procfile.Instances), "runtime")
	note(!Same(now.Staging, then.Staging), "staging")
	note(!Same(r.Chart, earlier.Chart), "chart %s %s", r.Chart.Name, r.Chart.Version)
	return found
}

func keyed(names []string) map[string]string {
	set := map[string]string{}
	for _, name := range names {
		set[name] = ""
	}
	return set
}

// changedKeys gives "+ADDED -REMOVED ~CHANGED".
func changedKeys(then, now map[string]string) string {
	var marks []string
	for _, key := range slices.Sorted(maps.Keys(merged(then, now))) {
		old, had := then[key]
		value, has := now[key]
		switch {
		case !had:
			marks = append(marks, "+"+key)
		case !has:
			marks = append(marks, "-"+key)
		case old != value:
			marks = append(marks, "~"+key)
		}
	}
	return strings.Join(marks, " ")
}
