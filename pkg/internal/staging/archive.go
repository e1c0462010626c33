package staging

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// An uploadArchive is the tar that an upload consists of.
// It is kept in pieces, so that the large one can stay in its file.
type uploadArchive struct {
	pieces []*io.SectionReader
	// chain names the generations that the volume is to have, and files counts those that the upload brings.
	chain []string
	files int
	// These are known once it is sealed.
	size     int64
	checksum string
}

// spooled is what source.Tree.Pack has written and returned.
type spooled struct {
	*io.SectionReader
	middle int
}

func (p *uploadArchive) addGeneration(generation source.Generation, archive *spooled) error {
	p.chain = append(p.chain, generation.Name)
	p.files, _ = generation.Delta.Changed.Totals()
	var index, removed bytes.Buffer
	encodeErr := generation.Delta.Encode(&index)
	for _, name := range generation.Delta.Removed {
		removed.WriteString("./" + name + "\x00")
	}
	prefix := "volume/source/" + generation.Name
	return errors.Join(encodeErr,
		p.addFile(prefix+".index", index.Bytes()),
		p.addFile(prefix+".removed", removed.Bytes()),
		p.addFile(prefix+".middle", fmt.Appendln(nil, archive.middle)),
		p.add(&tar.Header{Name: prefix + ".tar.gz", Size: archive.Size()}, archive))
}

func (p *uploadArchive) addFile(name string, content []byte) error {
	return p.add(&tar.Header{Name: name, Size: int64(len(content))}, bytes.NewReader(content))
}

const tarBlock = 512

func (p *uploadArchive) add(header *tar.Header, content io.ReaderAt) error {
	header.Format, header.Mode = tar.FormatGNU, cmp.Or(header.Mode, 0o664)
	var encoded bytes.Buffer
	if err := tar.NewWriter(&encoded).WriteHeader(header); err != nil {
		return err
	}
	p.addBytes(encoded.Bytes())
	p.pieces = append(p.pieces, io.NewSectionReader(content, 0, header.Size))
	p.addBytes(make([]byte, (tarBlock-header.Size%tarBlock)%tarBlock))
	return nil
}

func (p *uploadArchive) addBytes(content []byte) {
	p.pieces = append(p.pieces, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

// seal ends the archive.
func (p *uploadArchive) seal() (err error) {
	p.addBytes(make([]byte, 2*tarBlock))
	hash := sha256.New()
	p.size, err = io.Copy(hash, p.reader())
	p.checksum = hex.EncodeToString(hash.Sum(nil))
	return err
}

func (p *uploadArchive) reader() io.Reader {
	readers := make([]io.Reader, len(p.pieces))
	for i, piece := range p.pieces {
		readers[i] = io.NewSectionReader(piece, 0, piece.Size())
	}
	return io.MultiReader(readers...)
}
