package staging

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A receiver runs stagingjob.ReceiveCommand: in a pod, or in tests on this machine.
type receiver func(context.Context, kube.Streams) error

// stallLimit is how long an upload may go without a byte moving. Unpacking has no such limit.
const stallLimit = 20 * time.Second

var (
	errStalled        = errors.New("the connection has stalled")
	errAlreadyStarted = errors.New("the build already has its source")
)

// A receiverSession is one run of the receiver.
type receiverSession struct {
	// stored is what the volume holds. It is empty if that is damaged.
	stored source.Chain

	input    *io.PipeWriter
	output   *bufio.Reader
	stop     context.CancelCauseFunc
	watchdog *time.Timer
}

// openSession starts the receiver and reads the volume's index. The receiverSession must be closed.
func openSession(ctx context.Context, receive receiver) (*receiverSession, error) {
	ctx, stop := context.WithCancelCause(ctx)
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	c := &receiverSession{input: input, output: bufio.NewReader(output), stop: stop}
	c.watchdog = time.AfterFunc(stallLimit, func() { stop(errStalled) })
	context.AfterFunc(ctx, func() {
		stdin.CloseWithError(context.Cause(ctx))
		stdout.CloseWithError(context.Cause(ctx))
	})
	go func() {
		var stderr lockedBuffer
		err := receive(ctx, kube.Streams{Stdin: stdin, Stdout: stdout, Stderr: &stderr})
		stop(receiverError(err, stderr.String()))
	}()
	if err := c.readChain(); err != nil {
		c.close()
		return nil, err
	}
	c.watchdog.Stop()
	return c, nil
}

func receiverError(err error, stderr string) error {
	switch lines := strings.Split(strings.TrimSpace(stderr), "\n"); {
	case noRoom.MatchString(stderr):
		return diskFull(lines[:1])
	case strings.Contains(stderr, "Permission denied"):
		return fault.BuildFailed.Errorf("the build's user cannot write to the app's volume").Showing(lines[0]).
			Advise("Its storage class seems to ignore fsGroup. Ops can choose another with the setting storageClass.")
	case stderr != "":
		return errors.New(lines[0])
	case err != nil:
		return fmt.Errorf("%v", err) //nolint:errorlint // its exit code must not become ours
	default:
		return io.ErrUnexpectedEOF
	}
}

func (c *receiverSession) close() {
	c.watchdog.Stop()
	c.input.Close()
	c.stop(context.Canceled)
}

func (c *receiverSession) readChain() error {
	damaged := false
	for {
		line, err := c.output.ReadString('\n')
		switch {
		case err != nil:
			return err
		case line == "started\n":
			return errAlreadyStarted
		case line == "end\n":
			if damaged {
				c.stored = nil
			}
			return nil
		}
		var name string
		var size int64
		if _, err := fmt.Sscan(line, &name, &size); err != nil {
			return fmt.Errorf("the receiver said %q", line)
		}
		var index bytes.Buffer
		if _, err := io.Copy(&index, c.watched(io.LimitReader(c.output, size), nil)); err != nil {
			return err
		}
		delta, err := source.DecodeDelta(&index)
		if err != nil && !errors.Is(err, source.ErrDamaged) {
			return err
		}
		damaged = damaged || err != nil
		c.stored = append(c.stored, source.Generation{Name: name, Delta: delta})
	}
}

// send has a uploadArchive stored, which starts the build.
func (c *receiverSession) send(p *uploadArchive, report progress.Reporter) error {
	c.watchdog.Reset(stallLimit)
	header := strings.NewReader(fmt.Sprintln(p.size, p.checksum, strings.Join(p.chain, " ")))
	content := c.watched(p.reader(), func(done int64) {
		report.Send(progress.Event{Kind: progress.Transfer, Done: done, Total: p.size})
	})
	if _, err := io.Copy(c.input, io.MultiReader(header, content)); err != nil {
		return err
	}
	c.watchdog.Reset(c.unpackingTime(p.files))
	answer, err := c.output.ReadString('\n')
	if err == nil && answer != "stored "+p.checksum+"\n" {
		return fmt.Errorf("the receiver said %q", answer)
	}
	return err
}

// unpackingTime is generous: a slow disk must not be taken for a dead connection.
func (c *receiverSession) unpackingTime(newFiles int) time.Duration {
	files := newFiles
	for _, generation := range c.stored {
		files += len(generation.Delta.Changed)
	}
	return 3*stallLimit + time.Duration(files)*10*time.Millisecond
}

// watched tells the watchdog, and moved if there is one, whenever bytes are read.
func (c *receiverSession) watched(r io.Reader, moved func(total int64)) io.Reader {
	var total int64
	return io.TeeReader(r, writerFunc(func(p []byte) (int, error) {
		c.watchdog.Reset(stallLimit)
		total += int64(len(p))
		if moved != nil {
			moved(total)
		}
		return len(p), nil
	}))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// A lockedBuffer can be read while a cancelled stream still writes to it.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
