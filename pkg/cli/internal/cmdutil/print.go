package cmdutil

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

// PrintList prints things that each have a name. The first column is the name, with the namespace before it under -A.
func PrintList[T any](s *Session, what string, rows []T, meta func(T) epinio.Meta, columns ...ui.Column[T]) error {
	if !s.Output.ForPeople() {
		return s.Output.Print(s.Out, NonNil(rows), NamesOf(rows, func(row T) string { return meta(row).Name })...)
	}
	if len(rows) == 0 {
		s.Report().Notef("%s.", strings.TrimSuffix("No "+what+" in namespace "+s.Client.Namespace(), " in namespace "))
		return nil
	}
	first := []ui.Column[T]{Column("NAME", func(row T) string { return meta(row).Name })}
	if s.AllNamespaces && slices.ContainsFunc(rows, func(row T) bool { return meta(row).Namespace != "" }) {
		first = append([]ui.Column[T]{Column("NAMESPACE", func(row T) string { return meta(row).Namespace })}, first...)
	}
	ui.Table(s.Out, rows, s.Output.Wide(), append(first, columns...)...)
	return nil
}

// PrintOne prints a value in the format that was asked for, or for people as describe does.
func (s *Session) PrintOne(value any, name string, describe func()) error {
	if !s.Output.ForPeople() {
		return s.Output.Print(s.Out, value, name)
	}
	describe()
	return nil
}

// PrintLine prints one line of a result.
func (s *Session) PrintLine(format string, args ...any) {
	s.Progress.Finish()
	fmt.Fprintln(s.Out, ui.Plain(fmt.Sprintf(format, args...)))
}

// PrintVerbatim gives a script text byte for byte, and a terminal a harmless copy.
func (s *Session) PrintVerbatim(text string) {
	s.Progress.Finish()
	_ = ui.Verbatim(s.Out, text)
}

// Column returns one that is always shown.
func Column[T any](title string, value func(T) string) ui.Column[T] {
	return ui.Column[T]{Title: title, Value: value}
}

// Wide returns a column that only -o wide shows.
func Wide[T any](title string, value func(T) string) ui.Column[T] {
	return ui.Column[T]{Title: title, Value: value, Wide: true}
}

// IfAny returns a column that is shown only if it has a value in some row.
func IfAny[T any](title string, value func(T) string) ui.Column[T] {
	return ui.Column[T]{Title: title, Value: value, Optional: true}
}

// Commas joins items for a cell of a table.
func Commas(items []string) string { return strings.Join(items, ",") }

// Lines joins items for a field of a description.
func Lines(items []string) string { return strings.Join(items, "\n") }

// Assignments lists a map as KEY=VALUE, in order.
func Assignments(values map[string]string) []string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		all = append(all, ui.Plain(key+"="+values[key]))
	}
	return all
}

// Done says what has been done to something, or in a dry run what would have been.
func (s *Session) Done(name, participle string) {
	if s.DryRun {
		s.PrintLine("%s would be %s", name, participle)
	} else {
		s.PrintLine("%s is %s", name, participle)
	}
}

// NonNil returns a list that is printed as [] and never as null.
func NonNil[T any](items []T) []T { return append([]T{}, items...) }

// Moment spells a time for people, in their own zone.
func Moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
