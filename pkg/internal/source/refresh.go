package source

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/epinio/kubectl-epinio/pkg/internal/patterns"
)

// mayHoldRules is true of the files that decide which others are the source.
func mayHoldRules(name string) bool {
	return strings.HasSuffix(name, "ignore") || name == "project.toml" || slices.Contains(neverSent, path.Base(name))
}

// Refresh returns the tree after some paths were touched, in a time that hardly depends on its size. It does that for
// ordinary saves, and returns nil if it takes a scan: when a path has come or gone, or may change the rules.
func (t *Tree) Refresh(touched []string) *Tree {
	s := scanner{Tree: *t, envFiles: t.within(t.Rules.EnvFiles)}
	s.Index = maps.Clone(t.Index)
	excluded := patterns.Git(t.Rules.Exclude, "", "")
	buffer := make([]byte, 64<<10)
	for _, name := range touched {
		old, wasThere := t.Index[name]
		info, err := os.Lstat(t.local(name))
		switch {
		case s.mayBePrivate(name), s.isBuildpackProgram(name), mayHoldRules(name):
			return nil
		case path.Dir(name) != "." && !t.Index[path.Dir(name)].Mode.IsDir(): // as when its folder was renamed
			return nil
		case !wasThere && (os.IsNotExist(err) || excluded.Match(name, false)): // an editor's temporary file
		case !wasThere || err != nil || !old.Mode.IsRegular() || !info.Mode().IsRegular():
			return nil
		default:
			read, err := s.hash(name, buffer)
			if err != nil {
				return nil
			}
			s.Index[name] = read.Entry
		}
	}
	s.Digest = sync.OnceValue(s.Index.Digest)
	return &s.Tree
}
