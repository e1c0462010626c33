package platform

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/epinio/kubectl-epinio/pkg/internal/catalog"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/settingstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// prepare checks that the platform can be applied, makes the namespace that its release is kept in, and returns the
// user.
func (p *Platform) prepare(ctx context.Context, edit settings.Edit, mustExist bool) (user string, err error) {
	v, err := p.wantedValues(ctx, edit)
	if err != nil {
		return "", err
	}
	access, err := p.cluster.Access(ctx)
	if err == nil {
		err = access.Require(ctx, slices.Concat(release.Permissions(),
			kube.Permissions("customresourcedefinitions.apiextensions.k8s.io", "create"),
			kube.Permissions("clusterroles.rbac.authorization.k8s.io", "create")))
	}
	if fault.Is(err, fault.Forbidden) {
		return "", fault.Forbidden.Errorf("only a cluster admin can install the platform").
			Showing(fault.Explain(err).Evidence...).
			Advise("To give one the YAML: kubectl epinio platform install --dry-run")
	} else if err != nil {
		return "", err
	}
	if installed, err := p.Installed(ctx); err != nil || mustExist && !installed {
		return "", cmp.Or(err, errNotInstalled())
	}
	_, objects, err := v.render()
	if err == nil && v.Namespace {
		err = p.release.Store.Preinstall(ctx, objects[0]) // Helm sorts the namespace first
	}
	if err != nil {
		return "", err
	}
	return p.cluster.User(ctx)
}

// awaitKinds waits until the API server serves new kinds, and forgets that it did not.
func (p *Platform) awaitKinds(ctx context.Context, wanted []string) error {
	mapper, err := p.cluster.ToRESTMapper()
	if err != nil {
		return err
	}
	for _, kind := range wanted {
		for {
			meta.MaybeResetRESTMapper(mapper)
			if _, err := mapper.RESTMapping(catalog.GroupVersion.WithKind(kind).GroupKind()); err == nil {
				break
			}
			kube.Pause(ctx, 200*time.Millisecond)
			if ctx.Err() != nil {
				return fmt.Errorf("waiting for the kind %s: %w", kind, context.Cause(ctx))
			}
		}
	}
	return nil
}

// Apply installs or upgrades the platform, and reports whether anything has changed.
func (p *Platform) Apply(ctx context.Context, edit settings.Edit, mustExist bool) (changed bool, err error) {
	user, err := p.prepare(ctx, edit, mustExist)
	if err != nil {
		return false, err
	}
	history, err := p.release.Store.History(ctx)
	if err != nil {
		return false, err
	}
	outcome, err := release.Run(ctx, p.release, history, release.Change[plan]{
		User: user, Action: "platform install",
		AlwaysReplan: true, // the settings can be edited outside the release
		Plan: func(ctx context.Context, state release.State) (plan, error) {
			return p.plan(ctx, state.History, edit)
		},
	})
	return step.Contains(outcome.Steps, step.Apply), err
}

// A plan is a decided change to the platform.
type plan struct {
	platform *Platform
	edit     settings.Edit
	values   values
	change   helm.Change
	steps    []step.Step
}

func (p *Platform) plan(ctx context.Context, history helm.History, edit settings.Edit) (plan, error) {
	wanted, err := p.wantedValues(ctx, edit)
	if err != nil {
		return plan{}, err
	}
	change, objects, err := wanted.render()
	if err != nil {
		return plan{}, err
	}
	liveMatches := false
	if history.Exists() {
		diff, err := p.release.Diff(ctx, history, release.Comparison{Wanted: objects})
		if err != nil {
			return plan{}, err
		}
		liveMatches = diff == ""
	}
	return plan{platform: p, edit: edit, values: wanted, change: change, steps: decide(wanted, liveMatches)}, nil
}

// decide returns the steps that make the platform as wanted.
func decide(wanted values, liveMatches bool) []step.Step {
	const name = "the platform"
	if liveMatches && len(wanted.removed) == 0 {
		return nil
	}
	steps := []step.Step{step.Apply.On(name)}
	if len(wanted.removed) > 0 { // Helm removes only the keys that it has written itself
		steps = append(steps, step.RemoveSettings.On(name))
	}
	if len(wanted.later) > 0 { // entries can be written only once their kinds exist
		steps = append(steps, step.PublishCatalog.On(name))
	}
	return steps
}

// Steps implements release.Plan.
func (p plan) Steps() []step.Step { return p.steps }

// Do implements release.Plan.
func (p plan) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	switch s.Kind {
	case step.Apply:
		return w.Apply(ctx, p.change)
	case step.RemoveSettings:
		return settingstore.Write(ctx, w.Cluster(), settings.Edit{Unset: p.values.removed})
	case step.PublishCatalog:
		return p.publishCatalog(ctx, w)
	default:
		return s.Unsupported()
	}
}

func (p plan) publishCatalog(ctx context.Context, w *release.Writer) error {
	if err := p.platform.awaitKinds(ctx, p.values.Kinds); err != nil {
		return err
	}
	withCatalog, err := p.platform.plan(ctx, w.History, p.edit)
	if err != nil {
		return err
	}
	return w.Apply(ctx, withCatalog.change)
}

// CleanUp implements release.Plan.
func (p plan) CleanUp(ctx context.Context, w *release.Writer) {
	if err := w.Prune(ctx); err != nil && ctx.Err() == nil {
		w.Report.Warnf("could not tidy up: %v", err)
	}
}
