package apps

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/release"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/step"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Delete removes an app with its source, cache, builds and history. Its images go too if they are in the built-in
// registry, and from any other if asked. Configurations and services stay.
func (m Manager) Delete(ctx context.Context, name string, deleteImages bool) (Result, error) {
	s, err := m.survey(ctx, name, false)
	if err != nil {
		return Result{}, err
	}
	outcome, err := release.Run(ctx, s.release, s.survey.History, release.Change[deletion]{
		User: s.survey.User, Action: "delete", DryRun: m.DryRun, NoRepair: true,
		Doing: "Deleting " + name, Done: "Removed its instances, source and history",
		Plan: func(ctx context.Context, state release.State) (deletion, error) {
			return s.planDeletion(ctx, state.History, deleteImages)
		},
	})
	result := Result{
		Effect: view.Deleted, Steps: outcome.Steps, Values: appspec.Values{Record: appspec.Record{Name: name}},
	}
	if err != nil || !m.DryRun {
		return result, err
	}
	diff, err := s.release.Diff(ctx, outcome.History, release.Comparison{Variables: variableNames(outcome.Plan.values)})
	result.Effect = view.Planned
	result.Preview = &view.Preview{Changes: []string{"deleted, with its source, cache and history"}, Diff: diff}
	return result, err
}

// A deletion carries out the steps that delete one app.
type deletion struct {
	steps    []step.Step
	values   appspec.Values
	settings settings.Settings
}

func (s surveyed) planDeletion(ctx context.Context, history helm.History, deleteImages bool) (deletion, error) {
	d := deletion{steps: appplan.Deletion(s.name, history.Exists(), deleteImages), settings: s.survey.Settings}
	var err error
	if history.Exists() {
		d.values, err = appstore.Values(history.Head())
	} else if !s.release.HasLease(ctx) {
		err = s.release.NotFound()
	}
	return d, err
}

// Steps implements release.Plan.
func (d deletion) Steps() []step.Step { return d.steps }

// CleanUp implements release.Plan. A deletion leaves nothing to clean up.
func (d deletion) CleanUp(context.Context, *release.Writer) {}

// Do implements release.Plan.
func (d deletion) Do(ctx context.Context, w *release.Writer, s step.Step) error {
	switch s.Kind {
	case step.DeleteImages:
		return d.deleteImages(ctx, w)
	case step.DeleteSource:
		return deleteSource(ctx, w)
	case step.Uninstall:
		return w.Store.Uninstall(ctx, nil)
	case step.AwaitRemoval:
		return awaitRemoval(ctx, w.Cluster(), s.Name)
	default:
		return s.Unsupported()
	}
}

// deleteImages removes what was built for the app from registries of the user's.
func (d deletion) deleteImages(ctx context.Context, w *release.Writer) error {
	versions, err := appstore.Versions(w.History)
	if err != nil {
		return err
	}
	for _, image := range appplan.BuiltImages(versions) {
		if registry.IsBuiltin(image.Pushed, w.Cluster().Namespace) {
			continue
		}
		found, err := registry.Reach(ctx, w.Cluster(), image, d.settings)
		if err == nil {
			err = found.Explain(found.DeleteRepository())
		}
		if err != nil {
			return fault.Explain(err).
				Advise("The app was not deleted. Leave out --delete-image to delete it and keep its images.")
		}
	}
	return nil
}

// deleteSource removes all that we keep for an app outside its release.
func deleteSource(ctx context.Context, w *release.Writer) error {
	cluster, name := w.Cluster(), w.Store.Subject
	ours := names.Everything(name)
	if err := errors.Join(
		cluster.BatchV1().Jobs(cluster.Namespace).DeleteCollection(ctx, kube.Cascade(), ours),
		cluster.CoreV1().Secrets(cluster.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, ours),
		staging.RemoveVolume(ctx, cluster, name),
	); err != nil {
		return err
	}
	// A build that still ran could push its image after the repository is gone.
	if err := staging.Clear(ctx, cluster, name, "", nil); err != nil {
		return err
	}
	if err := registry.Prune(ctx, cluster, name, nil); err != nil {
		w.Report.Warnf("%v", err)
	}
	return nil
}

func awaitRemoval(ctx context.Context, cluster *kube.Cluster, name string) error {
	pods := cluster.CoreV1().Pods(cluster.Namespace)
	if err := errors.Join(
		kube.AwaitGone(ctx, pods, names.Application.Of(name)),
		kube.AwaitGone(ctx, pods, names.Everything(name)),
		kube.AwaitGone(ctx, cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace), names.Everything(name)),
	); err != nil {
		return fmt.Errorf("waiting for the pods and the volume of %s to go: %w", name, err)
	}
	return nil
}
