package ui

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

const (
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
	faint  = "2"
)

// Progress shows events. On a terminal each step under way is one line at the bottom that redraws, with the last lines
// of a build below it. Elsewhere every event is a plain line.
type Progress struct {
	out          io.Writer
	live, colour bool

	mu sync.Mutex
	// labelled gives each app a lane of its own. Otherwise there is one lane, with no label.
	labelled bool
	lanes    []*lane
	// drawn is how many lines are to be erased.
	drawn  int
	redraw *time.Timer
	warned map[string]bool
	// output is the end of what a build or a command has printed.
	output []string
}

// A lane is work that takes one step at a time.
type lane struct {
	label, step string
	began       time.Time
	transfer    progress.Event
	// held is all that the build under way has printed. It is shown if the build fails.
	held []string
}

// NewProgress returns a Progress for standard error.
func NewProgress(out io.Writer) *Progress {
	live := IsTerminal(out) && os.Getenv("TERM") != "dumb"
	return &Progress{out: out, live: live, colour: live && os.Getenv("NO_COLOR") == "", warned: map[string]bool{}}
}

// LabelApps has each line start with the app that it is about, for work on several at once.
func (p *Progress) LabelApps() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.labelled = true
}

func (p *Progress) laneOf(event progress.Event) *lane {
	label := ""
	if p.labelled && event.App != "" {
		label = "[" + Plain(event.App) + "] "
	}
	if i := slices.IndexFunc(p.lanes, func(l *lane) bool { return l.label == label }); i >= 0 {
		return p.lanes[i]
	}
	p.lanes = append(p.lanes, &lane{label: label})
	return p.lanes[len(p.lanes)-1]
}

// Report is a progress.Reporter.
func (p *Progress) Report(event progress.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.laneOf(event)
	text := l.label + Plain(event.Text)
	switch event.Kind {
	case progress.Transfer:
		l.transfer = event
		return
	case progress.Begin:
		l.step, l.began, l.transfer = text, time.Now(), progress.Event{}
		if !p.live {
			p.print(text + "...\n")
		}
	case progress.End:
		l.step, l.held = "", nil
		mark := ""
		if p.live {
			mark = p.paint(green, "✓ ")
		}
		p.say(mark, text+" ("+seconds(event.Elapsed)+")")
	case progress.Done:
		l.step = ""
		p.print("")
	case progress.Output:
		p.output = append(p.output[max(0, len(p.output)-30):], event.Text)
		if p.live && event.Build {
			l.held = append(l.held, text)
			return // the next frame shows it
		}
		p.print(p.outputLine(text) + "\n")
	case progress.Warning:
		if !p.warned[text] { // a change that has to be planned again would repeat itself
			p.warned[text] = true
			p.say(p.paint(yellow, "Warning: "), text)
		}
	case progress.Hint:
		p.say(p.paint(cyan, "Still waiting: "), text)
	case progress.Note:
		p.say("", text)
	}
	p.draw()
}

// Finish removes the lines of steps that were never ended.
func (p *Progress) Finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.lanes {
		l.step = ""
	}
	p.print("")
}

// ShowFailedBuilds prints all that they have printed, unless that has been seen.
func (p *Progress) ShowFailedBuilds() {
	p.Finish()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.lanes {
		for _, line := range l.held {
			p.print(p.outputLine(line) + "\n")
		}
		l.held = nil
	}
}

// Error shows a failure: what happened, the evidence, and what to do next.
func (p *Progress) Error(err error) {
	p.ShowFailedBuilds()
	p.mu.Lock()
	defer p.mu.Unlock()
	failure := fault.Explain(err)
	label := p.paint(red, "Error: ")
	for line := range strings.SplitSeq(failure.Error(), "\n") {
		p.say(label, Plain(line))
		label = "       "
	}
	// On a terminal, the end of the output is right above.
	start := len(p.output) - len(failure.Evidence)
	onScreen := p.live && !p.labelled && start >= 0 && slices.Equal(failure.Evidence, p.output[start:])
	if !onScreen {
		for _, line := range failure.Evidence {
			p.say("  | ", Plain(line))
		}
	}
	for line := range strings.Lines(failure.Advice) {
		p.say("", Plain(strings.TrimSuffix(line, "\n")))
	}
}

func (p *Progress) paint(colour, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func (p *Progress) outputLine(text string) string { return "  " + p.paint(faint, text) }

func (p *Progress) say(label, text string) { p.print(paragraph(label, text, width(p.out))) }

func (p *Progress) print(text string) {
	if p.drawn > 0 {
		text = "\r\x1b[K" + strings.Repeat("\x1b[A\x1b[K", p.drawn-1) + text
		p.drawn = 0
	}
	fmt.Fprint(p.out, text)
}

const (
	frame      = 100 * time.Millisecond
	buildLines = 5
	// More lines than the terminal has could not be erased.
	mostLanes = 8

	// A line that wraps could not be erased.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

func (p *Progress) draw() {
	if !p.live {
		return
	}
	busy := slices.DeleteFunc(slices.Clone(p.lanes), func(l *lane) bool { return l.step == "" })
	if len(busy) == 0 {
		return
	}
	columns := cmp.Or(width(p.out), 80)
	var lines []string
	for _, l := range busy[:min(len(busy), mostLanes)] {
		lines = append(lines, p.stepLine(l, columns))
		for _, line := range l.held[max(0, len(l.held)-max(buildLines/len(busy), 1)):] {
			lines = append(lines, p.outputLine(cut(line, columns-3)))
		}
	}
	p.print(wrapOff + strings.Join(lines, "\n") + wrapOn)
	p.drawn = len(lines)
	if p.redraw != nil {
		p.redraw.Stop()
	}
	p.redraw = time.AfterFunc(frame, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.draw()
	})
}

func (p *Progress) stepLine(l *lane, columns int) string {
	elapsed := time.Since(l.began)
	tail := " " + seconds(elapsed)
	if t := l.transfer; t.Total > 0 {
		filled := int(20 * min(t.Done, t.Total) / t.Total)
		tail = fmt.Sprintf(" [%s%s] %s of %s", strings.Repeat("=", filled),
			strings.Repeat(" ", 20-filled), progress.Bytes(t.Done), progress.Bytes(t.Total))
	} else if t.Done > 0 { // as of a dump, whose length nobody knows beforehand
		tail = " " + progress.Bytes(t.Done) + "," + tail
	}
	return p.paint(cyan, string(spinner[int(elapsed/frame)%len(spinner)])) + " " + cut(l.step, columns-len(tail)-3) + tail
}

func cut(text string, length int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), max(length, 0))])
}
