// Package filecopy is this machine's end of a copy to or from a pod, which travels as a tar archive.
package filecopy

import (
	"archive/tar"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// Pack writes a file or a folder as a tar archive, under a name. Links within it stay links.
func Pack(to io.Writer, local, name string) error {
	top, err := filepath.EvalSymlinks(local)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(to)
	err = filepath.Walk(top, func(file string, info fs.FileInfo, err error) error {
		relative, relativeErr := filepath.Rel(top, file)
		entry := path.Join(name, filepath.ToSlash(relative))
		if err != nil || relativeErr != nil || entry == "." { // the folder that it goes into stays as it is
			return cmp.Or(err, relativeErr)
		}
		return add(archive, file, entry, info)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func add(archive *tar.Writer, file, name string, info fs.FileInfo) error {
	if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return fault.Invalid.Errorf("%s is neither a file, a folder nor a link", file).Advise("Move it away.")
	}
	target, _ := os.Readlink(file) // empty for all but links
	header, err := tar.FileInfoHeader(info, filepath.ToSlash(target))
	if err != nil {
		return err
	}
	header.Name, header.Uid, header.Gid, header.Uname, header.Gname = name, 0, 0, "", ""
	if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.CopyN(archive, content, header.Size)
	return err
}

// Unpack writes what an archive has under the name top into a folder, under the name as. It comes from a pod, so
// nothing else is taken from it, and nothing is written outside that place, not even through a link.
func Unpack(from io.Reader, top, folder, as string) error {
	archive := tar.NewReader(from)
	header, err := archive.Next()
	if err != nil {
		return fmt.Errorf("reading the copy: %w", err)
	}
	if header.Typeflag == tar.TypeDir {
		folder, as = filepath.Join(folder, as), "."
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	defer root.Close()
	place := func(name string) (string, bool) {
		rest, within := strings.CutPrefix(path.Clean(name)+"/", top+"/")
		return filepath.Join(as, filepath.FromSlash(rest)), within && (as == "." || rest == "")
	}
	for ; err == nil; header, err = archive.Next() {
		if err := extract(root, archive, header, place); errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("reading the copy: %w", err)
		} else if err != nil {
			return fault.Invalid.Errorf("cannot write %q: %w", header.Name, err)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("reading the copy: %w", err)
}

var errOutside = errors.New("it is no part of what was asked for")

func extract(root *os.Root, content io.Reader, header *tar.Header, place func(string) (string, bool)) error {
	name, within := place(header.Name)
	mode := header.FileInfo().Mode().Perm()
	switch {
	case !within:
		return errOutside
	case header.Typeflag == tar.TypeDir:
		return root.MkdirAll(name, mode|0o700)
	}
	// Under another name first, so that a copy which is cut short leaves the file that was there.
	partial := filepath.Join(filepath.Dir(name), ".partial-"+rand.Text())
	defer root.Remove(partial) //nolint:errcheck // it is gone if all went well
	var err error
	switch header.Typeflag {
	case tar.TypeReg:
		err = writeFile(root, partial, content, mode, header.ModTime)
	case tar.TypeSymlink:
		err = root.Symlink(filepath.FromSlash(header.Linkname), partial)
	case tar.TypeLink:
		err = errOutside
		if other, within := place(header.Linkname); within {
			err = root.Link(other, partial)
		}
	default: // a socket or a pipe means nothing here
		return nil
	}
	if err != nil {
		return err
	}
	return root.Rename(partial, name)
}

func writeFile(root *os.Root, name string, content io.Reader, mode fs.FileMode, changed time.Time) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), root.Chtimes(name, changed, changed))
}
