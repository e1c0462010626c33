package services

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// A Deletion is an instance, or the data that one has left behind, about to be deleted.
type Deletion struct {
	instance *instance
	keepsake keepsake
	keepData bool
	// Data names the volumes and custom resources that would be destroyed.
	Data []string
}

// PlanDeletion finds what deleting a service would destroy.
func (m Manager) PlanDeletion(ctx context.Context, name string, keepData bool) (Deletion, error) {
	i, err := m.survey(ctx, name)
	if err != nil {
		return Deletion{}, err
	}
	d := Deletion{instance: i, keepData: keepData}
	if d.keepsake, err = i.readKeepsake(ctx); err != nil {
		return d, err
	}
	if i.Exists() {
		objects, err := i.Head().Objects()
		if err != nil {
			return d, err
		}
		if n := slices.IndexFunc(objects, takesVolumesAlong); keepData && n >= 0 {
			return d, fault.InUse.Errorf("the data of %s cannot be kept: its chart has the volumes deleted with the StatefulSet %s", name, objects[n].GetName()).
				Advise("Ask Ops to set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain, and update the service first.")
		}
		d.keepsake.remember(objects)
	} else if !d.keepsake.exists && !i.WasCutShort(ctx) {
		return d, i.NotFound()
	}
	claims, err := d.claims(ctx)
	for _, claim := range claims {
		d.Data = append(d.Data, "the volume "+claim)
	}
	for _, ref := range d.keepsake.Objects {
		if ref.Kind != "Secret" {
			d.Data = append(d.Data, fmt.Sprintf("the %s %s", ref.Kind, ref.Name))
		}
	}
	return d, err
}

func takesVolumesAlong(object *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(object.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return policy == "Delete"
}

func (d Deletion) claims(ctx context.Context) ([]string, error) {
	cluster := d.instance.Cluster
	list, err := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var found []string
	for _, claim := range list.Items {
		// A label that names another release overrules a name that happens to fit.
		owner := claim.Labels[names.InstanceLabel]
		if owner == d.instance.Name || owner == "" && slices.ContainsFunc(d.keepsake.Claims, func(pattern string) bool {
			matches, _ := regexp.MatchString("^"+pattern+"$", claim.Name)
			return matches
		}) {
			found = append(found, claim.Name)
		}
	}
	return found, nil
}

// Run deletes the instance. The caller has seen to it that no app is bound, and that the user agrees.
func (d Deletion) Run(ctx context.Context) (err error) {
	i, keepData := d.instance, d.keepData
	ctx, unlock, err := i.Lock(ctx, i.User, "service delete")
	if err != nil {
		return err
	}
	defer unlock(&err)
	step := i.Report.Beginf("Deleting %s", i.Subject)
	if i.Exists() {
		var spare func(*unstructured.Unstructured) bool
		if keepData {
			spare = holdsData
		}
		// The keepsake goes last: as long as it is there, running the command again finishes the work.
		d.keepsake.Format = Format
		if err := i.writeKeepsake(ctx, d.keepsake); err != nil {
			return err
		}
		if err := i.Uninstall(ctx, spare); err != nil {
			return err
		}
	}
	// A server that still runs must not meet its successor on the volume.
	pods := metav1.ListOptions{LabelSelector: names.InstanceLabel + "=" + i.Name, FieldSelector: "status.phase=Running"}
	if !keepData || !slices.ContainsFunc(d.keepsake.Objects, func(ref reference) bool { return ref.Kind != "Secret" }) {
		if err := kube.AwaitGone(ctx, i.Cluster.CoreV1().Pods(i.Cluster.Namespace), pods); err != nil {
			return fmt.Errorf("waiting for %s to stop: %w", i.Subject, err)
		}
	}
	if keepData {
		step.Endf("Removed the server, and kept its data and password")
		return nil
	}
	if err := d.destroy(ctx); err != nil {
		return err
	}
	step.Endf("Removed the server and its data")
	return nil
}

func (d Deletion) destroy(ctx context.Context) error {
	cluster := d.instance.Cluster
	volumes := cluster.CoreV1().PersistentVolumeClaims(cluster.Namespace)
	claims, err := d.claims(ctx)
	for _, ref := range d.keepsake.Objects {
		client, resourceErr := cluster.Resource(ref.object())
		if resourceErr == nil {
			resourceErr = kube.IgnoreNotFound(client.Delete(ctx, ref.Name, metav1.DeleteOptions{}))
		}
		if !meta.IsNoMatchError(resourceErr) {
			err = errors.Join(err, resourceErr)
		}
	}
	for _, claim := range claims {
		err = errors.Join(err, kube.IgnoreNotFound(volumes.Delete(ctx, claim, metav1.DeleteOptions{})))
	}
	for _, claim := range claims {
		if err == nil {
			err = kube.AwaitGone(ctx, volumes, kube.Named(claim))
		}
	}
	if err != nil {
		return err
	}
	return kube.IgnoreNotFound(cluster.CoreV1().Secrets(cluster.Namespace).Delete(ctx, d.instance.keepsakeName(), metav1.DeleteOptions{}))
}
