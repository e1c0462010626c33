package devpod

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// A Mirror is a copy of the source in the pod.
type Mirror struct {
	// Index is what it has, once its Link has nothing unconfirmed. It is never modified, only replaced.
	Index source.Index
	// Places returns the absolute paths that one of the source has in the pod.
	Places func(name string, isFolder bool) []string
}

// ChangedFiles lists, in order, the files and links that differ between two sources.
func ChangedFiles(before, after source.Index) []string {
	delta := before.To(after)
	files := slices.DeleteFunc(delta.Removed, func(name string) bool { return before[name].Mode.IsDir() })
	for name, entry := range delta.Changed {
		if !entry.Mode.IsDir() {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// A batch is one message of receive.sh. Its content is in a file, as it may be a whole source.
type batch struct {
	file           *os.File
	removals, size int64
	entries        int
	order          Order
}

// batchFor returns what makes the mirror equal to a tree. It must be closed.
func (m Mirror) batchFor(ctx context.Context, tree *source.Tree, order Order) (*batch, error) {
	file, err := source.NewSpool()
	if err != nil {
		return nil, err
	}
	delta := m.Index.To(tree.Index)
	b := &batch{file: file, order: order, entries: len(delta.Removed) + len(delta.Changed)}
	content := bufio.NewWriter(file)
	for _, name := range delta.Removed {
		for _, place := range m.Places(name, m.Index[name].Mode.IsDir()) {
			n, _ := content.WriteString("." + place + "\x00") // Flush tells of an error
			b.removals += int64(n)
		}
	}
	isEmpty := true
	archived := func(name string) []string {
		var names []string
		for _, place := range m.Places(name, tree.Index[name].Mode.IsDir()) {
			names, isEmpty = append(names, place[1:]), false
		}
		return names
	}
	if err := errors.Join(tree.PackAs(ctx, content, delta.Changed, archived), content.Flush()); err != nil {
		b.close()
		return nil, err
	}
	b.size, err = file.Seek(0, io.SeekCurrent)
	if isEmpty { // BusyBox takes an archive with no entry for damaged
		b.size = b.removals
	}
	return b, err
}

func (b *batch) close() { source.CloseSpool(b.file) }
