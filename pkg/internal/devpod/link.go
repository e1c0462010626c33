package devpod

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// An Order is for supervise.sh.
type Order string

// The orders.
const (
	CarryOn Order = "none"
	Stop    Order = "stop"
	// StartAnew starts the process, or starts it again.
	StartAnew Order = "start"
	// Synced runs the command that follows a sync, and then starts the process if it is not running.
	Synced Order = "synced"
	// Restart is Synced with the process stopped first.
	Restart Order = "restart"
)

// Commands are what the pod runs.
type Commands struct {
	// Start is empty for the default process of buildpacks.
	Start, AfterSync appspec.Command
}

// defaultProcess is found anew each time, as a build in the pod may have changed it.
const defaultProcess = `dev_type=$(` + home + `/bin/sed -n 's/^buildpack-default-process-type = "\(.*\)"/\1/p' \
  /layers/config/metadata.toml)
exec -a "/cnb/process/${dev_type:-web}" ` + appspec.Launcher

func scriptOf(command appspec.Command) string {
	if len(command) == 0 {
		return ""
	}
	return "exec " + command.Quoted()
}

// A Link sends files to a pod over one long-lived stream. What was sent and not confirmed is sent again first thing on
// the next stream, so no lost connection leaves the files in doubt.
type Link struct {
	exec func(ctx context.Context, command []string, streams kube.Streams) error
	// root is empty except in tests.
	root string

	stream      *stream
	commands    Commands
	unconfirmed *batch
}

// A stream is one run of receive.sh.
type stream struct {
	context.Context
	input  io.Writer
	output *bufio.Reader
	end    context.CancelCauseFunc
}

// patience is for an answer that takes no work.
const patience = 15 * time.Second

var errSilent = errors.New("the pod does not answer")

// ErrNotApplied means that the pod's files are in doubt, and that sending them again would not help.
var ErrNotApplied = errors.New("the files could not be written in the pod")

// Lost is closed when the stream has ended. It is nil before there is one.
func (l *Link) Lost() <-chan struct{} {
	if l.stream == nil {
		return nil
	}
	return l.stream.Done()
}

// IsConnected reports whether there is a stream that has not ended.
func (l *Link) IsConnected() bool { return l.stream != nil && l.stream.Err() == nil }

// Connect opens a stream, unless there is one with the same commands. It lasts until it is lost or closed.
func (l *Link) Connect(ctx context.Context, commands Commands) error {
	if l.IsConnected() && appspec.Same(commands, l.commands) {
		return nil
	}
	l.disconnect()
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	s := &stream{input: input, output: bufio.NewReader(output)}
	s.Context, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(s, func() {
		stdin.CloseWithError(context.Cause(s))
		stdout.CloseWithError(context.Cause(s))
	})
	command := []string{
		l.root + shell, "-c", receiveScript, "receive", l.root,
		cmp.Or(scriptOf(commands.Start), defaultProcess), scriptOf(commands.AfterSync),
	}
	go func() {
		err := l.exec(s, command, kube.Streams{Stdin: stdin, Stdout: stdout, Stderr: io.Discard})
		if apierrors.IsForbidden(err) {
			s.end(err)
		}
		s.end(fmt.Errorf("the stream to the pod has ended: %v", cmp.Or(err, io.EOF))) //nolint:errorlint // it is a loss
	}()
	l.stream, l.commands = s, commands
	if _, err := s.ask(ctx, strings.NewReader(""), patience); err != nil || l.unconfirmed == nil {
		return err
	}
	return l.deliver(ctx)
}

// Send makes a mirror equal to a tree, and then gives an order. If the stream is lost, the next Connect sees to both.
func (l *Link) Send(ctx context.Context, to *Mirror, tree *source.Tree, order Order) error {
	if !l.IsConnected() {
		return errSilent
	}
	next, err := to.batchFor(ctx, tree, order)
	if err != nil {
		return err
	}
	to.Index, l.unconfirmed = tree.Index, next
	return l.deliver(ctx)
}

func (l *Link) deliver(ctx context.Context) error {
	b := l.unconfirmed
	header := strings.NewReader(fmt.Sprintln(b.removals, b.size, b.order))
	// This is generous: a slow line or disk must not be taken for a dead one.
	limit := patience + time.Duration(b.size)*20*time.Microsecond + time.Duration(b.entries)*10*time.Millisecond
	answer, err := l.stream.ask(ctx, io.MultiReader(header, io.NewSectionReader(b.file, 0, b.size)), limit)
	if err != nil {
		return err
	}
	b.close()
	l.unconfirmed = nil
	if answer != "done" {
		return fault.Failed.Errorf("%w", ErrNotApplied).Showing(strings.TrimPrefix(answer, "failed "))
	}
	return nil
}

// ask sends a message and reads a line. If that fails, the stream has ended.
func (s *stream) ask(ctx context.Context, message io.Reader, limit time.Duration) (string, error) {
	defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
	defer time.AfterFunc(limit, func() { s.end(errSilent) }).Stop()
	var answer string
	_, err := io.Copy(s.input, message)
	if err == nil {
		answer, err = s.output.ReadString('\n')
	}
	if err != nil {
		s.end(err)
		return "", context.Cause(s)
	}
	return strings.TrimSpace(answer), nil
}

func (l *Link) disconnect() {
	if l.stream != nil {
		l.stream.end(context.Canceled)
	}
}

// Close ends the stream for good.
func (l *Link) Close() {
	l.disconnect()
	if l.unconfirmed != nil {
		l.unconfirmed.close()
		l.unconfirmed = nil
	}
}
