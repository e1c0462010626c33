package devloop

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// A notifier tells of saves.
type notifier struct {
	*fsnotify.Watcher
	// quiet is how long the folders have to be still. One save is often several events.
	quiet time.Duration
}

func newNotifier(quiet time.Duration) (notifier, error) {
	watcher, err := fsnotify.NewWatcher()
	return notifier{watcher, quiet}, err
}

// watch reports whether a folder is new. A file may then have appeared in it before it was watched.
func (n notifier) watch(folders []string) (hasNew bool, _ error) {
	for _, watched := range n.WatchList() { // a folder that has moved would go on telling its old path
		if _, err := os.Lstat(watched); err != nil {
			_ = n.Remove(watched)
		}
	}
	before := len(n.WatchList())
	for _, folder := range folders {
		if err := n.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, fault.Failed.Errorf("cannot watch %s: %w", folder, err).
				Advise("List large folders in .epinioignore, or raise fs.inotify.max_user_watches.")
		}
	}
	return len(n.WatchList()) > before, nil
}

// anything stands for the paths that were touched, if they are not known.
const anything = ""

// awaitSave returns the paths that were touched, or none if the context or the channel ends the wait.
// A file that is written all the time, such as a log, cannot hold it up forever.
func (n notifier) awaitSave(ctx context.Context, roots []root, interrupt <-chan struct{}) (touched []string) {
	var still, latest <-chan time.Time
	look := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-interrupt:
			return touched
		case <-still:
			return touched
		case <-latest:
			return touched
		case <-look:
			if !slices.ContainsFunc(roots, root.wasReplaced) {
				continue
			}
			touched = append(touched, anything)
		case event := <-n.Events:
			touched = append(touched, event.Name)
		case <-n.Errors: // events were lost
			touched = append(touched, anything)
		}
		still = time.After(n.quiet)
		if latest == nil {
			latest = time.After(time.Second)
		}
	}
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

// editorTempFiles are the files that editors keep beside those that are open.
var editorTempFiles = []string{
	"*~", ".*.sw[a-p]", ".*.swx", "4913", ".#*", `\#*#`, "*___jb_tmp___",
	"*___jb_old___", ".goutputstream-*", "*.crswap", "*.kate-swp",
}
