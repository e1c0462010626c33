package source

import (
	"slices"
	"strings"
)

// A file is a path of the source, with what has been found out about it. It may be a folder or a link.
type file struct {
	name string
	hashed
	// stamp is the zero value if the hash is not to be cached.
	stamp     stamp
	wasCached bool
}

// A listing is what a scan has found. A walk leaves it nearly in order, so for a large tree it is much quicker to fill
// and to sort than an Index.
type listing []*file

func (l *listing) add(name string, entry Entry) *file {
	f := &file{name: name, hashed: hashed{Entry: entry}}
	*l = append(*l, f)
	return f
}

func (l listing) sort() {
	slices.SortFunc(l, func(a, b *file) int { return strings.Compare(a.name, b.name) })
}

// has is for a sorted listing.
func (l listing) has(name string) bool {
	_, found := slices.BinarySearchFunc(l, name, func(f *file, name string) int { return strings.Compare(f.name, name) })
	return found
}

// digest is for a sorted listing, and equals that of its index.
func (l listing) digest() string {
	d := newDigester()
	for _, f := range l {
		d.add(f.name, f.Entry)
	}
	return d.sum()
}

func (l listing) index() Index {
	index := make(Index, len(l))
	for _, f := range l {
		index[f.name] = f.Entry
	}
	return index
}
