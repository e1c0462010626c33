package memcluster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// A feed is the body of a response that goes on as the cluster changes: a watch, or a log that is followed.
type feed struct {
	ctx     context.Context
	stop    context.CancelFunc
	cluster *Cluster
	// more is called under the cluster's lock. It returns what is new, and whether that is the end.
	more   func() (content []byte, last bool)
	unread []byte
	ended  bool
}

func (c *Cluster) newFeed(ctx context.Context, more func() ([]byte, bool)) *feed {
	ctx, stop := context.WithCancel(ctx)
	return &feed{ctx: ctx, stop: stop, cluster: c, more: more}
}

func (f *feed) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if f.ended {
			return 0, io.EOF
		}
		f.cluster.mu.Lock()
		f.unread, f.ended = f.more()
		changed := f.cluster.changed
		f.cluster.mu.Unlock()
		if len(f.unread) > 0 || f.ended {
			continue
		}
		select {
		case <-changed:
		case <-f.ctx.Done():
			return 0, f.ctx.Err()
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *feed) Close() error {
	f.stop()
	return nil
}

func (c *Cluster) watch(ctx context.Context, r apiRequest) (io.ReadCloser, error) {
	matches, err := selector(r)
	if err != nil {
		return nil, err
	}
	seen, err := strconv.Atoi(r.query.Get("resourceVersion"))
	if err != nil {
		return nil, apierrors.NewBadRequest("a watch must go on from a list")
	}
	return c.newFeed(ctx, func() (content []byte, _ bool) {
		for _, e := range c.events[len(c.events)-(c.version-seen):] {
			switch was, is := matches(e.before), matches(e.after); {
			case was && is:
				content = append(content, r.encoding.event(watch.Modified, e.after.object)...)
			case is:
				content = append(content, r.encoding.event(watch.Added, e.after.object)...)
			case was:
				content = append(content, r.encoding.event(watch.Deleted, e.before.object)...)
			}
		}
		seen = c.version
		return content, false
	}), nil
}

// A logLine is one line of a pod's log. All of its containers share it.
type logLine struct {
	time time.Time
	text string
}

func (c *Cluster) print(pod *corev1.Pod, lines ...string) {
	log := slices.Clone(c.logs[pod.UID])
	for _, text := range lines {
		log = append(log, logLine{time.Now(), text})
	}
	c.logs[pod.UID] = log
	c.wake()
}

func (c *Cluster) openLog(ctx context.Context, r apiRequest) (io.ReadCloser, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, err := c.lookUp(r)
	if err != nil {
		return nil, err
	}
	if found.object.(*corev1.Pod).Status.Phase == corev1.PodPending {
		return nil, apierrors.NewBadRequest("the container is waiting to start")
	}
	uid, next := found.object.GetUID(), 0
	if tail, err := strconv.Atoi(r.query.Get("tailLines")); err == nil {
		next = max(0, len(c.logs[uid])-tail)
	}
	since, _ := time.Parse(time.RFC3339, r.query.Get("sinceTime"))
	return c.newFeed(ctx, func() (content []byte, last bool) {
		for ; next < len(c.logs[uid]); next++ {
			if line := c.logs[uid][next]; !line.time.Before(since) {
				content = fmt.Appendf(content, "%s %s\n", line.time.UTC().Format(time.RFC3339Nano), line.text)
			}
		}
		pod, exists := find[*corev1.Pod](c, r.namespace, r.name)
		return content, r.query.Get("follow") != "true" || !exists || podstatus.Finished(pod)
	}), nil
}
