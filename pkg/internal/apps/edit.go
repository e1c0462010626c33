package apps

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// editSpec is the request for a change that needs nothing but the spec.
func editSpec(action string, edit func(appspec.Spec, appspec.Place) (appspec.Spec, error)) request {
	return request{action: action, edit: func(_ context.Context, p *plan) (err error) {
		p.next.Spec, err = edit(p.next.Spec, p.place())
		return err
	}}
}

// Create records an app that has no code yet.
func (m Manager) Create(ctx context.Context, name string, change appspec.Change) (Result, error) {
	return m.apply(ctx, name, request{action: "create", mayCreate: true, edit: func(_ context.Context, p *plan) error {
		if p.Exists() {
			return fault.InUse.Errorf("the app %s already exists", name).Advise("Change it: kubectl epinio app update %s", name)
		}
		p.next.Spec = p.next.Spec.Apply(change, p.place())
		return nil
	}})
}

// An Update is a change without new code.
type Update struct {
	// Action is the command, for the app's history.
	Action    string
	Change    appspec.Change
	Unset     []string
	NoRestart bool
}

// Update merges a change into an app and rolls it out.
func (m Manager) Update(ctx context.Context, name string, update Update) (Result, error) {
	r := editSpec(update.Action, func(spec appspec.Spec, place appspec.Place) (appspec.Spec, error) {
		if count := update.Change.Instances; count != nil && *count > 0 && spec.Instances > 0 && spec.Runtime.Autoscale != nil {
			return spec, fault.Invalid.Errorf("%s is autoscaled, so its number of instances cannot be set", name).
				Advise("Change or remove configuration.autoscale in its manifest, and push.")
		}
		for _, key := range update.Unset {
			if _, set := spec.Environment[key]; !set {
				m.Report.Warnf("%s has no variable %s", name, key)
			}
		}
		return spec.Unset(update.Unset...).Apply(update.Change, place), nil
	})
	r.saveOnly = update.NoRestart
	return m.apply(ctx, name, r)
}

// Stop ends all of an app's processes, and remembers how many there were.
func (m Manager) Stop(ctx context.Context, name string) (Result, error) {
	return m.apply(ctx, name, editSpec("stop", func(spec appspec.Spec, _ appspec.Place) (appspec.Spec, error) {
		spec.Stopped = true
		return spec, nil
	}))
}

// Start undoes Stop, or a scale to zero.
func (m Manager) Start(ctx context.Context, name string) (Result, error) {
	return m.apply(ctx, name, editSpec("start", func(spec appspec.Spec, _ appspec.Place) (appspec.Spec, error) {
		if spec.Stopped = false; len(spec.Runtime.Processes) == 0 { // with workers, no web instance may be just what is wanted
			spec.Instances = max(spec.Instances, 1)
		}
		return spec, nil
	}))
}

// ScaleProcess sets the instances of a process other than web, until the manifest is pushed again.
func (m Manager) ScaleProcess(ctx context.Context, name, process string, instances int32) (Result, error) {
	return m.apply(ctx, name, editSpec("scale", func(spec appspec.Spec, _ appspec.Place) (appspec.Spec, error) {
		scaled, ok := spec.Runtime.Processes[process]
		if !ok {
			return spec, fault.NotFound.Errorf("%s has no process %q", name, process).Advise("Declare it under configuration.processes in the manifest.")
		}
		scaled.Instances = &instances
		spec.Runtime.Processes = maps.Clone(spec.Runtime.Processes)
		spec.Runtime.Processes[process] = scaled
		return spec, nil
	}))
}

// Restart replaces every instance, and so also deploys whatever was only saved.
func (m Manager) Restart(ctx context.Context, name string) (Result, error) {
	return m.apply(ctx, name, request{action: "restart", restart: true, edit: func(_ context.Context, p *plan) error {
		if p.next.Image.Reference == "" {
			return notDeployed(name)
		}
		if spec := p.next.Spec; spec.Stopped || spec.Instances == 0 && len(spec.Runtime.Processes) == 0 {
			return fault.Invalid.Errorf("%s has no instances to restart", name).Advise("Start it: kubectl epinio app start %s", name)
		}
		return nil
	}})
}

func notDeployed(name string) error {
	return fault.NotFound.Errorf("%s has not been deployed yet", name).Advise("Push it: kubectl epinio push --name %s", name)
}

// Refresh rolls an app if something that it is bound to has changed.
func (m Manager) Refresh(ctx context.Context, name, action string) (Result, error) {
	return m.apply(ctx, name, request{action: action, onlyIfRebound: true})
}

// Bindings name configurations and services.
type Bindings struct{ Configurations, Services []string }

func (b Bindings) String() string {
	return strings.Join(slices.Concat(b.Configurations, b.Services), ", ")
}

// Bind adds bindings to an app, in one rollout.
func (m Manager) Bind(ctx context.Context, name string, b Bindings) (Result, error) {
	return m.apply(ctx, name, editSpec("bind", func(spec appspec.Spec, _ appspec.Place) (appspec.Spec, error) {
		spec.Configurations, spec.Services = appspec.Set(spec.Configurations, b.Configurations), appspec.Set(spec.Services, b.Services)
		return spec, nil
	}))
}

// Unbind takes bindings from an app. What they name need not exist any more.
func (m Manager) Unbind(ctx context.Context, name string, b Bindings) (Result, error) {
	return m.apply(ctx, name, request{action: "unbind", edit: func(_ context.Context, p *plan) error {
		if !b.anyIn(p.stored.Values) {
			return fault.NotFound.Errorf("%s is not bound to %s", name, b).Advise("See what it is bound to: kubectl epinio app show %s", name)
		}
		spec := &p.next.Spec
		spec.Configurations = appspec.Without(spec.Configurations, b.Configurations...)
		spec.Staging.Bindings = appspec.Without(spec.Staging.Bindings, b.Configurations...)
		spec.Services = appspec.Without(spec.Services, b.Services...)
		return nil
	}})
}

// anyIn also counts a binding that was dropped with --no-restart, since the pods still have it.
func (b Bindings) anyIn(values appspec.Values) bool {
	spec := values.Record.Spec
	return slices.ContainsFunc(b.Configurations, func(name string) bool {
		return slices.Contains(spec.Configurations, name) || slices.Contains(spec.Staging.Bindings, name) ||
			slices.Contains(values.Epinio.ConfigPaths, appspec.ConfigPath{Name: name, Path: name})
	}) || slices.ContainsFunc(b.Services, func(name string) bool {
		return slices.Contains(spec.Services, name) || slices.Contains(values.Workload.Services, name)
	})
}
