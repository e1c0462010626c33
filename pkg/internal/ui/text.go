// Package ui owns the terminal: progress, tables, errors and questions. All text passes through Plain on its way out.
package ui

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/duration"
)

var colours = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// Plain makes one line of others' text harmless: colours are dropped, and other control characters spelled out.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range colours.ReplaceAllString(text, "") {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// Verbatim writes data that scripts rely on byte for byte. Only on a terminal is each line made Plain.
func Verbatim(w io.Writer, text string) error {
	if IsTerminal(w) {
		text = plainLines(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

func plainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	return strings.Join(lines, "\n")
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// width is 0 where lines have no limit.
func width(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			return columns
		}
	}
	return 0
}

// paragraph writes a message after a label, wrapped at words if there is a width.
// A command after a colon stays whole on a line of its own, so that it can be copied.
func paragraph(label, text string, columns int) string {
	if columns == 0 {
		return label + text + "\n"
	}
	indent := len([]rune(colours.ReplaceAllString(label, "")))
	limit := max(columns-indent-1, 20)
	command := ""
	if i := strings.Index(text, ": kubectl "); i >= 0 && len(text) > limit {
		text, command = text[:i+1], "\n  "+text[i+2:]
	}
	if !strings.HasPrefix(text, "  kubectl ") {
		text = wordwrap.WrapString(text, uint(limit))
	}
	return label + strings.ReplaceAll(text+command, "\n", "\n"+strings.Repeat(" ", indent)) + "\n"
}

// Paragraph writes a text after a label, wrapped to the terminal.
func Paragraph(w io.Writer, label, text string) {
	fmt.Fprint(w, paragraph(label, Plain(text), width(w)))
}

// Age spells the time since, as kubectl does.
func Age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(time.Since(since))
}

func seconds(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", d.Seconds())
}
