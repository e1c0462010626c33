package appstatus

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
	"github.com/epinio/kubectl-epinio/pkg/internal/routes"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// An id names an app in any namespace.
type id struct{ namespace, name string }

func idOf(object metav1.Object) id {
	return id{object.GetNamespace(), object.GetLabels()[names.NameLabel]}
}

func (a id) compare(b id) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}

// liveObjects is what runs, by app.
type liveObjects struct {
	web  map[id]*appsv1.Deployment
	pods map[id][]*corev1.Pod
	jobs map[id][]batchv1.Job
}

// List describes every app of the namespace, or with the empty namespace of the cluster, in a fixed number of requests.
func (r Reader) List(ctx context.Context) ([]view.App, error) {
	return r.describe(ctx, names.Component.OfAll, func() ([]helm.Revision, error) {
		return helm.List(ctx, r.Cluster, helm.App)
	})
}

func (r Reader) describe(
	ctx context.Context, selector func(names.Component) metav1.ListOptions, heads func() ([]helm.Revision, error),
) ([]view.App, error) {
	var now liveObjects
	var group errgroup.Group
	now.read(ctx, &group, r, selector)
	newest, denied := heads()
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []view.Facts
	if apierrors.IsForbidden(denied) {
		var err error
		all, err = r.infer(ctx, now)
		if err != nil {
			return nil, err
		}
	} else if denied != nil {
		return nil, denied
	}
	for _, head := range newest {
		content, err := helm.Read[appspec.Values](head)
		if err != nil && len(newest) == 1 {
			return nil, err
		} else if err != nil { // one bad release must not hide the rest
			r.Report.Warnf("%v", err)
			continue
		}
		facts := view.Facts{Meta: view.Meta{
			Name: head.Subject, Namespace: head.Namespace, CreatedAt: content.Created.UTC(),
		}, Values: content.Values, Revision: head.Number}
		if head.Outcome == revisions.Failed {
			facts.Failure = content.Description
		}
		all = append(all, facts)
	}
	apps := []view.App{}
	for _, facts := range all {
		key := id{facts.Meta.Namespace, facts.Meta.Name}
		facts.Web, facts.Pods, facts.Now = now.web[key], now.pods[key], time.Now()
		facts.Staging = string(staging.StatusOf(now.jobs[key], facts.Values.Record.Image.StageID))
		apps = append(apps, view.Describe(facts))
	}
	return apps, nil
}

func (l *liveObjects) read(
	ctx context.Context, group *errgroup.Group, r Reader, selector func(names.Component) metav1.ListOptions,
) {
	l.web = map[id]*appsv1.Deployment{}
	l.pods = map[id][]*corev1.Pod{}
	l.jobs = map[id][]batchv1.Job{}
	namespace := r.Cluster.Namespace
	group.Go(func() error {
		list, err := r.Cluster.AppsV1().Deployments(namespace).List(ctx, selector(names.Application))
		if err != nil {
			return err
		}
		for i := range list.Items {
			d := &list.Items[i]
			isCanary := d.Labels[names.ComponentLabel] == string(names.Canary)
			if cmp.Or(d.Spec.Template.Labels[names.ProcessLabel], appspec.Web) == appspec.Web && !isCanary {
				l.web[idOf(d)] = d
			}
		}
		return nil
	})
	group.Go(func() error {
		list, err := r.Cluster.CoreV1().Pods(namespace).List(ctx, selector(names.Application))
		if err != nil {
			return err
		}
		for i := range list.Items {
			pod := &list.Items[i]
			l.pods[idOf(pod)] = append(l.pods[idOf(pod)], pod)
		}
		return nil
	})
	group.Go(func() error {
		list, err := r.Cluster.BatchV1().Jobs(namespace).List(ctx, selector(names.Staging))
		if err != nil {
			return err
		}
		for _, job := range list.Items {
			l.jobs[idOf(&job)] = append(l.jobs[idOf(&job)], job)
		}
		return nil
	})
}

// infer works apps out from what runs, for a user who may not read Secrets and so not the releases.
func (r Reader) infer(ctx context.Context, now liveObjects) ([]view.Facts, error) {
	claims, _, err := routes.Claims(ctx, r.Cluster)
	if err != nil {
		return nil, err
	}
	var all []view.Facts
	for _, key := range slices.SortedFunc(maps.Keys(now.web), id.compare) {
		web := now.web[key]
		if web.Annotations[names.ReleaseAnnotation] != names.AppRelease(key.name) {
			continue
		}
		facts := view.Facts{Meta: view.Meta{Name: key.name, Namespace: key.namespace, CreatedAt: web.CreationTimestamp.UTC()}}
		record, contract := &facts.Values.Record, &facts.Values.Epinio
		contract.ImageURL = web.Spec.Template.Spec.Containers[0].Image
		contract.StageID = web.Spec.Template.Labels[names.StageLabel]
		for _, claim := range claims {
			if route, err := appspec.ParseRoute(claim.Route); err == nil && (id{claim.Namespace, claim.App}) == key {
				contract.Routes = append(contract.Routes, route)
			}
		}
		record.Image = appspec.Image{Reference: contract.ImageURL, StageID: contract.StageID}
		record.Spec = appspec.Spec{Instances: ptr.Deref(web.Spec.Replicas, 1), Routes: new(facts.Values.RouteNames())}
		all = append(all, facts)
	}
	return all, nil
}

// WatchList passes on the list at once, and again whenever it has changed.
func (r Reader) WatchList(ctx context.Context, emit func([]view.App)) error {
	var last []view.App
	for ; ctx.Err() == nil; kube.Pause(ctx, 2*time.Second) {
		apps, err := r.List(ctx)
		if err != nil {
			return err
		}
		if last == nil || !appspec.Same(apps, last) {
			emit(apps)
		}
		last = apps
	}
	return context.Cause(ctx)
}

// Names lists the namespace's apps without reading them.
func (r Reader) Names(ctx context.Context) ([]string, error) {
	return helm.Subjects(ctx, r.Cluster, helm.App)
}
