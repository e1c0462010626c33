package appplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

// takeProcfile gives the draft the Procfile of its new code. The change is the one that the draft has had applied.
func (d *Draft) takeProcfile(s Stored, found appspec.Procfile, change appspec.Change) {
	spec, before := &d.Record.Spec, s.Values.Record.Spec

	// A migration must not start to run only because the plugin has learnt to read it.
	neverRan := found.ReleaseIgnored || before.Procfile.ReleaseIgnored ||
		s.HasRun() && !before.Procfile.Read && len(before.Runtime.Release) == 0
	found.ReleaseIgnored = neverRan && found.Commands[appspec.Release] != "" && len(spec.Runtime.Release) == 0
	if found.ReleaseIgnored {
		d.warnf("the Procfile's release command is not run, because %s has been deployed without it so far; to run it, "+
			"add 'release: procfile' under configuration in epinio.yml, or 'release: none' to end this warning", s.Name)
	}

	found.Instances = maps.Clone(before.Procfile.Instances)
	maps.DeleteFunc(found.Instances, func(process string, _ int32) bool {
		_, declared := spec.Runtime.Processes[process]
		return declared || found.Commands[process] == ""
	})

	// A web process that runs without a line in the Procfile is the buildpack's own, and stays.
	keepsWeb := s.HasRun() && !before.Procfile.WorkersOnly && before.Procfile.Commands[appspec.Web] == ""
	found.WorkersOnly = found.WorkersOnly && !keepsWeb && !asksForWeb(*spec, change)
	spec.Procfile = found
	switch {
	case found.WorkersOnly && !before.Procfile.WorkersOnly:
		spec.Instances, spec.Routes = 0, &[]string{}
		d.notef("The Procfile has no web process, so %s gets no URL.", s.Name)
	case !found.WorkersOnly && before.Procfile.WorkersOnly:
		d.addWeb(change)
	}
	if found.WorkersOnly {
		d.startWorker()
	}

	if added := appspec.Without(spec.IdleProcesses(), before.IdleProcesses()...); len(added) > 0 {
		d.notef("The Procfile also has %s, with no instance. To start one: kubectl epinio app scale %s 1 --process %s",
			strings.Join(added, ", "), s.Name, added[0])
	}
}

func asksForWeb(spec appspec.Spec, change appspec.Change) bool {
	runtime := spec.Runtime
	return len(runtime.Command) > 0 || runtime.Port != 0 || strings.HasPrefix(runtime.HealthCheck, "/") ||
		runtime.Autoscale != nil || spec.Routes != nil && len(*spec.Routes) > 0 ||
		change.Instances != nil && *change.Instances > 0
}

// startWorker gives an app that would have nothing to run one of its Procfile's processes.
func (d *Draft) startWorker() {
	spec := &d.Record.Spec
	workers := spec.IdleProcesses()
	if len(workers) > 0 && len(spec.Processes()) == 0 && len(spec.Runtime.Tasks) == 0 {
		first := workers[max(0, slices.Index(workers, "worker"))]
		spec.Procfile.Instances = map[string]int32{first: 1}
		d.notef("Its process %s is started.", first)
	}
}

// addWeb gives an app of workers an instance and a route, as far as the change leaves that open.
func (d *Draft) addWeb(change appspec.Change) {
	spec := &d.Record.Spec
	spec.Procfile.WorkersOnly = false
	if change.Instances == nil {
		spec.Instances = max(spec.Instances, 1)
	}
	if change.Routes == nil && spec.Routes != nil && len(*spec.Routes) == 0 {
		spec.Routes = nil
	}
}
