package console

import (
	"slices"
	"testing"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
)

func TestALineIsClaimedOnce(t *testing.T) {
	printed := printedSpans{}
	for _, step := range []struct {
		what, pod, run string
		second         int64
		want           bool
	}{
		{"the first line", "a", "old", 1, true},
		{"a line with the same time", "a", "old", 1, true},
		{"straying into the next run", "a", "old", 5, true},
		{"that line again", "a", "new", 5, false},
		{"the line after it", "a", "new", 6, true},
		{"straying behind the new reader", "a", "old", 6, false},
		{"another pod", "b", "other", 5, true},
		{"a new run read first", "c", "new", 5, true},
		{"the old run's last words, late", "c", "old", 4, true},
	} {
		stream := logStream{Container: kube.Container{Pod: step.pod}, run: step.run}
		if got := printed.claim(stream, time.Unix(step.second, 0)); got != step.want {
			t.Errorf("%s: claimed %v, want %v", step.what, got, step.want)
		}
	}
}

func TestLogsAreMergedByTime(t *testing.T) {
	var sources []<-chan LogLine
	for _, seconds := range [][]int64{{1, 4, 4, 9}, {}, {2, 3, 10}, {0}} {
		lines := make(chan LogLine, len(seconds))
		for _, second := range seconds {
			lines <- LogLine{Line: kube.Line{Time: time.Unix(second, 0)}}
		}
		close(lines)
		sources = append(sources, lines)
	}
	var got []int64
	mergeByTime(sources, func(line LogLine) { got = append(got, line.Time.Unix()) })
	if !slices.Equal(got, []int64{0, 1, 2, 3, 4, 4, 9, 10}) {
		t.Errorf("got %v", got)
	}
}
