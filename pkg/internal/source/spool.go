package source

import (
	"os"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// NewSpool returns a temporary file to pack into, which CloseSpool removes.
func NewSpool() (*os.File, error) {
	file, err := os.CreateTemp("", "epinio-upload-")
	if err != nil {
		return nil, CannotSpool(err)
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	return file, nil
}

// CloseSpool closes and removes one.
func CloseSpool(file *os.File) {
	file.Close()
	_ = os.Remove(file.Name())
}

// CannotSpool explains a failure to write one.
func CannotSpool(err error) error {
	return fault.Failed.Errorf("cannot pack the source on this machine: %w", err).
		Advise("Make room in %s, or name another folder in TMPDIR.", os.TempDir())
}
