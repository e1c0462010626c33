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
	"path"
	"slices"

	"github.com/klauspost/pgzip"
)

// ErrChanged means that a file is no longer as it was scanned.
var ErrChanged = errors.New("changed while it was being pushed")

// Pack writes some of the tree's entries as a gzipped tar. What it writes is exactly what the index says.
// It returns the offset of the tar's second half. The two halves can be unpacked at the same time.
func (t *Tree) Pack(ctx context.Context, w io.Writer, entries Index) (middle int, err error) {
	ends, err := t.packParts(ctx, w, entries, halves(entries), func(name string) []string { return []string{name} })
	if err != nil {
		return 0, err
	}
	return ends[0], nil
}

// PackAs is Pack in one part, with each entry under other names, of which it may have none or several.
func (t *Tree) PackAs(ctx context.Context, w io.Writer, entries Index, namesOf func(string) []string) error {
	_, err := t.packParts(ctx, w, entries, [][]string{slices.Sorted(maps.Keys(entries))}, namesOf)
	return err
}

// halves returns two sorted lists of names. The second repeats the folders that it needs from the first, because a
// tar that has to make a missing folder fails if another one makes it at that moment.
func halves(entries Index) [][]string {
	names := slices.Sorted(maps.Keys(entries))
	first, second := names[:len(names)/2], names[len(names)/2:]
	needed := map[string]bool{}
	for _, name := range second {
		for ; name != "." && !needed[name]; name = path.Dir(name) {
			needed[name] = true
		}
	}
	return [][]string{first, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !needed[name] })}
}

// packParts returns the offset in the tar at which each part ends.
func (t *Tree) packParts(
	ctx context.Context, w io.Writer, entries Index, parts [][]string, namesOf func(string) []string,
) (ends []int, err error) {
	zipped, err := pgzip.NewWriterLevel(w, pgzip.BestSpeed) // on all cores
	if err != nil {
		return nil, err
	}
	defer zipped.Close() // which ends its goroutines
	archive := tar.NewWriter(zipped)
	buffer := make([]byte, 64<<10)
	for _, part := range parts {
		for _, name := range part {
			for _, as := range namesOf(name) {
				if err := errors.Join(ctx.Err(), t.pack(archive, name, as, entries[name], buffer)); err != nil {
					return nil, err
				}
			}
		}
		if err := archive.Flush(); err != nil { // which pads the last file
			return nil, err
		}
		ends = append(ends, zipped.UncompressedSize())
	}
	return ends, errors.Join(archive.Close(), zipped.Close())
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
