package devloop

import (
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/systems"
)

// A Subject is what is watched: an App or a System.
type Subject interface {
	options() *checkout.Options
	// begin reads the manifest, which from then on must stay about the same thing. It may move the manager to another
	// namespace.
	begin(*apps.Manager) ([]checkout.Target, error)
	// targets reads it again.
	targets() ([]checkout.Target, error)
	push(context.Context, apps.Manager, round) outcome
}

// A round is what a push needs to know of the watch.
type round struct {
	isFirst bool
	// worked names the apps that have been pushed, and so must not be made again if someone deletes them.
	worked  []string
	standby *build.Standby
}

type outcome struct {
	worked []string
	err    error
	// tell passes it on to the user.
	tell func()
}

// An App is watched alone.
type App struct {
	Push apps.Push
	// Pushed is told of each push, whether it worked or not.
	Pushed func(apps.Result, error)
}

func (a *App) options() *checkout.Options { return &a.Push.Options }

func (a *App) begin(m *apps.Manager) ([]checkout.Target, error) {
	target, err := a.Push.Resolve(m.Report)
	a.Push.Expected = &target
	return []checkout.Target{target}, err
}

func (a *App) targets() ([]checkout.Target, error) {
	target, err := a.Push.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return []checkout.Target{target}, nil
}

func (a *App) push(ctx context.Context, m apps.Manager, r round) outcome {
	push := a.Push
	push.Exclude, push.Standby = editorTempFiles, r.standby
	push.ClearCache, push.MustExist = push.ClearCache && r.isFirst, len(r.worked) > 0
	result, err := m.Push(ctx, push)
	pushed := outcome{err: err, tell: func() { a.Pushed(result, err) }}
	if err == nil {
		pushed.worked = []string{push.Expected.Name}
		a.Push.Stored = result.Values.Record.Spec.Staging
	}
	return pushed
}

// A System is watched as a whole.
type System struct {
	Push systems.Push
	// Pushed is told of each push, whether it worked or not.
	Pushed func(systems.Result, error)

	first checkout.System
}

func (s *System) options() *checkout.Options { return &s.Push.Options }

func (s *System) begin(m *apps.Manager) (targets []checkout.Target, err error) {
	s.first, err = s.Push.Resolve(nil)
	if err != nil {
		return nil, err
	}
	if namespace := s.first.Environment.Namespace; namespace != "" {
		m.Cluster = m.Cluster.In(namespace)
	}
	return s.targets()
}

func (s *System) targets() ([]checkout.Target, error) {
	system, err := s.Push.Resolve(nil)
	if err != nil {
		return nil, err
	}
	now, then := system.Environment, s.first.Environment
	isSame := system.Name == s.first.Name && system.File.Path == s.first.File.Path &&
		now.Namespace == then.Namespace && now.Protected == then.Protected
	if !isSame { // as when another branch is checked out
		return nil, fault.Invalid.Errorf("the manifest is now about another system or place than this watch").
			Advise("Nothing is pushed until that is as it was. To push this as it is, start the watch again.")
	}
	var targets []checkout.Target
	for _, key := range system.Selected {
		app, _ := system.Find(key)
		targets = append(targets, system.Target(app))
	}
	return targets, nil
}

func (s *System) push(ctx context.Context, m apps.Manager, r round) outcome {
	push := s.Push
	push.Exclude, push.Standby = editorTempFiles, r.standby
	push.ClearCache, push.MustExist = push.ClearCache && r.isFirst, r.worked
	var result systems.Result
	_, err := s.targets()
	if err == nil {
		result, err = systems.Manager(m).Push(ctx, push)
	}
	pushed := outcome{err: err, tell: func() { s.Pushed(result, err) }}
	for _, app := range result.Apps {
		if app.Err == nil {
			pushed.worked = append(pushed.worked, app.Now.Meta.Name)
		}
	}
	return pushed
}
