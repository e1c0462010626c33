package source

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/patterns"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// The limits on a source, well above real use. They stop a push of the wrong folder, and an archive that is a bomb.
const (
	maxEntries       = 500_000
	maxBytes   int64 = 4 << 30
)

// Rules say which files of a folder are the source.
type Rules struct {
	// Everything turns all rules off, for an archive.
	Everything bool
	// Tracked turns .gitignore files off, for a checkout that has only what git tracks.
	Tracked bool
	// Ignore is the manifest's list. It, or an .epinioignore, takes the place of .gitignore files.
	Ignore []string
	// Docker, if set, has a .dockerignore's patterns, which take the place of .gitignore files even if there are none.
	Docker *DockerIgnore
	// Include and Exclude are project.toml's, and apply on top.
	Include, Exclude []string
	// Buildpacks are folders that the build needs whole, whatever the other rules say.
	Buildpacks []string
	// Manifests are absolute paths to leave out. They hold the environment, which does not belong in an image.
	Manifests []string
	// EnvFiles are absolute paths to leave out for the same reason, unless an ignore rule asks for them by name.
	EnvFiles []string
	// CacheHashes keeps them on this machine for the next scan, and uses those of the last.
	CacheHashes bool
	// IsManifest, if set, reads a YAML file to tell whether it is another manifest. Named says that its name fits one.
	IsManifest func(path string, named bool) bool
}

// A Tree is a folder as it was scanned.
type Tree struct {
	Root  string
	Rules Rules
	Index Index
	// Folders are all that were entered, relative to Root.
	Folders []string
	// SetAside are those of Rules.Buildpacks that the other rules leave out, wholly or in part.
	SetAside []string
	// Digest is the Index's, worked out once.
	Digest func() string
}

// Scan lists and hashes a folder. Only the root is resolved if it is a link.
func Scan(ctx context.Context, root string, rules Rules, report progress.Reporter) (*Tree, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, unreadable(err)
	}
	s := scanner{
		Tree: Tree{Root: root, Rules: rules}, report: report,
		include: patterns.Git(rules.Include, "", ""), exclude: patterns.Git(rules.Exclude, "", ""),
	}
	s.cache, s.recalling = openHashCache(root, rules), &errgroup.Group{}
	s.recalling.SetLimit(readers)
	ignore, err := s.rootPatterns()
	if err != nil {
		return nil, err
	}
	if _, err := s.walk(ctx, "", ignore, len(s.include) == 0); err != nil {
		return nil, err
	}
	s.found.sort()
	if err := s.addBuildpacks(ctx); err != nil {
		return nil, err
	}
	if err := s.leaveOutPrivate(ctx); err != nil {
		return nil, err
	}
	if err := s.hashFiles(ctx); err != nil {
		return nil, err
	}
	s.Digest = sync.OnceValue(s.found.digest)
	go s.Digest()
	s.Index = s.found.index()
	if s.Index.hasOnlyFolders() && rules.Docker == nil { // a Dockerfile may need none
		return nil, fault.Invalid.Errorf("there is no file to push in %s", root).
			Advise("Check the folder (--path), and the rules in .epinioignore, .gitignore and project.toml.")
	}
	s.warnAboutContent()
	return new(s.Tree), nil // a copy, so that the scanner's lists can be freed
}

type scanner struct {
	Tree
	report           progress.Reporter
	cache            *hashCache
	readsGitignore   bool
	include, exclude patterns.List
	// ownRules are the lines of .epinioignore and of the manifest's list.
	ownRules            []string
	manifests, envFiles []string
	// candidates are the files that may be private, whether or not a rule ignores them.
	candidates []string
	found      listing
	// recalling asks the cache about each full batch of files, while the walk goes on.
	recalling *errgroup.Group
	batch     []*file
	// pointers are the files that stand for others, which Git LFS has not fetched.
	pointers []string
}

func (s *scanner) rootPatterns() (patterns.List, error) {
	if s.Rules.Everything {
		return nil, nil
	}
	s.manifests, s.envFiles = s.within(s.Rules.Manifests), s.within(s.Rules.EnvFiles)
	lines, found, err := readLines(filepath.Join(s.Root, ".epinioignore"))
	if err != nil || found || len(s.Rules.Ignore) > 0 || s.Rules.Tracked || s.Rules.Docker != nil {
		s.ownRules = slices.Concat(s.Rules.Ignore, lines)
		return patterns.Epinio(s.ownRules), err
	}
	s.readsGitignore = true
	return inheritedGitPatterns(s.Root)
}

func (t *Tree) local(name string) string { return filepath.Join(t.Root, filepath.FromSlash(name)) }

// walk lists a folder, given as "" or "a/b/", and reports whether anything in it is part of the source.
func (s *scanner) walk(ctx context.Context, folder string, ignore patterns.List, included bool) (bool, error) {
	entries, err := os.ReadDir(s.local(folder))
	if err != nil {
		return false, unreadable(err)
	}
	s.Folders = append(s.Folders, folder)
	isGitignore := func(e fs.DirEntry) bool { return e.Name() == ".gitignore" && e.Type().IsRegular() }
	if s.readsGitignore && slices.ContainsFunc(entries, isGitignore) {
		lines, _, err := readLines(s.local(folder + ".gitignore"))
		if err != nil {
			return false, err
		}
		ignore = slices.Concat(ignore, patterns.Git(lines, folder, ""))
	}
	before := len(s.found)
	for _, entry := range entries {
		name := folder + entry.Name()
		alwaysLeftOut := !s.Rules.Everything && slices.Contains(neverSent, entry.Name()) || slices.Contains(s.manifests, name)
		if !alwaysLeftOut && !entry.IsDir() && s.mayBePrivate(name) {
			s.candidates = append(s.candidates, name)
		}
		if alwaysLeftOut || ignore.Match(name, entry.IsDir()) || s.exclude.Match(name, entry.IsDir()) {
			continue
		}
		leftOut, hasExceptions := s.Rules.Docker.leavesOut(name)
		if leftOut && (!hasExceptions || !entry.IsDir()) {
			continue
		}
		wanted, decided := s.include.Verdict(name, entry.IsDir())
		wanted = wanted || included && !decided
		if entry.IsDir() {
			filled, err := s.walk(ctx, name+"/", ignore, wanted)
			if err != nil {
				return false, err
			}
			wanted = wanted && !leftOut || filled
		}
		if wanted {
			if err := s.add(name, entry); err != nil {
				return false, err
			}
		}
	}
	return len(s.found) > before, ctx.Err()
}

func (s *scanner) add(name string, entry fs.DirEntry) error {
	if len(s.found) >= maxEntries {
		return tooLarge(s.Root)
	}
	switch entry.Type() {
	case 0:
		s.addFile(name)
	case fs.ModeDir:
		info, err := entry.Info()
		if err != nil {
			return unreadable(err)
		}
		s.found.add(name, Entry{Mode: sentMode(info.Mode(), false, runtime.GOOS)})
	case fs.ModeSymlink:
		target, err := s.linkTarget(name)
		if err != nil {
			return unreadable(err)
		}
		if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
			s.report.Warnf("the link %s points outside the source, to %s; it is sent as a link, and will probably dangle",
				name, target)
		}
		s.found.add(name, Entry{Mode: fs.ModeSymlink | 0o777, Sum: shorten(sha256.Sum256([]byte(target)))})
	default:
		s.report.Warnf("%s is left out: it is a socket, a pipe or a device", name)
	}
	return nil
}

// HasFile reports whether a path is part of the source, and no folder.
func (t *Tree) HasFile(name string) bool {
	entry, found := t.Index[name]
	return found && !entry.Mode.IsDir()
}

// Text returns a small file of the source. It is empty if there is none, or it cannot be read.
func (t *Tree) Text(name string) string {
	if !t.HasFile(name) {
		return ""
	}
	raw, _ := textfile.ReadBytes(t.local(name))
	return string(textfile.ToUTF8(raw))
}

func (t *Tree) linkTarget(name string) (string, error) {
	target, err := os.Readlink(t.local(name))
	return filepath.ToSlash(target), err
}

func unreadable(err error) error {
	return fault.Invalid.Errorf("cannot read the source: %w", err).
		Advise("Check the path and its permissions, or list it in .epinioignore.")
}

func tooLarge(what string) error {
	return fault.Invalid.Errorf("%s is over the limit of %d files and %d GiB", what, maxEntries, maxBytes>>30).
		Advise("Check that it is what you meant to push, and list dependencies and build output in .epinioignore.")
}
