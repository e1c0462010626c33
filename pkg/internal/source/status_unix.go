//go:build unix

package source

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// statusOf knows only regular files.
func statusOf(path string) (_ fileStatus, isKnown bool) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return fileStatus{}, false
	}
	return fileStatus{
		device: uint64(stat.Dev), inode: stat.Ino, size: stat.Size, //nolint:unconvert // on macOS it is an int32
		modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(), permissions: fs.FileMode(stat.Mode).Perm(),
	}, true
}
