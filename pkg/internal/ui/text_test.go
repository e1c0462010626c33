package ui

import (
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\a\x1b[31mb\r\u009b\u202e"
	var out strings.Builder
	p := NewProgress(&out)
	p.Report(progress.Event{Kind: progress.Output, Text: hostile})
	p.Error(fault.Failed.Errorf("%s", hostile).Showing(hostile).Advise("%s", hostile))
	Fields(&out, "Name", hostile)
	if want := `a\x1b]0;title\ab\r\u009b\u202e`; strings.Count(out.String(), want) != 5 {
		t.Errorf("got %q", out.String())
	}
}

func TestACommandStaysWholeWhenTextIsWrapped(t *testing.T) {
	got := paragraph("Error: ", "one two three four five six seven: kubectl epinio app restage a-long-name", 32)
	if want := "Error: one two three four five\n       six seven:\n" +
		"         kubectl epinio app restage a-long-name\n"; got != want {
		t.Errorf("got %q", got)
	}
}
