package devloop

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A folder is the source of one app, as it was last read.
type folder struct {
	options  checkout.SystemOptions
	notifier notifier
	report   progress.Reporter
	roots    []root

	// namespace is that of the environment, if it has one.
	namespace string
	target    checkout.Target
	// code has no tree until it is read, or if that has failed.
	code checkout.Code
	// restless counts the times in a row that a file has changed while it was being sent.
	restless int
}

// openFolder reads only the manifest. Its notifier must be closed.
func openFolder(options checkout.SystemOptions, report progress.Reporter) (_ *folder, err error) {
	f := &folder{options: options, report: report.Once()}
	f.target, f.namespace, err = f.resolve()
	if err != nil {
		return nil, err
	}
	f.notifier, err = newNotifier(10 * time.Millisecond)
	return f, err
}

func (f *folder) resolve() (_ checkout.Target, namespace string, _ error) {
	system, err := f.options.Resolve(f.report)
	if err != nil {
		return checkout.Target{}, "", err
	}
	if len(system.Selected) != 1 {
		return checkout.Target{}, "", fault.Invalid.Errorf("dev is for one app at a time").
			Advise("Name one of %s with --only.", strings.Join(system.Selected, ", "))
	}
	app, _ := system.Find(system.Selected[0])
	target := system.Target(app)
	if !isFolder(target) {
		return checkout.Target{}, "", fault.Invalid.Errorf("dev needs a folder of source").Advise("Give one with --path.")
	}
	return target, system.Environment.Namespace, nil
}

// refresh reads only the files that were touched, and reports whether that was enough.
func (f *folder) refresh(touched []string) bool {
	if f.code.Tree == nil {
		return false
	}
	var names []string
	for _, path := range appspec.Set(touched) {
		name, err := filepath.Rel(f.code.Tree.Root, path)
		if path == anything || err != nil || !filepath.IsLocal(name) || f.isDockerfile(name) {
			return false
		}
		names = append(names, filepath.ToSlash(name))
	}
	f.code.Tree = f.code.Tree.Refresh(names)
	return f.code.Tree != nil
}

func (f *folder) isDockerfile(name string) bool {
	return filepath.Base(name) == filepath.Base(f.target.Staging().DockerfileName())
}

// read reads the manifest and all of the source. The staging is how the app was last built.
func (f *folder) read(ctx context.Context, stored appspec.Staging) error {
	f.code.Tree = nil
	tops := appspec.Without([]string{f.target.Change.Origin.Path, cmp.Or(f.target.Manifest.Folder(), f.options.Dir)}, "")
	f.roots = rootsAt(tops)
	for i, top := range tops { // as a tree has its root, so that the events of both have the same paths
		resolved, _ := filepath.EvalSymlinks(top)
		tops[i] = cmp.Or(resolved, top)
	}
	if _, err := f.notifier.watch(tops); err != nil {
		return err
	}
	target, namespace, err := f.resolve()
	if err != nil {
		return err
	}
	if target.Name != f.target.Name || namespace != f.namespace { // as when another branch is checked out
		return fault.Invalid.Errorf("the manifest is now about another app or place than %s", f.target.Name).
			Advise("Nothing is synced until that is as it was. To go on with this one, start dev again.")
	}
	target.Stored = stored
	for {
		code, err := openSource(ctx, target, f.report)
		if err != nil {
			return err
		}
		hasNew, err := f.notifier.watch(foldersIn(target, code))
		if !hasNew {
			f.target, f.code = target, code
			return err
		}
	}
}

func (f *folder) awaitSave(ctx context.Context, interrupt <-chan struct{}) []string {
	return f.notifier.awaitSave(ctx, f.roots, interrupt)
}

// awaitStill is for when a file has changed while it was being sent. If that goes on, its cached hash may be wrong.
func (f *folder) awaitStill(ctx context.Context, cause error) {
	f.restless++
	if f.restless == 3 {
		f.report.Warnf("%v, again and again; if it is no part of the source, list it in .epinioignore", cause)
		_, _ = f.code.Tree.Rescan(ctx) // the next read tells of an error
	}
	kube.Pause(ctx, min(time.Duration(f.restless)*50*time.Millisecond, time.Second))
}
