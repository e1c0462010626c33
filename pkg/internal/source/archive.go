package source

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/ulikunitz/xz"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

// Extract unpacks an archive, which is recognised by its content, into an empty folder.
// It returns the source's root: the archive's one top-level folder, if it has nothing else.
func Extract(ctx context.Context, archive, into string) (string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return "", unreadable(err)
	}
	defer file.Close()
	root, err := os.OpenRoot(into) // nothing can leave it, by dots or through a link
	if err != nil {
		return "", err
	}
	defer root.Close()

	x := extractor{ctx: ctx, name: archive, root: root, bytesLeft: maxBytes}
	if err := x.extract(file); err != nil {
		if fault.Explain(err).Kind != fault.Failed {
			return "", err
		}
		return "", fault.Invalid.Errorf("cannot unpack %s: %w", archive, err).
			Advise("Give a folder, or a whole zip, jar, war or tar file. A tar may be packed with gzip, bzip2 or xz.")
	}
	if top, err := os.ReadDir(into); err == nil && len(top) == 1 && top[0].IsDir() {
		return filepath.Join(into, top[0].Name()), nil
	}
	return into, nil
}

type extractor struct {
	ctx       context.Context
	name      string
	root      *os.Root
	entries   int
	bytesLeft int64
}

func (x *extractor) extract(file *os.File) error {
	stream := bufio.NewReader(file)
	magic, _ := stream.Peek(6)
	var content io.Reader = stream
	var err error
	switch starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case starts("PK\x03\x04"), starts("PK\x05\x06"), starts("#!/"): // an executable jar begins with its launch script
		return x.unzip(file)
	case starts("\x1f\x8b"):
		content, err = gzip.NewReader(stream)
	case starts("BZh"):
		content = bzip2.NewReader(stream)
	case starts("\xfd7zXZ\x00"):
		content, err = xz.NewReader(stream)
	}
	if err != nil {
		return err
	}
	return x.untar(tar.NewReader(content))
}

func (x *extractor) untar(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && x.entries == 0:
			return errors.New("it is not an archive")
		case err != nil:
		case header.Typeflag == tar.TypeXGlobalHeader:
		case header.Typeflag == tar.TypeLink:
			err = x.copyOf(header)
		case header.Typeflag == tar.TypeSymlink:
			err = x.write(header.Name, fs.ModeSymlink, strings.NewReader(header.Linkname))
		default:
			err = x.write(header.Name, header.FileInfo().Mode(), archive)
		}
		if err != nil {
			return err
		}
	}
}

// copyOf writes a hard link as a file of its own.
func (x *extractor) copyOf(link *tar.Header) error {
	original, err := x.root.Open(path.Clean(link.Linkname))
	if err != nil {
		return err
	}
	defer original.Close()
	return x.write(link.Name, link.FileInfo().Mode(), original)
}

func (x *extractor) unzip(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		name, mode := strings.ReplaceAll(entry.Name, `\`,
			"/"), entry.Mode()&^0o022 // Windows writes backslashes, and no modes
		if strings.HasSuffix(name, "/") {
			mode |= fs.ModeDir
		}
		content, err := entry.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(x.write(name, mode, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (x *extractor) write(name string, mode fs.FileMode, content io.Reader) error {
	x.entries++
	if x.entries > maxEntries {
		return tooLarge("what is in " + x.name)
	}
	name = path.Clean(name)
	if !filepath.IsLocal(name) {
		return fmt.Errorf("its entry %q would land outside the source", name)
	}
	if name == "." || strings.HasPrefix(name+"/", "__MACOSX/") {
		return x.ctx.Err()
	}
	if mode.IsDir() {
		return errors.Join(x.root.MkdirAll(name, 0o755), x.root.Chmod(name, mode.Perm()|0o700))
	}
	if err := errors.Join(x.ctx.Err(), x.root.MkdirAll(path.Dir(name), 0o755), x.root.RemoveAll(name)); err != nil {
		return err
	}
	switch mode.Type() {
	case fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, 4096))
		if err != nil {
			return err
		}
		return x.root.Symlink(string(target), name)
	case 0:
		return x.writeFile(name, mode, content)
	default: // devices and pipes are no source
		return nil
	}
}

func (x *extractor) writeFile(name string, mode fs.FileMode, content io.Reader) error {
	file, err := x.root.Create(name)
	if err != nil {
		return err
	}
	written, err := io.Copy(file, io.LimitReader(content, x.bytesLeft+1))
	x.bytesLeft -= written
	if x.bytesLeft < 0 {
		err = tooLarge("what is in " + x.name)
	}
	return errors.Join(err, file.Chmod(mode.Perm()|0o600), file.Close())
}
