package oneoff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestASpoolTakesEverythingWhileNobodyReads(t *testing.T) {
	reader, writer := io.Pipe()
	s, err := newSpool(writer)
	if err != nil {
		t.Fatal(err)
	}
	var want bytes.Buffer
	for i := range 20000 {
		if _, err := fmt.Fprintln(io.MultiWriter(s, &want), "line", i); err != nil {
			t.Fatal(err)
		}
	}
	go func() { writer.CloseWithError(s.drain(t.Context())) }()
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("got %d of %d bytes: %v", len(got), want.Len(), err)
	}
}

func TestAnInterruptEndsTheWaitForAReader(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	s, err := newSpool(writer)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(s, "never read")
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if err := s.drain(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
