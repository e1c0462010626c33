package console

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/staging"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// A LogLine is a line, with the instance that printed it. The build's lines have none.
type LogLine struct {
	kube.Line
	Instance string
}

// StagingLog reads the log of an app's latest build.
func (c Console) StagingLog(ctx context.Context, name string, options kube.LogOptions, emit func(LogLine)) error {
	err := names.Check("app", name)
	if err == nil {
		err = staging.Log(ctx, c.Cluster, name, options, func(line kube.Line) { emit(LogLine{Line: line}) })
	}
	if fault.Is(err, fault.NotFound) { // perhaps because there is no such app
		_, missing := c.status().Get(ctx, name)
		return cmp.Or(missing, err)
	}
	return err
}

// Logs reads the logs of all of an app's instances, in order of time.
// When following, it also joins those that start later.
// It never calls emit twice at once.
func (c Console) Logs(ctx context.Context, name string, options kube.LogOptions, emit func(LogLine)) error {
	app, err := c.status().Get(ctx, name)
	if err != nil {
		return err
	}
	if known := app.ProcessNames(); c.Process != "" && !slices.Contains(known, c.Process) {
		return fault.NotFound.Errorf("%s has no process or task %q", name, c.Process).
			Advise("It has: %s.", strings.Join(known, ", "))
	}
	c.Report = c.Report.ForApp(c.Cluster.Namespace, name)
	return c.PodLogs(ctx, Logged{name, names.Application.Of(name), true}, options, emit)
}

// Logged is an app or a service, and what selects its pods.
type Logged struct {
	Name  string
	Pods  metav1.ListOptions
	IsApp bool
}

// PodLogs is Logs for any pods.
func (c Console) PodLogs(ctx context.Context, of Logged, options kube.LogOptions, emit func(LogLine)) error {
	if options.Follow {
		return c.follow(ctx, of, options, emit)
	}
	pods, err := c.Cluster.CoreV1().Pods(c.Cluster.Namespace).List(ctx, of.Pods)
	if err != nil {
		return err
	}
	var streams []logStream
	for i := range pods.Items {
		streams = append(streams, c.logStreams(of, &pods.Items[i], options.Previous)...)
	}
	switch {
	case len(streams) > 0:
	case options.Previous:
		c.Report.Notef("No instance of %s has been restarted, so there is no previous log.", of.Name)
	case of.IsApp:
		c.Report.Notef("%s has no instance that has started. For the log of its build, add --build.", of.Name)
	default:
		c.Report.Notef("%s has no instance that has started.", of.Name)
	}
	sources := make([]<-chan LogLine, len(streams))
	var group errgroup.Group
	for i, stream := range streams {
		lines := make(chan LogLine, 256)
		sources[i] = lines
		group.Go(func() error {
			defer close(lines)
			return stream.read(ctx, c.Cluster, options, func(line LogLine) { lines <- line })
		})
	}
	mergeByTime(sources, emit)
	return group.Wait()
}

// mergeByTime holds one line of each source at a time, however long the logs are.
func mergeByTime(sources []<-chan LogLine, emit func(LogLine)) {
	type head struct {
		LogLine
		rest <-chan LogLine
	}
	var heads []head
	advance := func(source <-chan LogLine) {
		if line, ok := <-source; ok {
			i := sort.Search(len(heads), func(i int) bool { return heads[i].Time.After(line.Time) })
			heads = slices.Insert(heads, i, head{line, source})
		}
	}
	for _, source := range sources {
		advance(source)
	}
	for len(heads) > 0 {
		earliest := heads[0]
		heads = slices.Delete(heads, 0, 1)
		emit(earliest.LogLine)
		advance(earliest.rest)
	}
}

// Follow prints the lines of all instances, present and future, until the context ends.
func (c Console) Follow(ctx context.Context, name string, options kube.LogOptions, emit func(LogLine)) error {
	c.Report = c.Report.ForApp(c.Cluster.Namespace, name)
	return c.follow(ctx, Logged{name, names.Application.Of(name), true}, options, emit)
}

func (c Console) follow(ctx context.Context, of Logged, options kube.LogOptions, emit func(LogLine)) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	observer := kube.NewObserver(ctx)
	defer observer.Close()
	pods := kube.Observe[*corev1.Pod](observer, c.Cluster.CoreV1().Pods(c.Cluster.Namespace), of.Pods)

	var mu sync.Mutex
	joined, printed := map[string]bool{}, printedSpans{}
	return observer.Until(func() (bool, error) {
		for _, pod := range pods() {
			for _, stream := range c.logStreams(of, pod, false) {
				if joined[stream.run] {
					continue
				}
				joined[stream.run] = true
				options := options
				readers.Go(func() {
					err := stream.read(ctx, c.Cluster, options, func(line LogLine) {
						mu.Lock()
						defer mu.Unlock()
						if printed.claim(stream, line.Time) {
							emit(line)
						}
					})
					if err != nil && ctx.Err() == nil {
						c.Report.Warnf("lost the log of %s: %v", stream.instance, err)
					}
				})
			}
		}
		options.Since, options.Tail = 0, nil // of what starts from now on, every line is new
		return false, nil
	})
}

// printedSpans has the stretch of each container's log that the reader of each run has printed.
// A pod's status lags behind its log, so the reader of a run that has ended can stray into the next, whose own reader
// would repeat those lines.
type printedSpans map[kube.Container]map[string]span

type span struct{ first, last time.Time }

// claim reports whether a line is new, and if so records it as the stream's.
func (p printedSpans) claim(stream logStream, at time.Time) bool {
	if p[stream.Container] == nil {
		p[stream.Container] = map[string]span{}
	}
	runs := p[stream.Container]
	for run, other := range runs {
		if run != stream.run && !at.Before(other.first) && !at.After(other.last) {
			return false
		}
	}
	runs[stream.run] = span{cmp.Or(runs[stream.run].first, at), at}
	return true
}

// A logStream is one run of one container.
type logStream struct {
	kube.Container
	run, instance string
}

func (c Console) logStreams(of Logged, pod *corev1.Pod, previous bool) []logStream {
	if c.Process != "" && view.ProcessOf(pod) != c.Process {
		return nil
	}
	streams := logStreams(pod, previous)
	for i, stream := range streams {
		if !of.IsApp { // it has no processes
			streams[i].instance = strings.TrimSuffix(pod.Name+"/"+stream.Name, "/"+podstatus.MainContainer(pod).Name)
		}
	}
	return streams
}

func logStreams(pod *corev1.Pod, previous bool) []logStream {
	var streams []logStream
	for _, status := range pod.Status.ContainerStatuses {
		if status.ContainerID == "" || previous && status.LastTerminationState.Terminated == nil {
			continue
		}
		instance := view.ProcessOf(pod) + "." + pod.Name[strings.LastIndexByte(pod.Name, '-')+1:]
		if status.Name != podstatus.MainContainer(pod).Name {
			instance += "/" + status.Name
		}
		streams = append(streams, logStream{kube.Container{Pod: pod.Name, Name: status.Name}, status.ContainerID, instance})
	}
	return streams
}

func (s logStream) read(ctx context.Context, cluster *kube.Cluster, options kube.LogOptions, emit func(LogLine)) error {
	options.Run = s.run
	err := cluster.Log(ctx, s.Container, options, func(line kube.Line) bool {
		emit(LogLine{line, s.instance})
		return true
	})
	if apierrors.IsBadRequest(err) { // the container has been removed since
		return nil
	}
	return kube.IgnoreNotFound(err)
}
