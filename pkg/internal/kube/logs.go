package kube

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// A Line is one line of a container's log.
type Line struct {
	Time time.Time
	Text string
	// End is what ended the line, if anything did.
	End string
}

// LogOptions choose the lines of a log.
type LogOptions struct {
	Follow   bool
	Previous bool
	Since    time.Duration
	Tail     *int64
	// Run is the id of the container to follow, where it may be restarted.
	Run string
}

// Log passes a container's lines to emit until that returns false. When following, it ends with this run of the
// container, and resumes a broken stream without a gap or a repeat.
func (c *Cluster) Log(ctx context.Context, of Container, options LogOptions, emit func(Line) bool) error {
	request := &corev1.PodLogOptions{
		Container: of.Name, Timestamps: true, Follow: options.Follow, Previous: options.Previous, TailLines: options.Tail,
	}
	if options.Since > 0 {
		request.SinceSeconds = new(int64(max(options.Since.Seconds(), 1)))
	}
	var seen bookmark
	var backoff Backoff
	for {
		before := seen
		stream, err := c.CoreV1().Pods(c.Namespace).GetLogs(of.Pod, request).Stream(ctx)
		if err == nil {
			err = seen.read(stream, emit)
			stream.Close()
		}
		switch {
		case errors.Is(err, errEnough):
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil && !request.Follow, err != nil && !options.Follow:
			return err
		case seen != before: // it has worked for a while
			err = nil
		}
		// The end of a stream is not the end of the container. If that has come, one last read gets the rest.
		if err := backoff.Wait(ctx, err); err != nil {
			return err
		}
		request.Follow, request.Previous = c.runState(ctx, of, options.Run)
		if !seen.time.IsZero() {
			request.SinceSeconds = nil
			request.TailLines = nil
			request.SinceTime = &metav1.Time{Time: seen.time}
		}
	}
}

// runState reports whether a run of a container may print more, and whether another has taken its place.
func (c *Cluster) runState(ctx context.Context, container Container, run string) (running, replaced bool) {
	pod, err := c.CoreV1().Pods(c.Namespace).Get(ctx, container.Pod, metav1.GetOptions{})
	if err != nil {
		return Transient(err), false
	}
	status := podstatus.Container(pod, container.Name)
	replaced = run != "" && status.ContainerID != run
	return status.State.Running != nil && !replaced, replaced
}

// LastLines returns the end of a container's log as evidence, or nothing if it cannot be read.
func (c *Cluster) LastLines(ctx context.Context, of Container, previous bool) []string {
	var lines []string
	_ = c.Log(ctx, of, LogOptions{Previous: previous, Tail: new(int64(20))}, func(line Line) bool {
		lines = append(lines, line.Text)
		return true
	})
	return lines
}

var errEnough = errors.New("the reader wants no more lines")

// A bookmark is a place in a log. The API resumes by whole seconds, and lines can share a timestamp.
type bookmark struct {
	time  time.Time
	lines int // how many were seen with exactly that time
}

// read emits the lines of a stream that come after the bookmark, and moves it along.
func (b *bookmark) read(stream io.Reader, emit func(Line) bool) error {
	reader := bufio.NewReader(stream)
	resumeAt, skip := b.time, b.lines
	for {
		raw, err := reader.ReadString('\n')
		if ended := errors.Is(err, io.EOF); ended && raw == "" {
			return nil
		} else if err != nil && !ended { // half a line from a cut stream comes again in full
			return err
		}
		trimmed := strings.TrimRight(raw, "\r\n")
		stamp, text, _ := strings.Cut(trimmed, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			continue // the kubelet's own remark, such as that the log is gone
		}
		if skip > 0 && !at.After(resumeAt) {
			if at.Equal(resumeAt) {
				skip--
			}
			continue
		}
		skip = 0
		if !at.Equal(b.time) {
			b.time, b.lines = at, 0
		}
		b.lines++
		if !emit(Line{at, text, raw[len(trimmed):]}) {
			return errEnough
		}
	}
}
