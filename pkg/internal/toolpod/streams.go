package toolpod

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A meter measures what is written to it, and reports how far that is.
type meter struct {
	report      progress.Reporter
	hash        hash.Hash
	done, total int64
	reported    time.Time
}

func newMeter(report progress.Reporter, total int64) *meter {
	return &meter{report: report, hash: sha256.New(), total: total}
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	if time.Since(m.reported) > 50*time.Millisecond {
		m.reported = time.Now()
		m.report.Send(progress.Event{Kind: progress.Transfer, Done: m.done, Total: m.total})
	}
	return m.hash.Write(p)
}

func (m *meter) content() Content { return Content{m.done, hex.EncodeToString(m.hash.Sum(nil))} }

// client-go only logs an error of a command's streams. It takes one of the input for its end, and after one of the
// output it goes on waiting. These two end the command instead.
type (
	failingReader struct {
		io.Reader
		fail  func(error)
		ended atomic.Bool
	}
	failingWriter struct {
		io.Writer
		fail func(error)
	}
)

func (r *failingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		r.ended.Store(true)
	} else if err != nil {
		r.fail(err)
	}
	return n, err
}

func (w failingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.fail(err)
	}
	return n, err
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-8<<10):]
	return len(p), nil
}

func (t *tail) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := slices.DeleteFunc(strings.Split(string(t.text), "\n"), func(line string) bool { return line == "" })
	return lines[max(0, len(lines)-20):]
}
