package oneoff

import (
	"context"
	"io"
	"os"
	"sync"
)

// A spool passes bytes on to a reader that may be slow, such as a pager, and never makes the writer wait for it.
// What is not yet read lies in a temporary file.
type spool struct {
	mu            sync.Mutex
	file          *os.File
	read, written int64
	// more has a value while there may be something to read, and is closed after the last write.
	more   chan struct{}
	copied chan error
}

func newSpool(to io.Writer) (*spool, error) {
	file, err := os.CreateTemp("", "epinio-output-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing; Windows allows that only once it is closed
	s := &spool{file: file, more: make(chan struct{}, 1), copied: make(chan error, 1)}
	go func() {
		_, err := io.Copy(to, s)
		s.copied <- err
	}()
	return s, nil
}

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read == s.written { // so the file is only as large as the reader is behind
		s.read, s.written = 0, 0
	}
	n, err := s.file.WriteAt(p, s.written)
	s.written += int64(n)
	select {
	case s.more <- struct{}{}:
	default:
	}
	return n, err
}

func (s *spool) Read(p []byte) (int, error) {
	for {
		if n, err := s.readWaiting(p); n > 0 || err != nil {
			return n, err
		}
		if _, open := <-s.more; !open {
			return 0, io.EOF
		}
	}
}

func (s *spool) readWaiting(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.written-s.read)], s.read)
	s.read += int64(n)
	return n, err
}

// drain waits until the reader has had everything, and removes the file.
func (s *spool) drain(ctx context.Context) error {
	defer os.Remove(s.file.Name())
	defer s.file.Close()
	close(s.more)
	select {
	case err := <-s.copied:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
