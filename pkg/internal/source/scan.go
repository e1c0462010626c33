package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// The limits on a source, well above real use. They stop a push of the wrong folder, and an archive that is a bomb.
const (
	MaxEntries       = 500_000
	MaxBytes   int64 = 4 << 30
)

// Rules say which files of a folder are the source.
type Rules struct {
	// Everything turns all rules off, for an archive.
	Everything bool
	// Tracked turns .gitignore files off, for a checkout that has only what git tracks.
	Tracked bool
	// Ignore is the manifest's list. It, or an .epinioignore, takes the place of .gitignore files.
	Ignore []string
	// Include and Exclude are project.toml's, and apply on top.
	Include, Exclude []string
	// Manifests are absolute paths to leave out. They hold the environment, which does not belong in an image.
	Manifests []string
}

// A Tree is a folder as it was scanned.
type Tree struct {
	Root  string
	Rules Rules
	Index Index
	// Folders are all that were entered, relative to Root.
	Folders []string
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
		Tree: Tree{Root: root, Rules: rules, Index: Index{}}, report: report,
		include: gitPatterns(rules.Include, "", ""), exclude: gitPatterns(rules.Exclude, "", ""),
	}
	ignore, err := s.rootPatterns()
	if err != nil {
		return nil, err
	}
	if _, err := s.walk(ctx, "", ignore, len(s.include) == 0); err != nil {
		return nil, err
	}
	if err := s.hashFiles(ctx); err != nil {
		return nil, err
	}
	if files, _ := s.Index.Totals(); files == 0 {
		return nil, fault.Invalid.Errorf("there is no file to push in %s", root).
			Advise("Check the folder (--path), and the rules in .epinioignore, .gitignore and project.toml.")
	}
	s.Digest = sync.OnceValue(s.Index.Digest)
	return &s.Tree, nil
}

type scanner struct {
	Tree
	report           progress.Reporter
	readsGitignore   bool
	include, exclude patterns
	manifests        []string
	files            []string
}

func (s *scanner) rootPatterns() (patterns, error) {
	if s.Rules.Everything {
		return nil, nil
	}
	for _, manifest := range s.Rules.Manifests {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(manifest)); err == nil {
			if relative, err := filepath.Rel(s.Root, filepath.Join(folder, filepath.Base(manifest))); err == nil {
				s.manifests = append(s.manifests, filepath.ToSlash(relative))
			}
		}
	}
	lines, found, err := readLines(filepath.Join(s.Root, ".epinioignore"))
	if err != nil || found || len(s.Rules.Ignore) > 0 || s.Rules.Tracked {
		return epinioPatterns(slices.Concat(s.Rules.Ignore, lines)), err
	}
	s.readsGitignore = true
	return inheritedGitPatterns(s.Root)
}

func (t *Tree) local(name string) string { return filepath.Join(t.Root, filepath.FromSlash(name)) }

// walk lists a folder, given as "" or "a/b/", and reports whether anything in it is part of the source.
func (s *scanner) walk(ctx context.Context, folder string, ignore patterns, included bool) (bool, error) {
	entries, err := os.ReadDir(s.local(folder))
	if err != nil {
		return false, unreadable(err)
	}
	s.Folders = append(s.Folders, folder)
	if s.readsGitignore && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" && e.Type().IsRegular() }) {
		lines, _, err := readLines(s.local(folder + ".gitignore"))
		if err != nil {
			return false, err
		}
		ignore = slices.Concat(ignore, gitPatterns(lines, folder, ""))
	}
	before := len(s.Index)
	for _, entry := range entries {
		name := folder + entry.Name()
		if !s.Rules.Everything && slices.Contains(neverSent, entry.Name()) || slices.Contains(s.manifests, name) ||
			ignore.match(name, entry.IsDir()) || s.exclude.match(name, entry.IsDir()) {
			continue
		}
		wanted, decided := s.include.verdict(name, entry.IsDir())
		wanted = wanted || included && !decided
		if entry.IsDir() {
			filled, err := s.walk(ctx, name+"/", ignore, wanted)
			if err != nil {
				return false, err
			}
			wanted = wanted || filled
		}
		if wanted {
			if err := s.add(name, entry); err != nil {
				return false, err
			}
		}
	}
	return len(s.Index) > before, ctx.Err()
}

func (s *scanner) add(name string, entry fs.DirEntry) error {
	if len(s.Index) >= MaxEntries {
		return tooLarge(s.Root)
	}
	switch entry.Type() {
	case 0:
		s.Index[name] = Entry{}
		s.files = append(s.files, name)
	case fs.ModeDir:
		// A folder's own mode depends on the umask alone, and the build must be able to write in it.
		s.Index[name] = Entry{Mode: fs.ModeDir | 0o755}
	case fs.ModeSymlink:
		target, err := s.linkTarget(name)
		if err != nil {
			return unreadable(err)
		}
		if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
			s.report.Warnf("the link %s points outside the source, to %s; it is sent as a link, and will probably dangle", name, target)
		}
		s.Index[name] = Entry{Mode: fs.ModeSymlink | 0o777, Sum: shorten(sha256.Sum256([]byte(target)))}
	default:
		s.report.Warnf("%s is left out: it is a socket, a pipe or a device", name)
	}
	return nil
}

func (t *Tree) linkTarget(name string) (string, error) {
	target, err := os.Readlink(t.local(name))
	return filepath.ToSlash(target), err
}

func shorten(sum [sha256.Size]byte) [16]byte { return [16]byte(sum[:16]) }

// hashFiles reads every file, every time: no cache of times and sizes can then decide wrongly.
func (s *scanner) hashFiles(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	var total int64
	workers := min(2*runtime.GOMAXPROCS(0), 16)
	for worker := range workers {
		group.Go(func() error {
			buffer := make([]byte, 64<<10)
			for i := worker; i < len(s.files) && ctx.Err() == nil; i += workers {
				entry, err := s.hash(s.files[i], buffer)
				if err != nil {
					return err
				}
				mu.Lock()
				s.Index[s.files[i]] = entry
				total += entry.Size
				over := total > MaxBytes
				mu.Unlock()
				if over {
					return tooLarge(s.Root)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (s *scanner) hash(name string, buffer []byte) (Entry, error) {
	file, err := os.Open(s.local(name))
	if err != nil {
		return Entry{}, unreadable(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Entry{}, unreadable(err)
	}
	if info.Size() > MaxBytes {
		return Entry{}, tooLarge(s.Root)
	}
	entry := Entry{Mode: readable(info.Mode())}
	hash := sha256.New()
	for entry.Size < info.Size() {
		n, err := file.Read(buffer)
		if err == io.EOF {
			break
		} else if err != nil {
			return Entry{}, unreadable(err)
		}
		if entry.Size == 0 && bytes.HasPrefix(buffer[:n], []byte("#!")) {
			entry.Mode = s.script(name, buffer[:n], entry.Mode)
		}
		hash.Write(buffer[:n])
		entry.Size += int64(n)
	}
	entry.Sum = shorten([sha256.Size]byte(hash.Sum(nil)))
	return entry, nil
}

// readable opens a mode up for the run user, who often is not the user that builds.
func readable(mode fs.FileMode) fs.FileMode {
	if runtime.GOOS == "windows" {
		return 0o644
	}
	if mode&0o111 != 0 {
		mode |= 0o111
	}
	return mode.Perm() | 0o444
}

// script returns the mode for a file that starts with #!, which on Windows is the only sign that it is a program.
func (s *scanner) script(name string, start []byte, mode fs.FileMode) fs.FileMode {
	if runtime.GOOS == "windows" {
		mode = 0o755
	}
	line, _, _ := bytes.Cut(start, []byte("\n"))
	if strings.Contains(name, "node_modules/") || !bytes.ContainsRune(line, '/') {
		return mode
	}
	if bytes.HasSuffix(line, []byte("\r")) {
		s.report.Warnf("%s has Windows line ends, so Linux will say that its interpreter is not found; save it with LF", name)
	}
	if wrapper := slices.Contains([]string{"mvnw", "gradlew"}, name); wrapper && mode&0o111 == 0 {
		s.report.Warnf("%s is not executable, so the build cannot run it; run: chmod +x %[1]s", name)
	}
	return mode
}

func unreadable(err error) error {
	return fault.Invalid.Errorf("cannot read the source: %w", err).Advise("Check the path and its permissions, or list it in .epinioignore.")
}

func tooLarge(what string) error {
	return fault.Invalid.Errorf("%s is over the limit of %d files and %d GiB", what, MaxEntries, MaxBytes>>30).
		Advise("Check that it is what you meant to push, and list dependencies and build output in .epinioignore.")
}
