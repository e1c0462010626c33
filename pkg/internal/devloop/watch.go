// Package devloop keeps an app in step with a folder while someone edits it.
package devloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// quiet is how long the folder has to be still. One save is often several events.
const quiet = 40 * time.Millisecond

// A Watch says how to push on every save.
type Watch struct {
	Apps apps.Manager
	Push apps.Push
	// Timeout is for each push. Zero means none.
	Timeout time.Duration
	// Pushed is told of each push, whether it worked or not.
	Pushed func(apps.Result, error)
	// Log, if set, gets the app's lines from the first push that works.
	Log func(console.LogLine)
}

// Run pushes, and pushes again whenever the source or the manifest changes, until the context ends.
func (w Watch) Run(ctx context.Context) error {
	if w.Push.Dir != "" { // the working directory may be removed and made again
		dir, err := filepath.Abs(w.Push.Dir)
		if err != nil {
			return err
		}
		w.Push.Dir = dir
	}
	target, err := w.Push.Resolve(w.Apps.Report)
	if err != nil {
		return err
	}
	w.Push.Expected = &target
	w.Apps.Probation = new(time.Duration(0)) // the next save must not wait
	if info, err := os.Stat(target.Change.Origin.Path); err != nil || !info.IsDir() {
		return fault.Invalid.Errorf("only a folder can be watched").Advise("Give one with --path.")
	}
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer notifier.Close()

	cluster := w.Apps.Cluster
	report := w.Apps.Report.ForApp(cluster.Namespace, target.Name)
	w.Push.Exclude, w.Push.Standby = editorTempFiles, &build.Standby{}
	defer w.Push.Standby.Close(ctx)

	pushedState, everWorked := "", false
	for {
		roots := rootsAt(w.foldersOf(target))
		state, err := w.scan(ctx, notifier)
		if err != nil {
			return err
		}
		if state != pushedState {
			pushedState = state
			result, err := w.pushOnce(ctx)
			// What only the command line or an admin can fix would fail on every save.
			pointless := !everWorked && (fault.Is(err, fault.Forbidden) || fault.Is(err, fault.NotFound))
			if pointless || ctx.Err() != nil {
				return err
			}
			w.Push.ClearCache = false
			w.Push.Standby.Start(ctx, cluster, report)
			w.Pushed(result, err)
			if err == nil && !everWorked {
				everWorked, w.Push.MustExist = true, true
				go w.followLog(ctx, target.Name)
			}
		}
		if !awaitSave(ctx, notifier, roots) {
			return nil
		}
	}
}

func (w Watch) pushOnce(ctx context.Context) (apps.Result, error) {
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	return w.Apps.Push(ctx, w.Push)
}

func (w Watch) followLog(ctx context.Context, name string) {
	if w.Log == nil {
		return
	}
	logs := console.Console{Cluster: w.Apps.Cluster, Report: w.Apps.Report}
	_ = logs.Follow(ctx, name, kube.LogOptions{Follow: true, Tail: new(int64(10))}, w.Log) // it ends with the watch
}

// scan watches every folder of the source, and returns a text that changes whenever a push would have a new result.
// A manifest or source that cannot be read is such a state too: the push then says what is wrong.
func (w Watch) scan(ctx context.Context, notifier *fsnotify.Watcher) (string, error) {
	target, err := w.Push.Resolve(nil)
	var code checkout.Code
	if err == nil {
		rules := target.Rules()
		rules.Exclude = w.Push.Exclude
		code, err = checkout.Open(ctx, target.Change.Origin, rules, nil)
	}
	defer code.Close()
	state := fmt.Sprint(err)
	folders := slices.Concat(w.foldersOf(*w.Push.Expected), w.foldersOf(target))
	if code.Tree != nil {
		state = appspec.Digest(target.Change, target.Manifest.Services, code.Project, code.Tree.Digest())
		for _, folder := range code.Tree.Folders {
			folders = append(folders, filepath.Join(code.Tree.Root, folder))
		}
	}
	before := len(notifier.WatchList())
	for _, folder := range folders {
		if err := notifier.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fault.Failed.Errorf("cannot watch %s: %w", folder, err).
				Advise("List large folders in .epinioignore, or raise fs.inotify.max_user_watches.")
		}
	}
	if len(notifier.WatchList()) > before { // a file may have appeared in a new folder before it was watched
		return w.scan(ctx, notifier)
	}
	return state, nil
}

// foldersOf returns the top of a target's source, and the folder of its manifest.
func (w Watch) foldersOf(target checkout.Target) []string {
	return appspec.Without([]string{target.Change.Origin.Path, cmp.Or(target.Manifest.Folder(), w.Push.Dir)}, "")
}

// A root is a folder whose parent is not watched, so that no event says when it is made again.
type root struct {
	path string
	info fs.FileInfo // nil if it was not there
}

func rootsAt(paths []string) []root {
	var roots []root
	for _, path := range paths {
		info, _ := os.Stat(path)
		roots = append(roots, root{path, info})
	}
	return roots
}

func (r root) wasReplaced() bool {
	now, err := os.Stat(r.path)
	return err == nil && !os.SameFile(r.info, now)
}

// awaitSave returns false when the context has ended.
// A file that is written all the time, such as a log, cannot hold it up forever.
func awaitSave(ctx context.Context, notifier *fsnotify.Watcher, roots []root) bool {
	var still, latest <-chan time.Time
	look := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return false
		case <-still:
			return true
		case <-latest:
			return true
		case <-look:
			if !slices.ContainsFunc(roots, root.wasReplaced) {
				continue
			}
		case <-notifier.Events:
		case <-notifier.Errors: // events were lost, so something has happened
		}
		still = time.After(quiet)
		if latest == nil {
			latest = time.After(time.Second)
		}
	}
}

// editorTempFiles are the files that editors keep beside those that are open.
var editorTempFiles = []string{
	"*~", ".*.sw[a-p]", ".*.swx", "4913", ".#*", `\#*#`, "*___jb_tmp___",
	"*___jb_old___", ".goutputstream-*", "*.crswap", "*.kate-swp",
}
