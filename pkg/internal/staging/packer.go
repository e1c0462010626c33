package staging

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A packer makes archives of one tree, in temporary files that last until it is closed.
type packer struct {
	*source.Tree
	// whole is packed only once, and can be asked for ahead of time.
	whole func() (*io.SectionReader, error)

	ctx    context.Context
	stop   context.CancelFunc
	busy   sync.Mutex
	spools []*os.File
}

// newPacker returns nil for no tree.
func newPacker(ctx context.Context, tree *source.Tree) *packer {
	if tree == nil {
		return nil
	}
	p := &packer{Tree: tree}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.whole = sync.OnceValues(func() (*io.SectionReader, error) { return p.spool(tree.Index) })
	return p
}

// pack returns an archive of some of the tree's entries.
func (p *packer) pack(entries source.Index) (*io.SectionReader, error) {
	if len(entries) == len(p.Index) {
		return p.whole()
	}
	return p.spool(entries)
}

func (p *packer) spool(entries source.Index) (*io.SectionReader, error) {
	p.busy.Lock()
	defer p.busy.Unlock()
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "epinio-upload-")
	if err != nil {
		return nil, cannotSpool(err)
	}
	p.spools = append(p.spools, file)
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	buffered := bufio.NewWriterSize(file, 1<<20)
	packErr := p.Pack(p.ctx, buffered, entries)
	if err := buffered.Flush(); err != nil {
		return nil, cannotSpool(err)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	return io.NewSectionReader(file, 0, size), errors.Join(packErr, err)
}

func cannotSpool(err error) error {
	return fault.Failed.Errorf("cannot pack the source on this machine: %w", err).Advise("Make room in %s, or name another folder in TMPDIR.", os.TempDir())
}

func (p *packer) close() {
	if p == nil {
		return
	}
	p.stop()
	p.busy.Lock()
	defer p.busy.Unlock()
	for _, file := range p.spools {
		file.Close()
		_ = os.Remove(file.Name())
	}
}
