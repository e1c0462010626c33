package epinio_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// checkDryRun holds that a dry run tells the truth about the real run that follows it.
func checkDryRun(dry, actual outcome) error {
	return cmp.Or(
		aDryRunWritesNothing(dry, actual), bothRefuseAlike(dry, actual),
		theStepsAreTheSame(dry, actual), theWritesAreThoseOfTheSteps(dry, actual))
}

func aDryRunWritesNothing(dry, _ outcome) error {
	if len(dry.writes) > 0 {
		return fmt.Errorf("the dry run wrote: %v", dry.writes)
	}
	return nil
}

func bothRefuseAlike(dry, actual outcome) error {
	switch {
	case actual.struck != "":
		return nil
	case dry.err != nil && (actual.err == nil || actual.err.Error() != dry.err.Error()):
		return errors.New("the real run was not refused as the dry run was")
	case dry.err == nil && actual.err != nil && len(actual.result.Steps) == 0:
		return errors.New("only the real run was refused")
	}
	return nil
}

// theStepsAreTheSame allows a run that fails to stop early.
func theStepsAreTheSame(dry, actual outcome) error {
	listed, taken := dry.result.Steps, actual.result.Steps
	if actual.err != nil && len(taken) < len(listed) {
		listed = listed[:len(taken)]
	}
	if !slices.Equal(listed, taken) {
		return errors.New("the dry run lists other steps than were taken")
	}
	return nil
}

// theWritesAreThoseOfTheSteps does not take the plugin's word for what it has done. It reads that off the requests.
func theWritesAreThoseOfTheSteps(dry, actual outcome) error {
	if epinio.ExitCode(actual.err) != 0 || actual.struck != "" {
		return nil
	}
	// These two steps are whole commands on an app, whose own steps a dry run does not list.
	nested := step.Contains(dry.result.Steps, step.RefreshApp) || step.Contains(dry.result.Steps, step.UnbindApp)
	seen := stepsSeenIn(actual.writes)
	if nested {
		seen = slices.DeleteFunc(seen, func(s epinio.Step) bool { return s.Name == "shop" })
	}
	for _, listed := range dry.result.Steps {
		if listed.Kind == step.CreateService { // a whole command too, which may have had to repair first
			seen = slices.DeleteFunc(seen, func(s epinio.Step) bool {
				return s == step.MarkFailed.On(listed.Name) || s == step.Amend.On(listed.Name)
			})
		}
		for _, want := range traceOf(listed) {
			switch {
			case len(seen) > 0 && seen[0] == want:
				seen = seen[1:]
			case listed.Kind == step.DeleteData && !step.Contains(dry.result.Steps, step.Uninstall):
				// The deletion that this one finishes may have got as far as that.
			case listed.Kind == step.WriteConfiguration: // whose values may be the same
			case !listed.IfNewImage:
				return fmt.Errorf("no write shows the step %q; what follows is %v", listed, seen)
			}
		}
	}
	if len(seen) > 0 {
		return fmt.Errorf("the writes show steps that were not listed: %v", seen)
	}
	return nil
}

// traceOf returns a step as stepsSeenIn sees it.
func traceOf(s epinio.Step) []epinio.Step {
	switch s.Kind {
	case step.AwaitService, step.AwaitRemoval, step.RefreshApp, step.UnbindApp:
		return nil
	case step.CopyImage: // which writes to the registry alone
		return nil
	case step.Finish, step.KeepVolumes: // which write only what is missing
		return nil
	case step.DeleteSource, step.EndTaskRuns, step.LimitTaskRuns, step.PruneImages: // whose writes name nothing
		return nil
	case step.GrowVolumes, step.EnsureBackupVolume, step.RestartServer, step.TryRotation, step.TakeBackup,
		step.LoadBackup, step.RestoreData, step.CopyData: // whose effects the invariants on data check
		return nil
	case step.ChangePassword:
		return []epinio.Step{step.SaveDataRecord.On(s.Name)}
	case step.CreateService:
		return []epinio.Step{step.SaveDataRecord.On(s.Name), step.Apply.On(s.Name)}
	case step.Restore: // both store a revision that is complete from the start
		return []epinio.Step{step.Save.On(s.Name)}
	case step.MarkVerified: // both rewrite a revision that was there before
		return []epinio.Step{step.Amend.On(s.Name)}
	default:
		return []epinio.Step{s.Kind.On(s.Name)}
	}
}

func stepsSeenIn(writes []memcluster.Write) []epinio.Step {
	var seen []epinio.Step
	created := map[string]bool{}
	for _, w := range writes {
		var s epinio.Step
		switch object := w.Object.(type) {
		case *batchv1.Job:
			s = stepOfJob(w, object)
		case *corev1.Secret:
			if !beginsRestore(w) {
				s = stepOfSecret(w.Verb, object, created[w.Name])
			}
		}
		created[w.Name] = created[w.Name] || w.Verb == "create"
		if s.Kind != "" {
			seen = append(seen, s)
		}
	}
	return seen
}

// beginsRestore reports whether a write marks a revision as rejected. One that already is can still be uninstalled.
func beginsRestore(w memcluster.Write) bool {
	isRejected := func(revision memcluster.Object) bool { return revision.GetLabels()["epinio.io/outcome"] == "rejected" }
	return w.Verb == "update" && isRejected(w.Object) && !isRejected(w.Replaced)
}

func stepOfJob(w memcluster.Write, job *batchv1.Job) epinio.Step {
	app := job.Labels["epinio.io/app"]
	isWarm := func(job memcluster.Object) bool { return job.GetAnnotations()[names.StandbyAnnotation] != "" }
	switch {
	case w.Verb == "patch" && isWarm(w.Replaced) && !isWarm(job):
		return step.BuildImage.On(app)
	case w.Verb != "create", isWarm(job):
		return epinio.Step{}
	case job.Labels[names.ComponentLabel] == string(names.Probe), job.Labels[names.BackupsLabel] != "":
		return epinio.Step{}
	case job.Labels["epinio.io/process"] == "release":
		return step.RunRelease.On(app)
	case len(job.Spec.Template.Spec.Containers) == 1:
		return step.RebaseImage.On(app)
	default:
		return step.BuildImage.On(app)
	}
}

func stepOfSecret(verb string, secret *corev1.Secret, isNew bool) epinio.Step {
	service, isConfiguration := secret.Labels["epinio.io/data-of"], secret.Labels["epinio.io/configuration"] != ""
	switch {
	case service != "" && verb == "delete":
		return step.DeleteData.On(service)
	case service != "":
		return step.SaveDataRecord.On(service)
	case isConfiguration && verb == "delete":
		return step.DeleteConfiguration.On(secret.Name)
	case isConfiguration:
		return step.WriteConfiguration.On(secret.Name)
	case secret.Labels["owner"] == "helm" && verb == "create":
		return kindOfNewRevision(secret.Labels).On(secret.Labels["epinio.io/name"])
	case secret.Labels["owner"] == "helm" && verb == "update" && !isNew:
		byStatus := map[string]step.Kind{"uninstalling": step.Uninstall, "failed": step.MarkFailed, "deployed": step.Amend}
		return byStatus[secret.Labels["status"]].On(secret.Labels["epinio.io/name"])
	default:
		return epinio.Step{}
	}
}

func kindOfNewRevision(labels map[string]string) step.Kind {
	switch status := labels["status"]; {
	case !strings.HasPrefix(status, "pending-"):
		return step.Save
	case labels["epinio.io/outcome"] == "unverified":
		return step.Deploy
	case labels["epinio.io/kind"] == "app":
		return step.CreateApp
	default:
		return step.Apply
	}
}
