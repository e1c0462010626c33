package release

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// ownerIn returns the preview's Job that owns the release, or nil. One that exists never gets another.
func (r Release) ownerIn(history helm.History) *metav1.OwnerReference {
	if history.Exists() {
		return history.Own().Owner()
	}
	return r.OwnerIfNew
}

// Owned returns the release with a connection that gives what it writes to the release's preview, if it is of one.
func (r Release) Owned(history helm.History) (Release, error) {
	owner := r.ownerIn(history)
	if owner == nil {
		return r, nil
	}
	member := kubeobj.Member{App: r.Store.Subject}
	if r.Store.Kind == helm.Service {
		member = kubeobj.Member{Service: r.Store.Subject}
	}
	var err error
	r.Store.Cluster, err = r.Store.Cluster.OwnedBy(*owner, member)
	return r, err
}

// checkOwner refuses a release that has passed into a preview, or out of one, since its connection was made.
func (r Release) checkOwner(then, now helm.History) error {
	before, after := r.ownerIn(then), r.ownerIn(now)
	if before == after || before != nil && after != nil && before.UID == after.UID {
		return nil
	}
	return fault.InUse.Errorf("the %s has been created or removed meanwhile, as a part of a preview", r).
		Advise("Run the command again.")
}
