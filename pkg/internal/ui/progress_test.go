package ui

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// screen returns the lines that a terminal shows after some output.
func screen(output string) []string {
	var lines []string
	rest := strings.NewReplacer(wrapOff, "", wrapOn, "").Replace(output)
	line := ""
	for rest != "" {
		if after, ok := strings.CutPrefix(rest, "\r\x1b[K"); ok {
			line, rest = "", after
		} else if after, ok := strings.CutPrefix(rest, "\x1b[A\x1b[K"); ok {
			lines, rest = lines[:len(lines)-1], after
		} else if rest[0] == '\n' {
			lines, line, rest = append(lines, line), "", rest[1:]
		} else {
			line, rest = line+rest[:1], rest[1:]
		}
	}
	return append(lines, line)
}

func TestABuildIsAFewLiveLinesAndWholeOnFailureOrInAPipe(t *testing.T) {
	for _, c := range []struct {
		live, fails   bool
		during, after int
	}{{live: true, during: 5}, {live: true, fails: true, during: 5, after: 50}, {during: 50, after: 50}} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := NewProgress(&out)
			p.live = c.live
			shown := func() int {
				p.mu.Lock()
				defer p.mu.Unlock()
				return strings.Count(strings.Join(screen(out.String()), "\n"), "compiling")
			}
			building := progress.Reporter(p.Report).Beginf("Building")
			for i := range 50 {
				p.Report(progress.Event{Kind: progress.Output, Text: fmt.Sprint("compiling ", i), Build: true})
				time.Sleep(frame + time.Millisecond)
			}
			during := shown()
			if c.fails {
				p.Error(errors.New("the build failed"))
			} else {
				building.Endf("Built")
			}
			if during != c.during || shown() != c.after {
				t.Errorf("%+v: %d lines during the build, and %d after it", c, during, shown())
			}
		})
	}
}

func TestSeveralAppsEachHaveALineAndOnlyAFailedBuildIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out)
		p.live = true
		p.LabelApps()
		shown := func() string {
			p.mu.Lock()
			defer p.mu.Unlock()
			return strings.Join(screen(out.String()), "\n")
		}
		api, web := progress.Reporter(p.Report).ForApp("", "api"), progress.Reporter(p.Report).ForApp("", "web")
		api.Beginf("Building")
		building := web.Beginf("Building")
		for _, report := range []progress.Reporter{api, web} {
			report.Send(progress.Event{Kind: progress.Output, Text: "compiling", Build: true})
		}
		api.Send(progress.Event{Kind: progress.Done})
		if got := shown(); got != "⠋ [web] Building 0.0s\n  [web] compiling" {
			t.Errorf("during: %q", got)
		}
		building.Endf("Built")
		p.Error(errors.New("api: the build failed"))
		if got := shown(); got != "✓ [web] Built (0.0s)\n  [api] compiling\nError: api: the build failed\n" {
			t.Errorf("after: %q", got)
		}
	})
}
