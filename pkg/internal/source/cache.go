package source

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A hashCache spares a scan from reading the files that have not changed, in the way of git's index. The kernel sets a
// file's change time on every write, and no program can set it back. So an edit that keeps the size and the
// modification time still shows.
//
// Its file has a stamp and a sum for each entry, and ends in a CRC. One that is damaged, or cannot be written, only
// costs time. The methods do nothing on a nil one.
type hashCache struct {
	path string
	sums func() map[stamp][16]byte
	// settled is the latest time that a file may have. A newer one could change again within the same tick of its
	// file system's clock.
	settled int64
}

// A stamp is a hash of a file's name and of its fileStatus.
type stamp [16]byte

// A fileStatus is what changes with a file. Times are in nanoseconds.
type fileStatus struct {
	device, inode           uint64
	size, modified, changed int64
	permissions             fs.FileMode
}

const (
	// coarsestClock is more than the two seconds of FAT.
	coarsestClock = 3 * time.Second
	cacheLifetime = 30 * 24 * time.Hour
	recordSize    = 32
)

// openHashCache starts to read the one for a folder. Apps that take different files from it have one each.
func openHashCache(root string, rules Rules) *hashCache {
	folder, err := os.UserCacheDir()
	if err != nil || !rules.CacheHashes {
		return nil
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", root, rules.Ignore, rules.Include, rules.Exclude))
	c := &hashCache{
		path:    filepath.Join(folder, "kubectl-epinio", "hashes", fmt.Sprintf("%x", id[:16])),
		settled: time.Now().Add(-coarsestClock).UnixNano(),
	}
	c.sums = sync.OnceValue(c.load)
	go c.sums()
	return c
}

func (c *hashCache) load() map[stamp][16]byte {
	content, _ := os.ReadFile(c.path)
	if len(content)%recordSize != crc32.Size {
		return nil
	}
	records, checksum := content[:len(content)-crc32.Size], content[len(content)-crc32.Size:]
	if crc32.ChecksumIEEE(records) != binary.LittleEndian.Uint32(checksum) {
		return nil
	}
	sums := make(map[stamp][16]byte, len(records)/recordSize)
	for record := range slices.Chunk(records, recordSize) {
		sums[stamp(record[:16])] = [16]byte(record[16:])
	}
	return sums
}

// recall completes the files that were hashed before. It gives the others the stamp to keep their hash under.
func (c *hashCache) recall(root string, files ...*file) {
	if c == nil {
		return
	}
	statuses := statusReader{root: root}
	defer statuses.close()
	for _, f := range files {
		if status, isKnown := statuses.read(f.name); isKnown && max(status.modified, status.changed) <= c.settled {
			c.recallOne(f, status)
		}
	}
}

func (c *hashCache) recallOne(f *file, status fileStatus) {
	identity := make([]byte, 0, 256)
	for _, number := range []uint64{
		status.device, status.inode, uint64(status.size), uint64(status.modified), uint64(status.changed),
	} {
		identity = binary.LittleEndian.AppendUint64(identity, number)
	}
	f.stamp = shorten(sha256.Sum256(append(identity, f.name...)))
	f.Mode, f.Size = sentMode(status.permissions, false, runtime.GOOS), status.size
	f.Sum, f.wasCached = c.sums()[f.stamp]
}

// save writes the cache if it has anything new.
func (c *hashCache) save(files []*file) {
	if !slices.ContainsFunc(files, func(f *file) bool { return !f.wasCached && f.stamp != stamp{} }) {
		return
	}
	content := make([]byte, 0, len(files)*recordSize+crc32.Size)
	for _, f := range files {
		if f.stamp != (stamp{}) {
			content = append(append(content, f.stamp[:]...), f.Sum[:]...)
		}
	}
	content = binary.LittleEndian.AppendUint32(content, crc32.ChecksumIEEE(content))
	folder := filepath.Dir(c.path)
	if os.MkdirAll(folder, 0o700) == nil {
		_ = os.WriteFile(c.path, content, 0o600) // the CRC tells if two scans have done that at once
		removeOldCaches(folder)
	}
}

func removeOldCaches(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLifetime {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// Rescan is for when a file was not as the scan had it. It reads every file, in case the cache was to blame.
func (t *Tree) Rescan(ctx context.Context) (*Tree, error) {
	if cache := openHashCache(t.Root, t.Rules); cache != nil {
		_ = os.Remove(cache.path)
	}
	return Scan(ctx, t.Root, t.Rules, nil)
}
