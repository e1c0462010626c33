package systems

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appstore"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/previews"
	"github.com/epinio/kubectl-epinio/pkg/internal/registry"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// Previews describes all of the namespace, whichever system they are of.
func (m Manager) Previews(ctx context.Context) ([]view.SystemPreview, error) {
	all, err := previews.List(ctx, m.Cluster)
	if err != nil {
		return nil, err
	}
	return m.describePreviews(ctx, all...)
}

func (m Manager) describePreviews(ctx context.Context, all ...previews.Preview) ([]view.SystemPreview, error) {
	described := []view.SystemPreview{}
	if len(all) == 0 {
		return described, nil
	}
	var parts []view.Part
	var appHeads, serviceHeads []helm.Revision
	var group errgroup.Group
	group.Go(func() (err error) { parts, err = readParts(ctx, apps.Manager(m)); return })
	group.Go(func() (err error) { appHeads, err = helm.List(ctx, m.Cluster, helm.App); return })
	group.Go(func() (err error) { serviceHeads, err = helm.List(ctx, m.Cluster, helm.Service); return })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	heads := map[string][]helm.Revision{"app": appHeads, "service": serviceHeads}
	for _, p := range all {
		isOthers := func(part view.Part) bool {
			return !slices.ContainsFunc(heads[part.Kind], func(head helm.Revision) bool {
				return head.Subject == part.Meta.Name && head.Namespace == part.Meta.Namespace &&
					head.Owner() != nil && head.Owner().UID == p.UID()
			})
		}
		described = append(described, view.SystemPreview{
			Meta:   view.Meta{Name: p.Name(), Namespace: p.Namespace(), CreatedAt: p.Created()},
			System: p.System(), Expires: p.Expires(), Parts: view.List(slices.DeleteFunc(slices.Clone(parts), isOthers)),
		})
	}
	slices.SortFunc(described, func(a, b view.SystemPreview) int {
		return cmp.Or(cmp.Compare(a.Meta.Namespace, b.Meta.Namespace), cmp.Compare(a.Meta.Name, b.Meta.Name),
			cmp.Compare(a.System, b.System))
	})
	return described, nil
}

// A PreviewName says which one is meant.
type PreviewName struct {
	Name string
	// System is the one of the manifest, if it is empty and there is one. Otherwise any will do, if only one has the name.
	System   string
	Manifest checkout.Options
}

// foundPreview is one that exists.
type foundPreview struct {
	previews.Preview
	store previews.Store
	rules manifest.Environment
}

func (m Manager) findByName(ctx context.Context, wanted PreviewName) (foundPreview, error) {
	file, err := wanted.Manifest.LoadManifest(nil)
	if err == nil && file.Path != "" && wanted.System == "" {
		wanted.System, err = wanted.Manifest.SystemName(file)
	}
	if err := cmp.Or(err, names.Check("preview", wanted.Name)); err != nil {
		return foundPreview{}, err
	}
	all, err := previews.List(ctx, m.Cluster)
	if err != nil {
		return foundPreview{}, err
	}
	var systems []string
	for _, p := range all {
		if p.Name() == wanted.Name && cmp.Or(wanted.System, p.System()) == p.System() {
			systems = append(systems, p.System())
		}
	}
	if len(systems) > 1 {
		return foundPreview{}, fault.Invalid.Errorf("several systems have a preview %s: %s",
			wanted.Name, strings.Join(systems, ", ")).Advise("Name one with --system.")
	}
	found := foundPreview{rules: file.Environments[manifest.PreviewEnvironment]}
	if len(systems) == 1 {
		found.store, err = previews.Open(m.Cluster, systems[0], wanted.Name)
		if err == nil {
			found.Preview, err = found.store.Find(ctx)
		}
	}
	if err == nil && !found.Exists() {
		err = fault.NotFound.Errorf("there is no preview %q%s in namespace %q",
			wanted.Name, strings.TrimSuffix(" of "+wanted.System, " of "), m.Cluster.Namespace).
			Advise("It may have expired. See those that there are: kubectl epinio preview list")
	}
	return found, err
}

// Preview describes one.
func (m Manager) Preview(ctx context.Context, name PreviewName) (view.SystemPreview, error) {
	found, err := m.findByName(ctx, name)
	if err != nil {
		return view.SystemPreview{}, err
	}
	described, err := m.describePreviews(ctx, found.Preview)
	if err != nil {
		return view.SystemPreview{}, err
	}
	return described[0], nil
}

// ExtendPreview makes one last for a time from now, or with zero as long as a push would. It returns the new end.
func (m Manager) ExtendPreview(ctx context.Context, name PreviewName, ttl time.Duration) (time.Time, error) {
	found, err := m.findByName(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	lifetime, err := lifetimeOf(found.rules, ttl)
	end := lifetime.Expiry(found.store.Now(), found.Expires())
	if err != nil || m.DryRun {
		return end.UTC(), err
	}
	extended, err := found.store.SetExpiry(ctx, found.Preview, end)
	return extended.Expires(), err
}

// DeletePreview removes one with its data, just as its expiry would, and waits for that. Confirm may be nil.
func (m Manager) DeletePreview(ctx context.Context, name PreviewName, confirm func(view.SystemPreview) error) error {
	found, err := m.findByName(ctx, name)
	if err != nil {
		return err
	}
	if confirm != nil {
		described, err := m.describePreviews(ctx, found.Preview)
		if err == nil {
			err = confirm(described[0])
		}
		if err != nil {
			return err
		}
	}
	if m.DryRun {
		return nil
	}
	deleting := m.Report.Beginf("Deleting the preview %s", name.Name)
	if err := found.store.Delete(ctx, found.Preview); err != nil {
		return err
	}
	if _, err := found.store.AwaitNames(ctx, nil, func() {}); err != nil {
		return err
	}
	sweepImages(ctx, apps.Manager(m))
	deleting.Endf("Removed its apps, services and data")
	return nil
}

// sweepImages frees the built-in registry of the images of previews that are gone. What it misses goes the next time.
func sweepImages(ctx context.Context, m apps.Manager) {
	noted, err := registry.PreviewApps(ctx, m.Cluster)
	var present []string
	if err == nil && len(noted) > 0 {
		present, err = helm.Subjects(ctx, m.Cluster, helm.App)
	}
	for _, app := range noted {
		if err == nil && !slices.Contains(present, app) {
			err = sweepImagesOf(ctx, m.Cluster, app)
		}
	}
	if err != nil && ctx.Err() == nil {
		m.Report.Warnf("could not remove the images of earlier previews: %v", err)
	}
}

func sweepImagesOf(ctx context.Context, cluster *kube.Cluster, app string) error {
	stored, err := appstore.Release(cluster, app, nil)
	if err != nil {
		return err
	}
	lock, err := cluster.TryLock(ctx, stored.LockRequest("a preview's push", "removing images"))
	if errors.Is(err, kube.ErrHeld) { // it is being pushed again
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Release(ctx)
	if history, err := stored.Store.History(ctx); err != nil || history.Exists() {
		return err
	}
	return registry.ForgetPreviewApp(ctx, lock.Cluster, app)
}
