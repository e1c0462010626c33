// Package textfile reads the small text files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// limit is the size of the largest file that is read.
const limit = 1 << 20

// Read returns a file's text as UTF-8 with LF line ends. A missing file gives an error that is fs.ErrNotExist.
func Read(path string) (string, error) {
	raw, err := ReadBytes(path)
	if err != nil {
		return "", err
	}
	return Decode(path, raw)
}

// ReadBytes returns a file as it is, if it is within the limit.
func ReadBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) == 0 {
		return readFile(path)
	}
	pipes.Lock()
	defer pipes.Unlock()
	if earlier, found := pipes.read[path]; found && os.SameFile(earlier.info, info) {
		return earlier.raw, nil
	}
	raw, err := readFile(path)
	if err == nil {
		pipes.read[path] = pipe{info, raw}
	}
	return raw, err
}

// pipes has what was read from each, as from <(envsubst) or /dev/stdin. A command may read a file several times.
var pipes = struct {
	sync.Mutex
	read map[string]pipe
}{read: map[string]pipe{}}

type pipe struct {
	info fs.FileInfo
	raw  []byte
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot %w", err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot %w", err)
	}
	if len(raw) > limit {
		return nil, fault.Invalid.Errorf("%s is larger than the limit of 1 MiB", path).
			Advise("Check that it is the file you meant.")
	}
	return raw, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// WithLF turns every line end into LF.
func WithLF(text string) string { return lineEnds.Replace(text) }

// Decode is Read for bytes at hand. The name is for messages.
func Decode(name string, raw []byte) (string, error) {
	text := WithLF(string(ToUTF8(raw)))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fault.Invalid.Errorf("%s, line %d: the text is neither UTF-8 nor UTF-16", name, number).
				Advise("Save the file as UTF-8.")
		}
	}
	return text, nil
}

// ToUTF8 converts UTF-16 and drops a byte order mark. Other bytes are left as they are.
func ToUTF8(raw []byte) []byte {
	if rest, ok := bytes.CutPrefix(raw, []byte("\ufeff")); ok {
		return rest
	}
	unmarked := encoding.Nop
	// Our formats all start with ASCII, which gives away UTF-16 that has no mark.
	switch zero := bytes.IndexByte(raw, 0); {
	case zero == 0 && len(raw)%2 == 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case zero == 1 && len(raw)%2 == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	converted, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), raw)
	if err != nil {
		return raw
	}
	return converted
}
