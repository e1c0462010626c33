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

// A hashed file is what was found out about one.
type hashed struct {
	Entry
	isPointer, isScript bool
	// stamp is the zero value if the hash is not to be cached.
	stamp     stamp
	wasCached bool
}

// hashFiles reads every file that the cache cannot vouch for.
func (s *scanner) hashFiles(ctx context.Context) error {
	results := make([]hashed, len(s.files))
	group, ctx := errgroup.WithContext(ctx)
	var next, total atomic.Int64
	for range min(2*runtime.GOMAXPROCS(0), 16) {
		group.Go(func() (err error) {
			buffer := make([]byte, 64<<10)
			for i := next.Add(1) - 1; i < int64(len(results)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				results[i], err = s.hashOrRecall(s.files[i], buffer)
				if err != nil {
					return err
				}
				if total.Add(results[i].Size) > maxBytes {
					return tooLarge(s.Root)
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, name := range s.files {
		entry := results[i].Entry
		if s.isBuildpackProgram(name) {
			entry.Mode |= 0o555
		}
		s.Index[name] = entry
		if results[i].isPointer {
			s.pointers = append(s.pointers, name)
		}
	}
	s.cache.save(results)
	return nil
}

func (s *scanner) hashOrRecall(name string, buffer []byte) (hashed, error) {
	known, found := s.cache.recall(s.Root, name)
	if found {
		return known, nil
	}
	read, err := s.hash(name, buffer)
	if !read.isPointer && !read.isScript { // those are read every time, for their warnings
		read.stamp = known.stamp
	}
	return read, err
}

func (s *scanner) hash(name string, buffer []byte) (hashed, error) {
	file, err := os.Open(s.local(name))
	if err != nil {
		return hashed{}, unreadable(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return hashed{}, unreadable(err)
	}
	if info.Size() > maxBytes {
		return hashed{}, tooLarge(s.Root)
	}
	found := hashed{Entry: Entry{Mode: sentMode(info.Mode(), false, runtime.GOOS)}}
	hash := sha256.New()
	for found.Size < info.Size() {
		n, err := file.Read(buffer)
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
