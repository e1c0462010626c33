package apps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

// quiet is how long the folder has to be still. One save is often several events.
const quiet = 40 * time.Millisecond

// A Watch says how to push on every save.
type Watch struct {
	Push Push
	// Timeout is for each push. Zero means none.
	Timeout time.Duration
	// Pushed is told of each push, whether it worked or not.
	Pushed func(Result, error)
	// Log gets the app's lines from the first push that works.
	Log func(LogLine)
}

// Watch pushes, and pushes again whenever the source or the manifest changes, until the context ends.
func (m Manager) Watch(ctx context.Context, w Watch) error {
	o, err := w.Push.resolve(m.Report)
	if err != nil {
		return err
	}
	if info, err := os.Stat(o.change.Origin.Path); err != nil || !info.IsDir() {
		return fault.Invalid.Errorf("only a folder can be watched").Advise("Give one with --path.")
	}
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer notifier.Close()
	next := &standby{manager: m}
	defer next.dismiss(ctx)

	logging := false
	for last := ""; ; {
		state, err := m.lookAt(ctx, w.Push, notifier)
		if err != nil {
			return err
		}
		if state != last {
			last = state
			result, err := m.pushOnce(ctx, w, next)
			if ctx.Err() != nil {
				return err
			}
			// What only the command line or an admin can mend would fail on every save.
			if !logging && (fault.Is(err, fault.Forbidden) || fault.Is(err, fault.NotFound)) {
				return err
			}
			next.prepare(ctx)
			w.Pushed(result, err)
			if w.Push.ClearCache = false; err == nil && !logging {
				logging = true
				go m.follow(ctx, o.name, kube.LogOptions{Follow: true, Tail: new(int64(10))}, w.Log) //nolint:errcheck // it ends with the watch
			}
		}
		if !awaitSave(ctx, notifier) {
			return nil
		}
	}
}

func (m Manager) pushOnce(ctx context.Context, w Watch, next *standby) (Result, error) {
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	return m.push(ctx, w.Push, request{action: "push", standby: next})
}

// lookAt watches every folder of the source, and returns a text that changes when a push would be another.
// A manifest or source that cannot be read is such a state too: the push then says what is wrong.
func (m Manager) lookAt(ctx context.Context, push Push, notifier *fsnotify.Watcher) (string, error) {
	o, err := push.resolve(nil)
	if err != nil {
		return err.Error(), nil
	}
	folders := []string{o.change.Origin.Path, o.manifest.Folder()}
	code, err := Manager{}.fetch(ctx, o.change.Origin, o.rules(true))
	defer code.remove()
	state := fmt.Sprint(err)
	if code.tree != nil {
		state = appspec.Digest(o.change, o.manifest.Services, code.project, code.tree.Digest())
		for _, folder := range code.tree.Folders {
			folders = append(folders, filepath.Join(code.tree.Root, folder))
		}
	}
	before := len(notifier.WatchList())
	for _, folder := range folders {
		if err := notifier.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fault.Failed.Errorf("cannot watch %s: %w", folder, err).Advise("List large folders in .epinioignore, or raise fs.inotify.max_user_watches.")
		}
	}
	if len(notifier.WatchList()) > before { // a file may have appeared in a new folder before it was watched
		return m.lookAt(ctx, push, notifier)
	}
	return state, nil
}

// awaitSave returns false when the context has ended. A file that is written all the time, such as a log, cannot hold it up for ever.
func awaitSave(ctx context.Context, notifier *fsnotify.Watcher) bool {
	var still, latest <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false
		case <-still:
			return true
		case <-latest:
			return true
		case <-notifier.Events:
		case <-notifier.Errors: // events were lost, so something has happened
		}
		if still = time.After(quiet); latest == nil {
			latest = time.After(time.Second)
		}
	}
}
