// Package source turns a folder, an archive or a git revision into files to upload, and works out which have changed.
package source

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// An Entry is a file, a folder or a link. Times are left out, so that every checkout of the same source is equal.
type Entry struct {
	Mode fs.FileMode
	Size int64
	// Sum is the start of the SHA-256 of the content, or of a link's target.
	Sum [16]byte
}

// An Index has an entry for each path, written with forward slashes.
type Index map[string]Entry

// Digest identifies the whole source.
func (i Index) Digest() string {
	d := newDigester()
	for _, path := range slices.Sorted(maps.Keys(i)) {
		d.add(path, i[path])
	}
	return d.sum()
}

// A digester takes entries in the order of their paths.
type digester struct {
	hash   hash.Hash
	record []byte
}

func newDigester() *digester { return &digester{hash: sha256.New()} }

func (d *digester) add(path string, entry Entry) {
	d.record = entry.appendRecord(d.record[:0], path)
	d.hash.Write(d.record)
}

func (d *digester) sum() string { return hex.EncodeToString(d.hash.Sum(nil)) }

// Totals counts files and links, and their bytes.
func (i Index) Totals() (files int, bytes int64) {
	for _, entry := range i {
		if !entry.Mode.IsDir() {
			files++
			bytes += entry.Size
		}
	}
	return files, bytes
}

func (i Index) hasOnlyFolders() bool {
	for _, entry := range i {
		if !entry.Mode.IsDir() {
			return false
		}
	}
	return true
}

// A Share is the size of one top-level path.
type Share struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Largest returns the n largest top-level files and folders.
func (i Index) Largest(n int) []Share {
	sizes := map[string]int64{}
	for path, entry := range i {
		if !entry.Mode.IsDir() {
			sizes[strings.SplitAfterN(path, "/", 2)[0]] += entry.Size
		}
	}
	var shares []Share
	for path, size := range sizes {
		shares = append(shares, Share{path, size})
	}
	slices.SortFunc(shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
	return shares[:min(n, len(shares))]
}

// A Delta turns one index into another: first the removals, then the changes.
type Delta struct {
	Removed []string
	Changed Index
}

// Empty reports whether the two indexes were equal.
func (d Delta) Empty() bool { return len(d.Removed)+len(d.Changed) == 0 }

// To returns the delta from this index to the next.
func (i Index) To(next Index) Delta {
	delta := Delta{Changed: Index{}}
	for path, entry := range next {
		if old, ok := i[path]; !ok || old != entry {
			delta.Changed[path] = entry
		}
	}
	for path, old := range i {
		// tar writes a file over a file, and keeps a folder. Anything else has to be out of the way.
		entry, ok := next[path]
		if !ok || entry.Mode.Type() != old.Mode.Type() || entry != old && old.Mode.Type() == fs.ModeSymlink {
			delta.Removed = append(delta.Removed, path)
		}
	}
	slices.Sort(delta.Removed)
	return delta
}

// Apply changes the index by a delta.
func (i Index) Apply(delta Delta) {
	for _, path := range delta.Removed {
		delete(i, path)
	}
	maps.Copy(i, delta.Changed)
}

// A delta is stored as gzipped records that each end in a NUL, since paths may hold anything else:
// the header, then "- PATH" for each removal and "TYPE MODE SIZE SUM PATH" for each change.
const (
	indexMagic  = "epinio-index "
	indexFormat = 1
)

var typeLetters = map[fs.FileMode]string{0: "f", fs.ModeDir: "d", fs.ModeSymlink: "l"}

func (e Entry) appendRecord(record []byte, path string) []byte {
	record = append(append(record, typeLetters[e.Mode.Type()]...), ' ')
	record = append(strconv.AppendUint(record, uint64(e.Mode.Perm()), 8), ' ')
	record = append(strconv.AppendInt(record, e.Size, 10), ' ')
	record = append(hex.AppendEncode(record, e.Sum[:]), ' ')
	return append(append(record, path...), 0)
}

// Encode writes the delta as it is stored.
func (d Delta) Encode(w io.Writer) error {
	zipped := gzip.NewWriter(w)
	buffer := bufio.NewWriter(zipped)
	fmt.Fprintf(buffer, "%s%d\x00", indexMagic, indexFormat)
	for _, path := range d.Removed {
		fmt.Fprintf(buffer, "- %s\x00", path)
	}
	for _, path := range slices.Sorted(maps.Keys(d.Changed)) {
		buffer.Write(d.Changed[path].appendRecord(buffer.AvailableBuffer(), path))
	}
	return errors.Join(buffer.Flush(), zipped.Close())
}

// ErrDamaged means that a stored index cannot be read.
var ErrDamaged = errors.New("the stored source is damaged")

// DecodeDelta reads what Encode wrote.
func DecodeDelta(r io.Reader) (Delta, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return Delta{}, ErrDamaged
	}
	records := bufio.NewReader(io.LimitReader(unzipped, 1<<30))
	header, _ := records.ReadString(0)
	format, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(header, indexMagic), "\x00"))
	if err != nil {
		return Delta{}, ErrDamaged
	}
	if format > indexFormat {
		return Delta{}, fault.Newer("the stored source", format, indexFormat)
	}
	delta := Delta{Changed: Index{}}
	for {
		record, err := records.ReadString(0)
		if record == "" && err == io.EOF {
			return delta, nil
		}
		if err != nil || !delta.add(strings.TrimSuffix(record, "\x00")) {
			return Delta{}, ErrDamaged
		}
	}
}

func (d *Delta) add(record string) bool {
	if path, ok := strings.CutPrefix(record, "- "); ok {
		d.Removed = append(d.Removed, path)
		return true
	}
	fields := strings.SplitN(record, " ", 5)
	if len(fields) != 5 {
		return false
	}
	perm, permErr := strconv.ParseUint(fields[1], 8, 9)
	size, sizeErr := strconv.ParseInt(fields[2], 10, 64)
	sum, sumErr := hex.DecodeString(fields[3])
	for kind, letter := range typeLetters {
		if letter == fields[0] && errors.Join(permErr, sizeErr, sumErr) == nil && len(sum) == len(Entry{}.Sum) {
			d.Changed[fields[4]] = Entry{kind | fs.FileMode(perm), size, [16]byte(sum)}
			return true
		}
	}
	return false
}
