package helm

import (
	"bytes"
	"slices"

	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"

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

func (d knownHead) Query(labels map[string]string) ([]*helmrelease.Release, error) {
	if d.head.secret == nil || d.head.Status != revisions.StatusDeployed {
		return d.Driver.Query(labels)
	}
	head, err := d.head.decode()
	if err != nil {
		return nil, err
	}
	shown := *head
	shown.Info = new(*head.Info) // Helm goes on to edit it
	return []*helmrelease.Release{&shown}, nil
}
