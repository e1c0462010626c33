package epinio_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/memcluster"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A transition is one command of the model test, with all that is known before and after it.
type transition struct {
	command
	outcome
	dry           outcome
	before, after snapshot
	memory        memory
}

// check holds the invariants of docs/reliability.md. That on dry runs has a file of its own.
func (t transition) check() error {
	return cmp.Or(
		t.successMeansThatItServes(),
		t.aCanaryIsAsRecorded(),
		t.theReleaseCommandHasRun(),
		t.nothingElseChanges(),
		t.undoneMeansThatItIsBack(),
		t.rollbackGoesToWhatServed(),
		t.recentImagesAreWithinReach(),
		t.onlyWhatWasNamedIsDeleted(),
		t.nothingInUseIsDeleted(),
		t.secretsStayHome(),
		t.theDataIsOldOrNew(),
		t.noPasswordIsLost(),
		t.devStaysApart(),
		t.aRouteHasOneOwner())
}

// promisesToRun is true of a command that has succeeded, and thereby said that the app runs as it was asked to.
func (t transition) promisesToRun() bool {
	asksForIt := t.is("push", "app update", "app env", "app scale", "app st", "app rest", "app sync", "app upgrade",
		"app canary", "app route", "app rollback",
		"configuration bind", "configuration unbind", "service bind", "service unbind")
	onlySaves := strings.Contains(t.name, "NoRestart:true") || strings.Contains(t.name, "--no-restart")
	return t.err == nil && asksForIt && !onlySaves && t.after.values.Deployed()
}

func (t transition) workersRun() error {
	for _, process := range t.after.values.Workload.Processes {
		live := memcluster.Get[*appsv1.Deployment](t.after.cluster, memcluster.Namespace, process.Name)
		if live == nil || live.Status.ReadyReplicas != process.Replicas {
			return fmt.Errorf("%d instances of %s should be ready", process.Replicas, process.Type)
		}
	}
	return nil
}

// Since the cluster has had time to settle, this also holds that a version which crashes on probation is no success.
func (t transition) successMeansThatItServes() error {
	if t.is("app canary abort") && !t.before.isWell() { // which promises only that the canary is gone
		return nil
	}
	if !t.promisesToRun() || t.timedOut {
		return nil
	}
	spec := t.after.spec()
	if spec.Stopped {
		if len(t.after.serving) > 0 || t.is("app start", "app scale") {
			return fmt.Errorf("it is stopped, and served by %v", t.after.serving)
		}
		return nil
	}
	if spec.Instances == 0 && len(spec.Processes()) > 0 && len(t.after.serving) == 0 {
		return t.workersRun()
	}
	image := t.result.Image
	if canary := t.after.values.Record.Canary; canary != nil {
		image = canary.StableImage.Reference
	}
	if !t.after.isWell() || len(t.after.serving) != int(spec.Instances) || t.after.serving[0].Image != image {
		return fmt.Errorf("%d instances of %s should serve, and not %v", spec.Instances, image, t.after.serving)
	}
	for name, value := range spec.Environment {
		if t.after.serving[0].Variables[name] != value {
			return fmt.Errorf("%s=%s has not reached %v", name, value, t.after.serving)
		}
	}
	if !t.after.cluster.CanPull(t.result.Image) {
		return errors.New("its image cannot be pulled")
	}
	objects, err := t.after.history.Head().Objects()
	for _, object := range objects {
		if !t.after.cluster.Has(memcluster.Namespace, object) {
			return fmt.Errorf("its %s is missing", kubeobj.Title(object))
		}
	}
	for _, address := range t.after.values.Workload.URLs {
		parsed, _ := url.Parse(address)
		if instances, _ := t.after.cluster.Behind(parsed.Host, parsed.Path); len(instances) == 0 {
			return fmt.Errorf("%s does not lead to it", address)
		}
	}
	return err
}

func (t transition) aCanaryIsAsRecorded() error {
	if !t.promisesToRun() || t.timedOut {
		return nil
	}
	record, spec := t.after.values.Record, t.after.spec()
	if record.Canary == nil || spec.Stopped || spec.Instances == 0 {
		if len(t.after.canary) > 0 {
			return fmt.Errorf("%v still runs as a canary", t.after.canary)
		}
		return nil
	}
	hasShare := len(t.after.cluster.Serving(memcluster.Namespace, "shop")) > len(t.after.serving)
	if len(t.after.canary) == 0 || t.after.canary[0].Image != t.result.Image || hasShare != (record.Canary.Percent > 0) {
		return fmt.Errorf("%s should have %d%%, and not %v", t.result.Image, record.Canary.Percent, t.after.canary)
	}
	for name, value := range record.Spec.Environment {
		if t.after.canary[0].Variables[name] != value {
			return fmt.Errorf("%s=%s has not reached the canary", name, value)
		}
	}
	return nil
}

func (t transition) theReleaseCommandHasRun() error {
	spec := t.after.values.Record.Spec
	if !t.promisesToRun() || len(spec.ReleaseCommand()) == 0 || spec.Stopped && t.after.values.Record.ReleaseDue {
		return nil
	}
	needed := slices.Concat([]string{t.result.Image}, spec.ReleaseCommand(), t.after.values.Workload.Services)
	if missing := appspec.Without(needed, t.memory.releases...); len(missing) > 0 {
		return fmt.Errorf("the release command has not run for %v", missing)
	}
	return nil
}

func (t transition) nothingElseChanges() error {
	replaces := t.is("push", "app rollback", "app restage", "app rebase", "app delete", "app canary finish")
	if replaces && !t.is("push --canary") || !t.before.hasServed() {
		return nil
	}
	head := t.before.history.Head()
	helmFailed := head.Status == revisions.StatusFailed && !head.Applied()
	if helmFailed || head.Outcome == revisions.Rejected { // that is undone, or still being undone, for its own sake
		return nil
	}
	asked := []string{t.before.image(), t.before.values.Record.Stable().Image.Reference} // the second may have been saved
	if !slices.Contains(asked, t.after.image()) {
		return fmt.Errorf("%s has served, and has made way for %s", t.before.image(), t.after.image())
	}
	// The routes in a half-written revision's record may never have been applied.
	moved := head.Applied() && !slices.Equal(t.before.values.Workload.URLs, t.after.values.Workload.URLs)
	if t.err == nil && moved && (!t.is("app update", "app upgrade", "app route") || !t.result.Moved) {
		return fmt.Errorf("it has moved to %v, unasked or untold", t.after.values.Workload.URLs)
	}
	return nil
}

func (t transition) undoneMeansThatItIsBack() error {
	onAnother := t.is("app promote", "service update", "service create", "service rotate", "service clone")
	if t.err == nil || !t.before.isWell() || onAnother {
		return nil
	}
	_, advice := epinio.Explain(t.err)
	if strings.Contains(advice, "has its old values again") && len(t.after.mail.Data[memcluster.CrashVariable]) > 0 {
		return errors.New("the configuration still has the value that the app cannot run with")
	}
	if !strings.Contains(advice, "The change was undone") || !t.before.history.Head().Settled() {
		return nil
	}
	if len(t.after.serving) > 0 && (!t.after.isWell() || version(t.after.serving[0]) != version(t.before.serving[0])) {
		return fmt.Errorf("%v serves in place of %v", t.after.serving, t.before.serving)
	}
	for _, address := range t.before.values.Workload.URLs {
		parsed, _ := url.Parse(address)
		if instances, _ := t.after.cluster.Behind(parsed.Host, parsed.Path); len(instances) == 0 {
			return fmt.Errorf("%s does not lead to it", address)
		}
	}
	return nil
}

func (t transition) rollbackGoesToWhatServed() error {
	rolledBack := t.is("app rollback") && t.err == nil
	if !rolledBack || !t.before.history.Head().Settled() {
		return nil
	}
	before, after := t.before.spec(), t.after.spec()
	if lost := before.Bindings().Without(after.Bindings()); !lost.IsEmpty() {
		return fmt.Errorf("it is no longer bound to %s", lost)
	}
	workersAlone := after.Instances == 0 && after.HasInstances()
	if !t.before.isWell() || workersAlone {
		return nil
	}
	if !t.after.isWell() {
		return errors.New("it has stopped a running app")
	}
	was, is := t.before.serving[0], t.after.serving[0]
	switch t.name {
	case "app rollback --image-only":
		keptTheRest := appspec.Same(before.Environment, after.Environment) && before.Instances == after.Instances
		if was.Image == is.Image || !keptTheRest {
			return fmt.Errorf("it has gone from %v to %v", was, is)
		}
	case "app rollback":
		if !slices.Contains(t.memory.versions, version(is)) {
			return fmt.Errorf("%v has never served", is)
		}
		runsOn := t.result.Effect != epinio.Deployed && appspec.Same(before.Runtime, after.Runtime)
		if runsOn && t.before.values.Record.Waiting {
			return errors.New("it has only dropped a saved change, and the same version runs on")
		}
	}
	return nil
}

func (t transition) recentImagesAreWithinReach() error {
	mayPrune := slices.ContainsFunc(t.writes, func(w memcluster.Write) bool {
		return w.Verb == "delete" && w.Resource == "secrets" || strings.HasPrefix(w.Name, "epinio-registry")
	})
	if t.is("app delete") || !mayPrune {
		return nil
	}
	versions, err := appstore.Versions(t.after.history)
	// The command itself may have added one.
	for _, image := range t.memory.served[:min(len(t.memory.served), 4)] {
		inHistory := slices.ContainsFunc(versions, func(v appplan.Version) bool {
			return v.Ran() && v.Values.Epinio.ImageURL == image
		})
		if slices.Contains(t.memory.promised, image) && (!inHistory || !t.after.cluster.CanPull(image)) {
			return fmt.Errorf("%s is out of reach", image)
		}
	}
	return err
}

func (t transition) onlyWhatWasNamedIsDeleted() error {
	for _, object := range othersObjects() {
		if !t.after.cluster.Has(memcluster.Namespace, object) {
			return fmt.Errorf("someone else's %T %s is gone", object, object.GetName())
		}
	}
	lost := t.before.database != nil && (t.after.database == nil || t.after.database.UID != t.before.database.UID)
	if lost && !t.is("service delete --unbind") {
		return errors.New("the data of the service is gone")
	}
	if t.before.volume != nil && (t.after.volume == nil || t.after.volume.UID != t.before.volume.UID) {
		return errors.New("the app's volume is gone, though nobody has agreed to that")
	}
	if t.before.mail != nil && t.after.mail == nil && !t.is("configuration delete") {
		return errors.New("the configuration is gone")
	}
	return nil
}

func (t transition) nothingInUseIsDeleted() error {
	if !t.is("configuration delete", "service delete") {
		return nil
	}
	for _, w := range t.writes {
		if w.Verb == "delete" && w.Resource == "secrets" && t.after.needsSecret(w.Name) {
			return fmt.Errorf("the app needs the Secret %s", w.Name)
		}
	}
	return nil
}

func (t transition) secretsStayHome() error {
	if t.is("push with an env file") && t.struck == "" && epinio.ExitCode(t.err) == 6 {
		return errors.New("the env file was uploaded")
	}
	return nil
}

func (t transition) aRouteHasOneOwner() error {
	for _, ingress := range memcluster.List[*networkingv1.Ingress](t.after.cluster, memcluster.Namespace) {
		if ingress.Name != "others" && ingress.Spec.Rules[0].Host == othersHost {
			return fmt.Errorf("the Ingress %s has someone else's route", ingress.Name)
		}
	}
	return nil
}
