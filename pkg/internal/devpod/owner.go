package devpod

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// All that "dev" has made is gone within lifetime of its client's end, and outlasts a lost connection nearly as long.
const (
	lifetime   = 75 * time.Second
	renewEvery = 10 * time.Second
)

// An Owner is the Job that owns all that one "dev" makes. Its TTL is put off for as long as the client lives.
type Owner struct {
	cluster *kube.Cluster
	job     *batchv1.Job
	stop    context.CancelFunc
}

// NewOwner returns one that must be closed. An earlier one of the same person and folder has to give way.
func NewOwner(ctx context.Context, cluster *kube.Cluster, app App, report progress.Reporter) (*Owner, error) {
	cluster, now, err := cluster.WithClock()
	if err != nil {
		return nil, err
	}
	client := cluster.BatchV1().Jobs(cluster.Namespace)
	earlier, err := client.Get(ctx, app.DevName, metav1.GetOptions{})
	if err == nil && earlier.Labels[names.DevLabel] == app.DevName {
		report.Notef("This takes the place of an earlier dev in this folder.")
		err = client.Delete(ctx, earlier.Name, kube.Only(earlier))
	}
	if kube.IgnoreNotFound(err) != nil {
		return nil, err
	}
	wanted := jobs.Owner(metav1.ObjectMeta{Name: app.DevName, Labels: app.labels()}, lifetime, app.Settings, app.Policy)
	job, err := jobs.Start(ctx, cluster, jobs.Spec{Job: wanted, What: "dev"})
	if err != nil {
		return nil, err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	o := &Owner{cluster: cluster, job: job.Job, stop: stop}
	go o.renew(renewing, now)
	return o, nil
}

// renew leaves it to Exists to tell what has become of the Job.
func (o *Owner) renew(ctx context.Context, now func() time.Time) {
	completed := jobs.Completed(o.job)
	for kube.Pause(ctx, renewEvery); ctx.Err() == nil; kube.Pause(ctx, renewEvery) {
		// With the uid in it, the patch fails on a successor of the same name.
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"ttlSecondsAfterFinished":%d}}`,
			o.job.UID, jobs.Seconds(now().Add(lifetime).Sub(completed)))
		attempt, cancel := context.WithTimeout(ctx, renewEvery)
		patched, err := o.cluster.BatchV1().Jobs(o.job.Namespace).
			Patch(attempt, o.job.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		cancel()
		if err == nil {
			completed = jobs.Completed(patched)
		}
	}
}

// Reference is for what it is to own.
func (o *Owner) Reference() metav1.OwnerReference { return jobs.ReferenceTo(o.job) }

// Exists is false once it has expired or was deleted. It fails if another has taken its place.
func (o *Owner) Exists(ctx context.Context) (bool, error) {
	found, err := o.cluster.BatchV1().Jobs(o.job.Namespace).Get(ctx, o.job.Name, metav1.GetOptions{})
	if err == nil && found.UID != o.job.UID {
		return false, fault.InUse.Errorf("another dev in this folder has taken the place of this one")
	}
	return err == nil && found.DeletionTimestamp == nil, kube.IgnoreNotFound(err)
}

// Create makes an object that goes with the owner. It waits for that of an earlier owner to go.
func (o *Owner) Create(ctx context.Context, object *unstructured.Unstructured) error {
	client, err := o.cluster.Resource(object)
	if err != nil {
		return err
	}
	object = object.DeepCopy()
	object.SetOwnerReferences([]metav1.OwnerReference{o.Reference()})
	for giveUp := time.Now().Add(30 * time.Second); ; kube.Pause(ctx, 200*time.Millisecond) {
		_, err := client.Create(ctx, object, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) || time.Now().After(giveUp) {
			return err
		}
	}
}

// Close has Kubernetes remove everything now. If that fails, it expires.
func (o *Owner) Close(ctx context.Context) {
	o.stop()
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	_ = o.cluster.BatchV1().Jobs(o.job.Namespace).Delete(ctx, o.job.Name, kube.Only(o.job))
}
