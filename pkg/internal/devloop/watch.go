// Package devloop keeps apps in step with their folders while someone edits those.
package devloop

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/checkout"
	"github.com/epinio/kubectl-epinio/pkg/internal/console"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A Watch says how to push on every save.
type Watch struct {
	Apps    apps.Manager
	Subject Subject
	// Timeout is for each push. Zero means none.
	Timeout time.Duration
	// Log, if set, gets each app's lines from its first push that works. It is never called twice at once.
	Log func(console.LogLine)
}

// Run pushes, and pushes again whenever a source or the manifest changes, until the context ends.
func (w Watch) Run(ctx context.Context) error {
	options := w.Subject.options()
	if options.Dir != "" { // the working directory may be removed and made again
		dir, err := filepath.Abs(options.Dir)
		if err != nil {
			return err
		}
		options.Dir = dir
	}
	first, err := w.Subject.begin(&w.Apps)
	if err != nil {
		return err
	}
	w.Apps.Probation = new(time.Duration(0)) // the next save must not wait
	if !slices.ContainsFunc(first, isFolder) {
		return fault.Invalid.Errorf("only a folder can be watched").Advise("Give one with --path.")
	}
	notifier, err := newNotifier(40 * time.Millisecond)
	if err != nil {
		return err
	}
	defer notifier.Close()

	report := w.Apps.Report.ForApp(w.Apps.Cluster.Namespace, first[0].Name)
	next := round{isFirst: true, standby: &build.Standby{}}
	defer next.standby.Close(ctx)
	var logging sync.Mutex
	pushedState := ""
	for {
		roots := rootsAt(w.foldersOf(first))
		state, err := w.scan(ctx, notifier, first)
		if err != nil {
			return err
		}
		if state != pushedState {
			pushedState = state
			pushed := w.pushOnce(ctx, next)
			// What only the command line or an admin can fix would fail on every save.
			refused := fault.Is(pushed.err, fault.Forbidden) || fault.Is(pushed.err, fault.NotFound)
			if refused && len(next.worked)+len(pushed.worked) == 0 || ctx.Err() != nil {
				return pushed.err
			}
			next.isFirst = false
			next.standby.Start(ctx, w.Apps.Cluster, report)
			pushed.tell()
			for _, name := range appspec.Without(pushed.worked, next.worked...) {
				next.worked = append(next.worked, name)
				go w.followLog(ctx, name, &logging)
			}
		}
		if len(notifier.awaitSave(ctx, roots, nil)) == 0 {
			return nil
		}
	}
}

func isFolder(target checkout.Target) bool {
	info, err := os.Stat(target.Change.Origin.Path)
	return err == nil && info.IsDir()
}

func (w Watch) pushOnce(ctx context.Context, r round) outcome {
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	return w.Subject.push(ctx, w.Apps, r)
}

func (w Watch) followLog(ctx context.Context, name string, logging *sync.Mutex) {
	if w.Log == nil {
		return
	}
	logs := console.Console{Cluster: w.Apps.Cluster, Report: w.Apps.Report}
	options := kube.LogOptions{Follow: true, Tail: new(int64(10))}
	_ = logs.Follow(ctx, name, options, func(line console.LogLine) { // it ends with the watch
		logging.Lock()
		defer logging.Unlock()
		w.Log(line)
	})
}

// scan watches every folder of the sources, and returns a text that changes whenever a push would have a new result.
// A manifest or source that cannot be read is such a state too: the push then says what is wrong.
func (w Watch) scan(ctx context.Context, notifier notifier, first []checkout.Target) (string, error) {
	targets, err := w.Subject.targets()
	state, folders := fmt.Sprint(err), w.foldersOf(slices.Concat(first, targets))
	for _, target := range targets {
		content, entered := scanSource(ctx, target)
		state = appspec.Digest(state, target.Name, target.Change, target.Services, content)
		folders = append(folders, entered...)
	}
	hasNew, err := notifier.watch(folders)
	if hasNew {
		return w.scan(ctx, notifier, first)
	}
	return state, err
}

func scanSource(ctx context.Context, target checkout.Target) (state string, folders []string) {
	if target.Change.Origin.Path == "" { // an image or a repository
		return "", nil
	}
	code, err := openSource(ctx, target, nil)
	code.Close() // its index is all that is needed
	if err != nil {
		return err.Error(), nil
	}
	return appspec.Digest(code.Project, code.Dockerfile, code.Tree.Digest()), foldersIn(target, code)
}

func openSource(ctx context.Context, target checkout.Target, report progress.Reporter) (checkout.Code, error) {
	rules := target.Rules()
	rules.Exclude = slices.Concat(rules.Exclude, editorTempFiles)
	return checkout.Open(ctx, target.Change.Origin, target.Staging(), rules, report)
}

// foldersIn returns those of a source in which a save counts.
func foldersIn(target checkout.Target, code checkout.Code) (folders []string) {
	if staging := target.Staging(); staging.UsesDockerfile() { // which may be in a folder that is left out
		folders = append(folders, filepath.Join(code.Tree.Root, filepath.Dir(staging.DockerfileName())))
	}
	if !code.Origin.Archive {
		for _, folder := range code.Tree.Folders {
			folders = append(folders, filepath.Join(code.Tree.Root, folder))
		}
	}
	return folders
}

// foldersOf returns the top of each source, and the folder of the manifest.
func (w Watch) foldersOf(targets []checkout.Target) []string {
	var folders []string
	for _, target := range targets {
		folders = append(folders, target.Change.Origin.Path, cmp.Or(target.Manifest.Folder(), w.Subject.options().Dir))
	}
	return appspec.Without(appspec.Set(folders), "")
}
