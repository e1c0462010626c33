package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// A DockerIgnore is what a .dockerignore leaves out.
type DockerIgnore struct {
	matcher *patternmatcher.PatternMatcher
}

// ReadDockerIgnore reads the one that belongs to a Dockerfile, as NAME.dockerignore beside it, or else the source's.
func ReadDockerIgnore(root, dockerfile string) (*DockerIgnore, error) {
	path := dockerfile + ".dockerignore"
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(root, ".dockerignore")
	}
	raw, err := textfile.ReadBytes(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	lines, err := ignorefile.ReadAll(strings.NewReader(textfile.WithLF(string(textfile.ToUTF8(raw)))))
	var matcher *patternmatcher.PatternMatcher
	if err == nil {
		// The engines get only what is left, and must not apply any of these files again.
		matcher, err = patternmatcher.New(append(lines, ".dockerignore", ".containerignore"))
	}
	if err == nil {
		_, err = matcher.MatchesOrParentMatches("\x00") // which compiles the patterns
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %w", filepath.Base(path), err).Advise("Docker would refuse it too.")
	}
	return &DockerIgnore{matcher}, nil
}

// leavesOut also reports whether something below a folder that is left out may be wanted all the same.
func (d *DockerIgnore) leavesOut(name string) (leftOut, hasExceptions bool) {
	if d == nil {
		return false, false
	}
	leftOut, _ = d.matcher.MatchesOrParentMatches(name) // its patterns have been checked
	folder := filepath.FromSlash(name + "/")
	return leftOut, leftOut && slices.ContainsFunc(d.matcher.Patterns(), func(p *patternmatcher.Pattern) bool {
		return p.Exclusion() && (strings.HasPrefix(p.String(), folder) || strings.ContainsAny(p.String(), `*?[\`))
	})
}

// CopyTo fills an empty folder with the files that were scanned.
func (t *Tree) CopyTo(ctx context.Context, folder string) error {
	for _, name := range slices.Sorted(maps.Keys(t.Index)) { // so each folder comes before what is in it
		var err error
		to := filepath.Join(folder, filepath.FromSlash(name))
		switch mode := t.Index[name].Mode; {
		case mode.IsDir():
			err = errors.Join(os.Mkdir(to, 0o700), os.Chmod(to, mode.Perm()|0o700))
		case mode&fs.ModeSymlink != 0:
			var target string
			target, err = os.Readlink(t.local(name))
			err = errors.Join(err, os.Symlink(target, to))
		default:
			err = copyFile(t.local(name), to, mode.Perm())
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return unreadable(err)
	}
	defer source.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Chmod(mode), copied.Close())
}
