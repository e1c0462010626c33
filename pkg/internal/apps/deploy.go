package apps

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// deploy carries out the step Deploy, and says what it changes and how it ends.
func (e *execution) deploy(ctx context.Context, w *release.Writer) error {
	if e.plan.MakesImage() { // that took a while
		if err := routes.CheckFree(ctx, w.Cluster(), e.app.name, e.plan.NewRoutes); err != nil {
			return err
		}
	}
	e.sayWhatChanges()
	deploying := w.Report.Beginf("Deploying")
	values := e.plan.Values()
	var log console.FailedLog
	rollout := release.Rollout{
		Change: e.renderer.change(values), Probation: e.probation(),
		PreviousRuns: e.facts.Healthy, Repeats: e.plan.Repeats(), Drifted: e.facts.Drifted,
		TakesAway: e.plan.OnlyRemovesCanary() && !e.facts.Healthy,
		Confirm: func(ctx context.Context) error {
			return routes.ConfirmOwner(ctx, w.Cluster(), e.app.name, e.plan.NewRoutes)
		},
		Serving: func(ctx context.Context) {
			deploying.Endf("Deployed revision %d, with %s", w.History.Head().Number, describeScale(values.Running))
			e.describeScaling(values)
			e.announce(ctx, w.History.Head(), values)
		},
		BeforeUndo: func(ctx context.Context, pods []*corev1.Pod) {
			log.Read(ctx, w.Cluster(), pods)
			if e.change.BeforeUndo != nil {
				e.change.BeforeUndo(ctx)
			}
		},
	}
	rollout.Description = e.plan.Description()
	limitNewRuns := noteTaskRuns(ctx, w, e.plan.Record().Spec.Runtime.Tasks)
	switch err := w.Deploy(ctx, rollout); {
	case err == nil:
		if rollout.TakesAway {
			e.app.report.Notef("Not all instances were ready before. To see how they are now: kubectl epinio app show %s",
				e.app.name)
		}
		e.effect = view.Deployed
		return nil
	case release.Stays(err):
		return err
	default:
		limitNewRuns()
		return keepLog(ctx, w, log, e.explainFailure(ctx, err))
	}
}

func (e *execution) probation() time.Duration { return ptr.Deref(e.app.probation, e.plan.Probation()) }

func (e *execution) sayWhatChanges() {
	if !e.plan.Before().Deployed() {
		return
	}
	changes := strings.Join(e.plan.Changes(), ", ")
	switch {
	case changes != "" && e.plan.Before().Record.Waiting:
		e.app.report.Notef("Changes, with those that were saved: %s", changes)
	case changes != "":
		e.app.report.Notef("Changes: %s", changes)
	}
	if e.plan.HasNewBoundValues() && e.change.Request.Mode != appplan.IfRebound {
		e.app.report.Notef("It also gets what has changed in its bindings since it was last deployed.")
	}
	spec := e.plan.Record().Spec
	if spec.HasOwnVolume(appspec.Web) && spec.HasInstances() && e.plan.Before().Epinio.ReplicaCount > 0 {
		e.app.report.Notef("Its volume is for one instance at a time, so it does not answer while that is replaced.")
	}
	if len(e.facts.Drifted) > 0 {
		e.app.report.Notef("Putting back what was deleted or changed by hand: %s", strings.Join(e.facts.Drifted, ", "))
	}
	if e.facts.DriftUnknown {
		e.app.report.Notef("Not all of its objects could be read, so they are applied again.")
	}
}

// describeScaling says what an autoscaler's percentage is of, and what a canary's share really is.
func (e *execution) describeScaling(values appspec.Values) {
	w, instances := values.Workload, values.Epinio.ReplicaCount
	if a := w.Autoscale; a != nil {
		instances = a.Min
		if !appspec.Same(a, e.plan.Before().Workload.Autoscale) {
			e.app.report.Notef("It gets more instances when they use over %d%% of the %s CPU that each reserves.",
				a.CPU, w.Processes[0].Resources.Requests.Cpu())
		}
	}
	if w.Canary == nil || instances == 0 {
		return
	}
	own := w.Canary.Values.Epinio.ReplicaCount
	if !w.SharesByInstances() {
		e.app.report.Notef("The canary gets %d%% of the requests.", w.Canary.Percent)
	} else {
		e.app.report.Notef("The canary gets %d%% of the requests, as it is %d of %d instances behind an Ingress.",
			w.Share(instances, own), own, instances+own)
	}
}

func describeScale(running appspec.Running) string {
	if a := running.Workload.Autoscale; a != nil {
		return fmt.Sprintf("%d to %d instances", a.Min, a.Max)
	}
	var workers int32
	for _, process := range running.Workload.Processes {
		if process.Type != appspec.Web {
			workers += process.Replicas
		}
	}
	if running.Epinio.ReplicaCount == 0 && workers > 0 {
		return progress.Count(workers, "worker")
	}
	return progress.Count(running.Epinio.ReplicaCount, "instance")
}

// explainFailure adds what the undoing of a rollout does not undo.
func (e *execution) explainFailure(ctx context.Context, err error) error {
	failure := fault.Explain(err)
	if e.released {
		failure = failure.Advise("The release command has run, and what it did stays: no migration is undone.")
	}
	if e.change.BeforeUndo != nil || !e.plan.HasNewBoundValues() { // or else the caller sees to the configuration
		return failure
	}
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	for _, name := range e.plan.Record().Spec.Configurations {
		if previous, _ := configuration.ReadPrevious(ctx, e.app.cluster, name); previous.Unfinished {
			failure = failure.
				Advise("But %s still has values that the app has never run with, and any new instance gets them.", name).
				Advise("To undo that: kubectl epinio configuration rollback %s", name)
		}
	}
	return failure
}

// keepLog stores the log of what has failed, and adds to the error where it is.
func keepLog(ctx context.Context, w *release.Writer, log console.FailedLog, cause error) error {
	if log.IsEmpty() {
		return cause
	}
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := log.Save(saving, w.Cluster(), w.Store.Subject); err != nil {
		w.Report.Warnf("could not keep the log of the failed version: %v", err)
		return cause
	}
	return fault.Explain(cause).Advise("The whole log: kubectl epinio app logs %s --failed", w.Store.Subject)
}
