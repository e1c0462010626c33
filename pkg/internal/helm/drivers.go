package helm

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/revisions"
)

// A hookAdjuster is Helm's storage for a change whose hooks are adjusted. Helm passes none to a post-renderer, but it
// stores a revision before it runs any. So those of a later deletion or rollback are adjusted too.
type hookAdjuster struct {
	driver.Driver
	adjust Adjuster
	// manifest is that of the revision which was stored.
	manifest string
}

func (d *hookAdjuster) Create(key string, release *helmrelease.Release) error {
	d.manifest = release.Manifest
	for _, hook := range release.Hooks {
		adjusted, err := d.adjust.Run(bytes.NewBufferString(hook.Manifest))
		if err != nil {
			return err
		}
		hook.Manifest = adjusted.String()
	}
	release.Hooks = slices.DeleteFunc(release.Hooks, func(hook *helmrelease.Hook) bool { return hook.Manifest == "" })
	return d.Driver.Create(key, release)
}

// A reinstaller is Helm's storage for an installation into a history that exists. Helm allows that only after a failed
// revision, so the newest is shown as one.
type reinstaller struct {
	driver.Driver
	head *helmrelease.Release
}

func (d reinstaller) Query(map[string]string) ([]*helmrelease.Release, error) {
	shown := *d.head
	shown.Info = &helmrelease.Info{Status: helmrelease.StatusFailed}
	return []*helmrelease.Release{&shown}, nil
}

func (d reinstaller) Create(key string, release *helmrelease.Release) error {
	release.Info.FirstDeployed = d.head.Info.FirstDeployed
	return d.Driver.Create(key, release)
}

// A knownHead is Helm's storage for an upgrade. Helm would fetch and unpack the whole history again, to find the newest
// revision. It looks no further if that is deployed.
type knownHead struct {
	driver.Driver
	head Revision
}

// withKnownHead leaves the storage as it is unless the head is deployed, and was read from it.
func withKnownHead(storage driver.Driver, head Revision) driver.Driver {
	if head.secret == nil || head.Status != revisions.StatusDeployed {
		return storage
	}
	return knownHead{storage, head}
}

func (d knownHead) Query(map[string]string) ([]*helmrelease.Release, error) {
	head, err := d.head.decode()
	if err != nil {
		return nil, err
	}
	shown := *head
	shown.Info = new(*head.Info) // Helm goes on to edit it
	return []*helmrelease.Release{&shown}, nil
}

// Create takes the new revision back if the head has been uninstalled, by the program helm, which does not know our
// lock. It looks while it writes, so that the usual case takes no longer.
func (d knownHead) Create(key string, release *helmrelease.Release) error {
	var looking errgroup.Group
	looking.Go(d.checkInstalled)
	createErr := d.Driver.Create(key, release)
	headErr := looking.Wait()
	if createErr != nil || headErr == nil {
		return createErr
	}
	_, deleteErr := d.Delete(key)
	return cmp.Or(deleteErr, headErr)
}

func (d knownHead) checkInstalled() error {
	head, err := d.Get(d.head.secret.Name)
	if errors.Is(err, driver.ErrReleaseNotFound) || err == nil && head.Info.Status != helmrelease.StatusDeployed {
		return fault.NotFound.Errorf("the release %s has been uninstalled meanwhile", d.head.Release).
			Advise("It was not put back. If it should be, push it or create it again.")
	}
	return err
}
