package source

// longestChain bounds the archives that each build has to unpack.
const longestChain = 6

// A Generation is one upload, as the volume keeps it.
type Generation struct {
	Name  string
	Delta Delta
}

// A Chain is the stored source: each generation applies to the result of those before it.
type Chain []Generation

// Index returns the source that the chain adds up to.
func (c Chain) Index() Index {
	index := Index{}
	for _, generation := range c {
		index.Apply(generation.Delta)
	}
	return index
}

// Extend returns the generations to keep, and the delta that turns them into the wanted source.
func (c Chain) Extend(wanted Index) (keep Chain, delta Delta) {
	delta = c.Index().To(wanted)
	if delta.Empty() {
		return c, delta
	}
	_, stored := delta.Changed.Totals()
	for _, generation := range c {
		_, size := generation.Delta.Changed.Totals()
		stored += size
	}
	// Once the chain holds as much dead weight as source, starting afresh is cheaper for every build to come.
	if _, size := wanted.Totals(); stored > 2*size+1<<20 {
		return nil, Index{}.To(wanted)
	}
	if len(c) >= longestChain {
		return c[:1], c[:1].Index().To(wanted)
	}
	return c, delta
}
