// Package saved is for tests of what reads users' files.
package saved

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Forms returns a text as editors and shells save it.
func Forms(text string) map[string]string {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
	return map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"no last newline": strings.TrimSpace(text), "UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.UseBOM),
		"unmarked UTF-16": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	}
}
