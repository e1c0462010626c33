package source

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/klauspost/pgzip"
)

// ErrChanged means that a file is no longer as it was scanned.
var ErrChanged = errors.New("changed while it was being pushed")

// Pack writes some of the tree's entries as a gzipped tar. What it writes is exactly what the index says.
func (t *Tree) Pack(ctx context.Context, w io.Writer, entries Index) error {
	return t.PackAs(ctx, w, entries, func(name string) []string { return []string{name} })
}

// PackAs is Pack with each entry under other names, of which it may have none or several.
func (t *Tree) PackAs(ctx context.Context, w io.Writer, entries Index, namesOf func(string) []string) error {
	zipped, err := pgzip.NewWriterLevel(w, pgzip.BestSpeed) // on all cores
	if err != nil {
		return err
	}
	defer zipped.Close() // which ends its goroutines
	archive := tar.NewWriter(zipped)
	buffer := make([]byte, 64<<10)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		for _, as := range namesOf(name) {
			if err := errors.Join(ctx.Err(), t.pack(archive, name, as, entries[name], buffer)); err != nil {
				return err
			}
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func (t *Tree) pack(archive *tar.Writer, name, as string, entry Entry, buffer []byte) error {
	// The GNU format takes names of any length and in any encoding.
	header := &tar.Header{Format: tar.FormatGNU, Name: as, Mode: int64(entry.Mode.Perm()), Size: entry.Size}
	changed := fmt.Errorf("%s %w", name, ErrChanged)
	switch entry.Mode.Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, as+"/"
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		target, err := t.linkTarget(name)
		if err != nil || shorten(sha256.Sum256([]byte(target))) != entry.Sum {
			return changed
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, target
		return archive.WriteHeader(header)
	}
	file, err := os.Open(t.local(name))
	if err != nil {
		return changed
	}
	defer file.Close()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyBuffer(io.MultiWriter(archive, hash), io.LimitReader(file, entry.Size), buffer); err != nil {
		return err
	}
	if shorten([sha256.Size]byte(hash.Sum(nil))) != entry.Sum {
		return changed
	}
	return nil
}
