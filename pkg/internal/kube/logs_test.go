package kube

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

// The API resumes a log from the start of a second, and a connection may break in the middle of a line.
func TestABrokenLogResumesWithNoGapAndNoRepeat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log []Line
		var want, got []string
		now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for i, gap := range rapid.SliceOf(rapid.IntRange(0, 2)).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap) * 400 * time.Millisecond)
			log = append(log, Line{Time: now, Text: fmt.Sprint("line ", i)})
			want = append(want, fmt.Sprint("line ", i))
		}
		var seen bookmark
		for _, cut := range append(rapid.SliceOf(rapid.Int64Range(0, 300)).Draw(t, "cuts"), 1<<30) {
			var text strings.Builder
			for _, line := range log {
				if !line.Time.Before(seen.time.Truncate(time.Second)) {
					fmt.Fprintln(&text, line.Time.Format(time.RFC3339Nano), line.Text)
				}
			}
			stream := io.MultiReader(io.LimitReader(strings.NewReader(text.String()), cut),
				iotest.ErrReader(io.ErrUnexpectedEOF))
			if err := seen.read(stream, func(line Line) bool {
				got = append(got, line.Text)
				return true
			}); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}
