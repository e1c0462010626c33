package helm

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/action"
	helmkube "helm.sh/helm/v3/pkg/kube"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	helmtime "helm.sh/helm/v3/pkg/time"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A Store is one release. Those of its methods that write need the release's lock.
type Store struct {
	Cluster *kube.Cluster
	Kind    Kind
	// Name is the release's, and Subject the app's or service's.
	Name, Subject string
}

// hookTimeout bounds the hooks of others' charts. Ours have none.
const hookTimeout = 5 * time.Minute

func (s Store) configuration(ctx context.Context) (*action.Configuration, error) {
	cluster, err := s.Cluster.Bound(ctx) // Helm passes no context to its requests
	if err != nil {
		return nil, err
	}
	reads, err := cluster.ReadAhead()
	if err != nil {
		return nil, err
	}
	client := helmkube.New(reads.Later)
	client.Namespace = cluster.Namespace
	return &action.Configuration{
		RESTClientGetter: cluster, KubeClient: &applier{Client: client, store: s, reads: reads},
		Releases: storage.Init(driver.NewSecrets(cluster.CoreV1().Secrets(cluster.Namespace))),
		Log:      func(string, ...any) {},
	}, nil
}

// Save records new values as a revision, and touches no object.
func (s Store) Save(ctx context.Context, head Revision, values any, description string) (Revision, error) {
	current, err := head.decode()
	if err != nil {
		return Revision{}, err
	}
	next, info := *current, *current.Info
	next.Version = current.Version + 1
	next.Info = &info
	next.Labels = labels.Merge(current.Labels, labels.Set{
		savedLabel: "true",
	})
	info.LastDeployed = helmtime.Now()
	if head.Outcome != revisions.Failed {
		info.Description = description
	}
	next.Config, err = toMap(values)
	if err != nil {
		return Revision{}, err
	}
	config, err := s.configuration(ctx)
	if err != nil {
		return Revision{}, err
	}
	if err := config.Releases.Create(&next); err != nil {
		return Revision{}, err
	}
	current.Info.Status = helmrelease.StatusSuperseded
	return fromHelm(&next), config.Releases.Update(current)
}

// Amend replaces a revision's values in place. It is for bookkeeping, which deserves no revision of its own.
func (s Store) Amend(ctx context.Context, revision Revision, values any) (Revision, error) {
	config, err := toMap(values)
	if err != nil {
		return Revision{}, err
	}
	return s.update(ctx, revision, func(release *helmrelease.Release) { release.Config = config })
}

// MarkVerified records that a revision was seen to run.
func (s Store) MarkVerified(ctx context.Context, revision Revision) (Revision, error) {
	return s.update(ctx, revision, func(release *helmrelease.Release) {
		release.Labels[outcomeLabel] = string(revisions.Verified)
		release.Info.Status = helmrelease.StatusDeployed
	})
}

// MarkRejected records that a revision is about to be undone, and why.
func (s Store) MarkRejected(ctx context.Context, revision Revision, reason string) (Revision, error) {
	return s.update(ctx, revision, func(release *helmrelease.Release) {
		release.Labels[outcomeLabel] = string(revisions.Rejected)
		release.Info.Description = reason
	})
}

// MarkFailed records that a revision did not work, and why. One that was rejected keeps its reason.
func (s Store) MarkFailed(ctx context.Context, revision Revision, reason string) (Revision, error) {
	return s.update(ctx, revision, func(release *helmrelease.Release) {
		if revision.Outcome == revisions.Rejected {
			reason = release.Info.Description
		}
		release.Labels[partialLabel] = strconv.FormatBool(!revision.Applied())
		release.Labels[outcomeLabel] = string(revisions.Failed)
		release.SetStatus(helmrelease.StatusFailed, reason)
	})
}

func (s Store) update(ctx context.Context, revision Revision, change func(*helmrelease.Release)) (Revision, error) {
	release, err := revision.decode()
	if err != nil {
		return Revision{}, err
	}
	config, err := s.configuration(ctx)
	if err != nil {
		return Revision{}, err
	}
	change(release)
	return fromHelm(release), config.Releases.Update(release)
}

// DeleteRevision removes one revision from the history, and touches no object.
func (s Store) DeleteRevision(ctx context.Context, number int) error {
	name := fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, s.Name, number)
	return kube.IgnoreNotFound(s.Cluster.CoreV1().Secrets(s.Cluster.Namespace).Delete(ctx, name, metav1.DeleteOptions{}))
}

// Preinstall creates one of the next revision's objects ahead of it, marked so that Helm will adopt it.
func (s Store) Preinstall(ctx context.Context, object *unstructured.Unstructured) error {
	client, err := s.Cluster.Resource(object)
	if err != nil {
		return err
	}
	_, err = client.Create(ctx, s.marked(object), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// marked returns a copy of an object with the marks that Helm gives those of the release.
func (s Store) marked(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{names.ManagedByLabel: "Helm"}))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{
		names.ReleaseAnnotation: s.Name, "meta.helm.sh/release-namespace": s.Cluster.Namespace,
	}))
	return object
}

// Owns reports whether a live object belongs to the release.
func (s Store) Owns(object metav1.Object) bool {
	return object.GetAnnotations()[names.ReleaseAnnotation] == s.Name
}
