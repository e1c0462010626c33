package staging

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A packer makes the upload archives for one build. Their archives are temporary files that last until it is closed.
type packer struct {
	// tree is nil for leaving the stored source as it is.
	tree     *source.Tree
	platform appspec.BuildPlatform
	// whole is the uploadArchive for an empty volume. It is made only once, and can be asked for ahead of time.
	whole func() (*uploadArchive, error)

	ctx    context.Context
	stop   context.CancelFunc
	busy   sync.Mutex
	spools []*os.File
}

func newPacker(ctx context.Context, tree *source.Tree, platform appspec.BuildPlatform) *packer {
	p := &packer{tree: tree, platform: platform}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.whole = sync.OnceValues(func() (*uploadArchive, error) { return p.pack(nil, source.Delta{Changed: tree.Index}) })
	return p
}

// archiveFor returns what makes a volume with this chain equal to the tree.
func (p *packer) archiveFor(stored source.Chain) (*uploadArchive, error) {
	switch {
	case p.tree == nil:
		return p.pack(stored, source.Delta{})
	case len(stored) == 0:
		return p.whole()
	default:
		return p.pack(stored.Extend(p.tree.Index))
	}
}

func (p *packer) pack(kept source.Chain, delta source.Delta) (*uploadArchive, error) {
	packed := &uploadArchive{}
	for _, generation := range kept {
		packed.chain = append(packed.chain, generation.Name)
	}
	if !delta.Empty() {
		archive, err := p.spool(delta.Changed)
		if err != nil {
			return nil, err
		}
		if err := packed.addGeneration(source.Generation{Name: names.NewID(), Delta: delta}, archive); err != nil {
			return nil, err
		}
	}
	return packed, errors.Join(packed.addPlatform(p.platform), packed.seal())
}

func (p *packer) spool(entries source.Index) (*spooled, error) {
	p.busy.Lock()
	defer p.busy.Unlock()
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	file, err := source.NewSpool()
	if err != nil {
		return nil, err
	}
	p.spools = append(p.spools, file)
	buffered := bufio.NewWriterSize(file, 1<<20)
	middle, packErr := p.tree.Pack(p.ctx, buffered, entries)
	if err := buffered.Flush(); err != nil {
		return nil, source.CannotSpool(err)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	return &spooled{io.NewSectionReader(file, 0, size), middle}, errors.Join(packErr, err)
}

func (p *packer) close() {
	p.stop()
	p.busy.Lock()
	defer p.busy.Unlock()
	for _, file := range p.spools {
		source.CloseSpool(file)
	}
}
