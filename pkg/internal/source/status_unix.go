//go:build unix

package source

import (
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// A statusReader keeps the last file's folder open, so that the kernel need not follow each file's whole path.
type statusReader struct {
	root   string
	folder string
	opened *os.File
}

// read knows only regular files.
func (r *statusReader) read(name string) (_ fileStatus, isKnown bool) {
	folder, base := path.Split(name)
	if r.opened == nil || folder != r.folder {
		r.close()
		r.folder = folder
		r.opened, _ = os.Open(r.root + "/" + folder) // if that fails, so does the file's hashing, with the reason
	}
	var stat unix.Stat_t
	if r.opened == nil || unix.Fstatat(int(r.opened.Fd()), base, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil ||
		stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return fileStatus{}, false
	}
	return fileStatus{
		device: uint64(stat.Dev), inode: stat.Ino, size: stat.Size, //nolint:unconvert // on macOS it is an int32
		modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(), permissions: fs.FileMode(stat.Mode).Perm(),
	}, true
}

func (r *statusReader) close() {
	if r.opened != nil {
		r.opened.Close()
	}
}
