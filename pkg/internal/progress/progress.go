// Package progress is how long operations tell what they are doing, without knowing who listens.
package progress

import (
	"cmp"
	"fmt"
	"sync"
	"time"
)

// A Kind says how to read an Event.
type Kind string

// The kinds of event.
const (
	Note     Kind = "note"     // a fact worth knowing
	Warning  Kind = "warning"  // something is probably not what the user wants
	Hint     Kind = "hint"     // why a step may be slow
	Begin    Kind = "begin"    // a step has started
	End      Kind = "end"      // it has succeeded, after Elapsed
	Transfer Kind = "transfer" // Done of Total bytes are sent; Total is 0 if it is not known
	Output   Kind = "output"   // a line that a build or a command printed
	URL      Kind = "url"      // an address at which an app now takes traffic
	Done     Kind = "done"     // nothing more follows about this app, which is one of several
)

// An Event is one piece of news. Text may hold others' words, control characters included.
type Event struct {
	Kind        Kind
	Text        string
	Elapsed     time.Duration
	Done, Total int64
	// Build is true of Output that comes from a build.
	Build bool
	// Namespace, App and Service say what the event is about, as far as that is one app or one service.
	Namespace, App, Service string
}

// A Reporter receives events, possibly from several goroutines at once. A nil Reporter drops them.
type Reporter func(Event)

// Send passes an event on.
func (r Reporter) Send(event Event) {
	if r != nil {
		r(event)
	}
}

// Notef sends a Note.
func (r Reporter) Notef(format string, args ...any) {
	r.Send(Event{Kind: Note, Text: fmt.Sprintf(format, args...)})
}

// Warnf sends a Warning.
func (r Reporter) Warnf(format string, args ...any) {
	r.Send(Event{Kind: Warning, Text: fmt.Sprintf(format, args...)})
}

// Hintf sends a Hint.
func (r Reporter) Hintf(format string, args ...any) {
	r.Send(Event{Kind: Hint, Text: fmt.Sprintf(format, args...)})
}

// Output sends a line of output.
func (r Reporter) Output(line string) { r.Send(Event{Kind: Output, Text: line}) }

// Beginf starts a step. A step that fails is never ended.
func (r Reporter) Beginf(format string, args ...any) Step {
	r.Send(Event{Kind: Begin, Text: fmt.Sprintf(format, args...)})
	return Step{r, time.Now()}
}

// A Step is work under way.
type Step struct {
	report Reporter
	began  time.Time
}

// Endf reports what the step achieved.
func (s Step) Endf(format string, args ...any) {
	s.report.Send(Event{Kind: End, Text: fmt.Sprintf(format, args...), Elapsed: time.Since(s.began)})
}

// Bytes spells a size for people.
func Bytes(n int64) string {
	size, unit := float64(n), "B"
	for _, larger := range []string{"kB", "MB", "GB"} {
		if size < 1000 {
			break
		}
		size, unit = size/1000, larger
	}
	if unit == "B" {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}

// Count spells "1 file" and "2 files".
func Count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ForApp returns a Reporter whose events name an app, unless they name one already.
func (r Reporter) ForApp(namespace, name string) Reporter {
	return func(event Event) {
		event.Namespace, event.App = cmp.Or(event.Namespace, namespace), cmp.Or(event.App, name)
		r.Send(event)
	}
}

// ForService returns a Reporter whose events name a service, unless they name one already.
func (r Reporter) ForService(namespace, name string) Reporter {
	return func(event Event) {
		event.Namespace = cmp.Or(event.Namespace, namespace)
		event.Service = cmp.Or(event.Service, name)
		r.Send(event)
	}
}

// Rewording returns a Reporter that edits our own words, and leaves others' as they are.
func (r Reporter) Rewording(edit func(string) string) Reporter {
	return func(event Event) {
		if event.Kind == Note || event.Kind == Warning || event.Kind == Hint {
			event.Text = edit(event.Text)
		}
		r.Send(event)
	}
}

// Once returns a Reporter that does not repeat a note or a warning.
func (r Reporter) Once() Reporter {
	var said sync.Map
	return func(event Event) {
		if event.Kind == Note || event.Kind == Warning {
			if _, repeated := said.LoadOrStore(event, true); repeated {
				return
			}
		}
		r.Send(event)
	}
}
