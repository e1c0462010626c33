package ui

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/util/jsonpath"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// A Format is the value of the flag -o.
type Format struct {
	name     string
	template string
}

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	f.name, f.template, _ = strings.Cut(value, "=")
	switch f.name {
	case "text", "wide", "name", "json", "yaml":
		return nil
	case "jsonpath":
		if !strings.Contains(f.template, "{") {
			f.template = "{" + f.template + "}"
		}
		return jsonpath.New("").Parse(f.template)
	default:
		return errors.New("use json, yaml, name, wide or jsonpath=TEMPLATE")
	}
}

func (f *Format) String() string { return f.name }

// Type implements pflag.Value.
func (f *Format) Type() string { return "format" }

// ForPeople reports whether the format is a table or a description.
func (f *Format) ForPeople() bool { return f.name == "" || f.name == "text" || f.Wide() }

// Wide reports whether tables get their extra columns.
func (f *Format) Wide() bool { return f.name == "wide" }

// Structured reports whether the output has to be one document, even on failure.
func (f *Format) Structured() bool { return f.name == "json" || f.name == "yaml" }

// Print writes a result in one of the formats for programs. The names are for -o name.
func (f *Format) Print(w io.Writer, value any, names ...string) error {
	if f.name == "name" {
		for _, name := range names {
			fmt.Fprintln(w, Plain(name))
		}
		return nil
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := []byte(encoded.String())
	var err error
	switch f.name {
	case "jsonpath":
		return f.extract(w, text)
	case "yaml":
		text, err = yamltext.FromJSON(text)
		if err != nil {
			return err
		}
	}
	return Verbatim(w, string(text))
}

func (f *Format) extract(w io.Writer, encoded []byte) error {
	var plain any
	if err := kubejson.Unmarshal(encoded, &plain); err != nil {
		return err
	}
	// A list is an array, as upstream's is. Fingers trained on kubectl ask for .items anyway.
	if _, isList := plain.([]any); isList && strings.Contains(f.template, ".items") {
		plain = map[string]any{"items": plain}
	}
	path := jsonpath.New("").AllowMissingKeys(true)
	var found strings.Builder
	if err := errors.Join(path.Parse(f.template), path.Execute(&found, plain)); err != nil {
		return fault.Invalid.Errorf("the jsonpath does not fit the result: %w", err).Advise("See its shape with -o json.")
	}
	return Verbatim(w, found.String())
}

// A Column is one of a table of T.
type Column[T any] struct {
	Title string
	Value func(T) string
	// Wide columns are shown only with -o wide.
	Wide bool
	// Optional columns are left out if they are empty.
	Optional bool
}

// Table writes rows as kubectl does.
func Table[T any](w io.Writer, rows []T, wide bool, columns ...Column[T]) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool {
		hasValue := func(row T) bool { return c.Value(row) != "" }
		return c.Wide && !wide || c.Optional && !slices.ContainsFunc(rows, hasValue)
	})
	lines := make([][]string, 1+len(rows))
	for _, column := range columns {
		lines[0] = append(lines[0], column.Title)
		for i, row := range rows {
			lines[i+1] = append(lines[i+1], column.Value(row))
		}
	}
	align(w, lines)
}

// Fields writes names and values, given in turn, and leaves out those with no value. A value may have several lines.
func Fields(w io.Writer, pairs ...string) {
	var lines [][]string
	for pair := range slices.Chunk(pairs, 2) {
		name := pair[0] + ":"
		for line := range strings.Lines(pair[1]) {
			lines, name = append(lines, []string{name, strings.TrimSuffix(line, "\n")}), ""
		}
	}
	align(w, lines)
}

func align(w io.Writer, lines [][]string) {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, cells := range lines {
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(Plain(cell), "\t", `\t`)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// Confirm asks before something is destroyed. Without a terminal it refuses instead.
func Confirm(ctx context.Context, streams genericiooptions.IOStreams, consequence string) error {
	if !IsTerminal(streams.In) {
		return fault.Invalid.Errorf("this %s", consequence).Advise("There is no terminal to ask on. To go ahead, pass --yes.")
	}
	fmt.Fprint(streams.ErrOut, paragraph("", "This "+Plain(consequence)+".", width(streams.ErrOut)))
	yes, err := Ask(ctx, streams, "Go ahead?", false)
	if err == nil && !yes {
		return fault.Failed.Errorf("nothing was changed")
	}
	return err
}

// Ask puts a question on the terminal. An empty answer is the usual one.
func Ask(ctx context.Context, streams genericiooptions.IOStreams, question string, usual bool) (bool, error) {
	choices := " [y/N] "
	if usual {
		choices = " [Y/n] "
	}
	fmt.Fprint(streams.ErrOut, question, choices)
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(streams.In).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case answer := <-answered:
		if usual {
			return answer != "n" && answer != "no", nil
		}
		return answer == "y" || answer == "yes", nil
	}
}
