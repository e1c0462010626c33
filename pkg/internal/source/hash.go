package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

func shorten(sum [sha256.Size]byte) [16]byte { return [16]byte(sum[:16]) }

type hashed struct {
	Entry
	isPointer, isScript bool
}

// readers is how many files are read at once. It is more than the cores, since small files mostly wait for the disk.
const readers = 16

// batchSize is how many files one goroutine asks the cache about.
const batchSize = 512

func (s *scanner) addFile(name string) {
	s.batch = append(s.batch, s.found.add(name, Entry{}))
	if s.cache != nil && len(s.batch) == batchSize {
		s.recallBatch()
	}
}

func (s *scanner) recallBatch() {
	batch := s.batch
	s.batch = nil
	s.recalling.Go(func() error {
		s.cache.recall(s.Root, batch...)
		return nil
	})
}

// hashFiles reads every file that the cache cannot vouch for.
func (s *scanner) hashFiles(ctx context.Context) error {
	s.recallBatch()
	_ = s.recalling.Wait() // it cannot fail
	group, ctx := errgroup.WithContext(ctx)
	var next, total atomic.Int64
	for range readers {
		group.Go(func() error {
			buffer := make([]byte, 64<<10)
			for i := next.Add(1) - 1; i < int64(len(s.found)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := s.complete(s.found[i], buffer); err != nil {
					return err
				}
				if total.Add(s.found[i].Size) > maxBytes {
					return tooLarge(s.Root)
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, f := range s.found {
		if f.Mode.IsRegular() && s.isBuildpackProgram(f.name) {
			f.Mode |= 0o555
		}
		if f.isPointer {
			s.pointers = append(s.pointers, f.name)
		}
	}
	s.cache.save(s.found)
	return nil
}

func (s *scanner) complete(f *file, buffer []byte) (err error) {
	if f.wasCached || !f.Mode.IsRegular() {
		return nil
	}
	f.hashed, err = s.hash(f.name, buffer)
	if f.isPointer || f.isScript { // those are read every time, for their warnings
		f.stamp = stamp{}
	}
	return err
}

func (s *scanner) hash(name string, buffer []byte) (hashed, error) {
	opened, err := os.Open(s.local(name))
	if err != nil {
		return hashed{}, unreadable(err)
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return hashed{}, unreadable(err)
	}
	if info.Size() > maxBytes {
		return hashed{}, tooLarge(s.Root)
	}
	found := hashed{Entry: Entry{Mode: sentMode(info.Mode(), false, runtime.GOOS)}}
	hash := sha256.New()
	for found.Size < info.Size() {
		n, err := opened.Read(buffer)
		if err == io.EOF {
			break
		} else if err != nil {
			return hashed{}, unreadable(err)
		}
		if found.Size == 0 && bytes.HasPrefix(buffer[:n], []byte("#!")) {
			found.Mode, found.isScript = sentMode(info.Mode(), true, runtime.GOOS), true
			s.checkScript(name, buffer[:n], found.Mode)
		}
		found.isPointer = found.Size == 0 && n < 1024 && bytes.HasPrefix(buffer[:n], []byte(lfsPointer))
		hash.Write(buffer[:n])
		found.Size += int64(n)
	}
	found.Sum = shorten([sha256.Size]byte(hash.Sum(nil)))
	return found, nil
}

// sentMode opens a mode up for the run user, who often shares only the group with the user that builds. What anybody
// may write, that group may. Windows has no modes, so there #! is the only sign that a file is a program.
func sentMode(mode fs.FileMode, script bool, goos string) fs.FileMode {
	if mode&0o002 != 0 {
		mode = mode&^0o002 | 0o020
	}
	switch {
	case goos == "windows" && (script || mode.IsDir()):
		return mode.Type() | 0o755
	case goos == "windows":
		return 0o644
	case mode.IsDir(): // the build must be able to write in it
		return fs.ModeDir | mode.Perm() | 0o755
	case mode&0o111 != 0:
		return mode.Perm() | 0o555
	default:
		return mode.Perm() | 0o444
	}
}

// checkScript warns of what would keep a file that starts with #! from running.
func (s *scanner) checkScript(name string, start []byte, mode fs.FileMode) {
	line, _, _ := bytes.Cut(start, []byte("\n"))
	if strings.Contains(name, "node_modules/") || !bytes.ContainsRune(line, '/') {
		return
	}
	if bytes.HasSuffix(line, []byte("\r")) {
		s.report.Warnf("%s has Windows line ends, so Linux will say that its interpreter is not found; save it with LF", name)
	}
	if wrapper := slices.Contains([]string{"mvnw", "gradlew"}, name); wrapper && mode&0o111 == 0 {
		s.report.Warnf("%s is not executable, so the build cannot run it; run: chmod +x %[1]s", name)
	}
}
