package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/backups"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
)

// A Deletion is what deleting a service came to.
type Deletion struct {
	// Steps are those that were taken, or in a dry run would be.
	Steps []step.Step
	// Holdings names, for people, the volumes and custom resources that hold the service's data.
	Holdings []string
	// KeepsBackups is true if the service has a volume of backups, which stays.
	KeepsBackups bool
}

// A Removal says how to delete a service.
type Removal struct{ KeepData, NoHooks, DeleteBackups bool }

func (r Removal) forHelm() helm.Removal {
	if r.KeepData {
		return helm.Removal{Spare: serviceplan.HoldsData, SkipHooks: true}
	}
	return helm.Removal{SkipHooks: r.NoHooks}
}

// PlanDeletion says what Delete would do. Unlike a dry run, it checks that the user may do it.
func (m Manager) PlanDeletion(ctx context.Context, name string, removal Removal) (Deletion, error) {
	return m.delete(ctx, name, removal, true, nil)
}

// Delete removes an instance, or the data that one has left behind.
// The caller has seen to it that no app is bound, and that the user agrees to lose the named holdings.
func (m Manager) Delete(ctx context.Context, name string, removal Removal, named []string) (Deletion, error) {
	return m.delete(ctx, name, removal, m.DryRun, named)
}

func (m Manager) delete(
	ctx context.Context, name string, removal Removal, onlyPlan bool, named []string,
) (Deletion, error) {
	keepData := removal.KeepData
	r, survey, err := m.survey(ctx, name)
	if err != nil {
		return Deletion{}, err
	}
	done := "Removed the server and its data"
	if keepData {
		done = "Removed the server, and kept its data and password"
	}
	outcome, err := release.Run(ctx, r, survey.History, release.Change[deletionPlan]{
		User: survey.User, Action: "service delete", DryRun: onlyPlan, AlwaysReplan: true, NoRepair: true,
		Doing: "Deleting " + name, Done: done,
		Plan: func(ctx context.Context, state release.State) (deletionPlan, error) {
			facts, err := gatherDeletion(ctx, r, state.History)
			if err == nil && !m.DryRun {
				err = r.CanUninstall(ctx, survey.Access, state.History, removal.forHelm())
			}
			if err != nil {
				return deletionPlan{}, err
			}
			if deletesBackups := removal.DeleteBackups && facts.HasBackups(); facts.IsEmpty() && !deletesBackups {
				return deletionPlan{}, notFoundToDelete(r, facts)
			}
			decision, err := serviceplan.DecideDeletion(facts, keepData, removal.DeleteBackups)
			if unnamed := appspec.Without(decision.Holdings, named...); len(unnamed) > 0 && !keepData && !onlyPlan {
				return deletionPlan{}, fault.InUse.Errorf("%s has got %s meanwhile, so nothing was deleted",
					name, strings.Join(unnamed, ", ")).
					Advise("Run the command again.")
			}
			return deletionPlan{decision, removal}, err
		},
	})
	decision := outcome.Plan.decision
	return Deletion{Steps: outcome.Steps, Holdings: decision.Holdings, KeepsBackups: decision.KeepsBackups}, err
}

func notFoundToDelete(r release.Release, facts serviceplan.DeletionFacts) error {
	if facts.HasBackups() {
		return fault.NotFound.Errorf("all that is left of the service %s is its backups", facts.Name).
			Advise("To destroy them too, pass --delete-backups.")
	}
	return r.NotFound()
}

func gatherDeletion(ctx context.Context, r release.Release, history helm.History) (serviceplan.DeletionFacts, error) {
	facts := serviceplan.DeletionFacts{Name: r.Store.Subject, HasRelease: history.Exists()}
	i, err := newInstance(r, history)
	if err != nil {
		return facts, err
	}
	facts.Data, err = i.readDataRecord(ctx)
	if err != nil {
		return facts, err
	}
	facts.Unfinished = !facts.HasRelease && !facts.Data.Stored && r.HasLease(ctx)
	if facts.HasRelease {
		objects, objectsErr := history.Head().Objects()
		hooks, hooksErr := history.Head().Hooks()
		if err := cmp.Or(objectsErr, hooksErr); err != nil {
			return facts, err
		}
		facts.Objects = slices.Concat(objects, hooks)
	}
	claims, err := i.cluster().CoreV1().PersistentVolumeClaims(i.cluster().Namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		facts.Claims = claims.Items
	}
	return facts, err
}

type deletionPlan struct {
	decision serviceplan.Deletion
	removal  Removal
}

// Steps implements release.Plan.
func (p deletionPlan) Steps() []step.Step { return p.decision.Steps }

// CleanUp implements release.Plan. A deletion leaves nothing to clean up.
func (p deletionPlan) CleanUp(context.Context, *release.Writer) {}

// Do implements release.Plan.
func (p deletionPlan) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	switch s.Kind {
	case step.SaveDataRecord:
		if err := awaitRestores(ctx, w); err != nil { // which might otherwise reach the next service of this name
			return err
		}
		return writeDataRecord(ctx, w, p.decision.Data)
	case step.Uninstall:
		return w.Store.Uninstall(ctx, w.History, p.removal.forHelm())
	case step.AwaitRemoval:
		return awaitStop(ctx, w)
	case step.DeleteBackups:
		return backups.DeleteVolume(ctx, w.Cluster(), names.BackupVolume(w.Store.Name))
	case step.DeleteData:
		return deleteData(ctx, w, p.decision.Data)
	default:
		return s.Unsupported()
	}
}

func awaitStop(ctx context.Context, w *release.Writer) error {
	running := metav1.ListOptions{
		LabelSelector: names.InstanceLabel + "=" + w.Store.Name, FieldSelector: "status.phase=Running",
	}
	if err := kube.AwaitGone(ctx, w.Cluster().CoreV1().Pods(w.Cluster().Namespace), running); err != nil {
		return fmt.Errorf("waiting for %s to stop: %w", w.Store.Subject, err)
	}
	return nil
}

func deleteData(ctx context.Context, w *release.Writer, data serviceplan.DataRecord) error {
	cluster := w.Cluster()
	volumes := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace)
	all, err := volumes.List(ctx, metav1.ListOptions{}) // again, as the server may have got one since the plan
	if err != nil {
		return err
	}
	claims := data.OwnedClaims(w.Store.Subject, all.Items)
	for _, reference := range data.Objects {
		// A name in the record only says that the chart has asked for it.
		live, deleteErr := cluster.Live(ctx, reference.Object())
		if live != nil && w.Made(live) {
			deleteErr = cluster.Delete(ctx, live)
		}
		if !meta.IsNoMatchError(deleteErr) {
			err = errors.Join(err, deleteErr)
		}
	}
	for _, claim := range claims {
		err = errors.Join(err, kube.IgnoreNotFound(volumes.Delete(ctx, claim, metav1.DeleteOptions{})))
	}
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if err := kube.AwaitGone(ctx, volumes, kube.Named(claim)); err != nil {
			return err
		}
	}
	secrets := cluster.CoreV1().Secrets(cluster.Namespace)
	return kube.IgnoreNotFound(secrets.Delete(ctx, dataSecretName(w.Store.Name), metav1.DeleteOptions{}))
}
