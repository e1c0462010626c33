package cmdutil

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/ui"
)

// WriteFile has a function write a file, or with "-" standard output. A file gets its name only when it is complete,
// so a failure neither leaves half of one nor harms an older one. Only its owner can read it.
func (s *Session) WriteFile(path string, write func(io.Writer) error) error {
	switch info, err := os.Stat(path); {
	case path == "":
		return fault.Invalid.Errorf("the file's name is empty").Advise("Name a file, or - for standard output.")
	case s.DryRun:
		return write(io.Discard)
	case path == "-" && ui.IsTerminal(s.Out):
		return fault.Invalid.Errorf("a backup is not for the terminal").Advise("Name a file, or redirect the output.")
	case path == "-":
		return write(s.Out)
	case err == nil && !info.Mode().IsRegular():
		return fault.Invalid.Errorf("%s is a folder or a device", path).Advise("Name a file, or - for standard output.")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".partial-*")
	if err != nil {
		return fault.Invalid.Errorf("cannot write %s: %w", path, errors.Unwrap(err)).
			Advise("Name a file in a folder that exists, and that you may write to.")
	}
	defer os.Remove(partial.Name())
	if err := cmp.Or(write(partial), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

// ReadFile has a function read a file, or with "-" standard input. The size is 0 if it is not known.
func (s *Session) ReadFile(path string, read func(file io.Reader, size int64) error) error {
	if path == "-" && ui.IsTerminal(s.In) {
		return fault.Invalid.Errorf("standard input is the terminal").Advise("Name a file, or pipe one in.")
	} else if path == "-" {
		return read(s.In, 0)
	}
	file, err := os.Open(path)
	if err != nil {
		return fault.Invalid.Errorf("%w", err).Advise("Name a file of this machine.")
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return err
	case info.IsDir():
		return fault.Invalid.Errorf("%s is a folder", path).Advise("Name a backup that is a single file.")
	case info.Mode().IsRegular() && info.Size() == 0:
		return fault.Invalid.Errorf("%s is empty", path).Advise("Check what has made it.")
	default:
		return read(file, info.Size())
	}
}
