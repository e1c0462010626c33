package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// An Observer keeps live copies of several sets of objects, and wakes one waiter whenever any of them changes.
// Unlike an informer it starts from a consistent read, and gives up when it is refused.
type Observer struct {
	ctx     context.Context
	stop    context.CancelCauseFunc
	changed chan struct{}
	// listsOnce leaves the watches out.
	listsOnce bool

	mu       sync.Mutex
	unlisted int
}

// NewObserver returns an Observer that must be closed.
func NewObserver(ctx context.Context) *Observer {
	ctx, stop := context.WithCancelCause(ctx)
	return &Observer{ctx: ctx, stop: stop, changed: make(chan struct{}, 1)}
}

// NewSnapshot returns an Observer for a single look: its copies stay as they were first read.
func NewSnapshot(ctx context.Context) *Observer {
	o := NewObserver(ctx)
	o.listsOnce = true
	return o
}

// Close ends the watches.
func (o *Observer) Close() { o.stop(nil) }

// A Watchable is a client for one kind of object, whose lists are of type L.
type Watchable[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Observe adds a set of objects. The function that it returns gives them as they are now, in order of name.
func Observe[T metav1.Object, L runtime.Object](
	o *Observer, client Watchable[L], options metav1.ListOptions,
) func() []T {
	m := &mirror[T, L]{observer: o, client: client, options: options}
	o.update(func() { o.unlisted++ })
	go m.run()
	return func() []T {
		o.mu.Lock()
		defer o.mu.Unlock()
		objects := make([]T, 0, len(m.objects))
		for _, name := range slices.Sorted(maps.Keys(m.objects)) {
			objects = append(objects, m.objects[name])
		}
		return objects
	}
}

// Until calls done after every change, and every second so that it can act on time passing, until it says true or
// fails.
func (o *Observer) Until(done func() (bool, error)) error { return o.UntilWithin(o.ctx, done) }

// UntilWithin is Until for a wait that may end before the Observer does.
func (o *Observer) UntilWithin(ctx context.Context, done func() (bool, error)) error {
	clock := time.NewTicker(time.Second)
	defer clock.Stop()
	for {
		o.mu.Lock()
		listed := o.unlisted == 0
		o.mu.Unlock()
		if listed {
			if finished, err := done(); finished || err != nil {
				return err
			}
		}
		select {
		case <-o.changed:
		case <-clock.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-o.ctx.Done():
			return context.Cause(o.ctx)
		}
	}
}

func (o *Observer) update(change func()) {
	o.mu.Lock()
	change()
	o.mu.Unlock()
	o.Wake()
}

// Wake has the waiter look again.
func (o *Observer) Wake() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

type mirror[T metav1.Object, L runtime.Object] struct {
	observer *Observer
	client   Watchable[L]
	options  metav1.ListOptions
	objects  map[string]T
}

// run lists and watches. However a watch ends (cut, expired or timed out), a new list catches up.
func (m *mirror[T, L]) run() {
	ctx := m.observer.ctx
	var backoff Backoff
	for ctx.Err() == nil {
		version, err := m.list(ctx)
		if err == nil && m.observer.listsOnce {
			return
		}
		if err == nil {
			err = m.watch(ctx, version)
		}
		if err := backoff.Wait(ctx, err); err != nil {
			m.observer.stop(err)
		}
	}
}

func (m *mirror[T, L]) list(ctx context.Context) (version string, err error) {
	list, err := m.client.List(ctx, m.options)
	if err != nil {
		return "", err
	}
	objects := map[string]T{}
	if err := meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(T)
		objects[object.GetName()] = object
		return nil
	}); err != nil {
		return "", err
	}
	m.observer.update(func() {
		if m.objects == nil {
			m.observer.unlisted--
		}
		m.objects = objects
	})
	return meta.NewAccessor().ResourceVersion(list)
}

func (m *mirror[T, L]) watch(ctx context.Context, version string) error {
	// A connection can stall without a sign, so none is trusted for long.
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	options := m.options
	options.ResourceVersion = version
	watcher, err := m.client.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(T)
		if !ok || event.Type == watch.Error {
			break
		}
		m.observer.update(func() {
			m.objects[object.GetName()] = object
			if event.Type == watch.Deleted {
				delete(m.objects, object.GetName())
			}
		})
	}
	return nil
}

// AwaitGone waits until no object matches.
func AwaitGone[L runtime.Object](ctx context.Context, client Watchable[L], options metav1.ListOptions) error {
	observer := NewObserver(ctx)
	defer observer.Close()
	left := Observe[metav1.Object](observer, client, options)
	return observer.Until(func() (bool, error) { return len(left()) == 0, nil })
}
