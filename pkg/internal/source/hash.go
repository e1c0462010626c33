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
	"sync"

	"golang.org/x/sync/errgroup"
)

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
				entry, isPointer, err := s.hash(s.files[i], buffer)
				if err != nil {
					return err
				}
				mu.Lock()
				s.Index[s.files[i]] = entry
				if isPointer {
					s.pointers = append(s.pointers, s.files[i])
				}
				total += entry.Size
				over := total > maxBytes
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

func (s *scanner) hash(name string, buffer []byte) (entry Entry, isPointer bool, err error) {
	file, err := os.Open(s.local(name))
	if err != nil {
		return Entry{}, false, unreadable(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Entry{}, false, unreadable(err)
	}
	if info.Size() > maxBytes {
		return Entry{}, false, tooLarge(s.Root)
	}
	entry.Mode = sentMode(info.Mode(), false, runtime.GOOS)
	hash := sha256.New()
	for entry.Size < info.Size() {
		n, err := file.Read(buffer)
		if err == io.EOF {
			break
		} else if err != nil {
			return Entry{}, false, unreadable(err)
		}
		if entry.Size == 0 && bytes.HasPrefix(buffer[:n], []byte("#!")) {
			entry.Mode = sentMode(info.Mode(), true, runtime.GOOS)
			s.checkScript(name, buffer[:n], entry.Mode)
		}
		isPointer = entry.Size == 0 && n < 1024 && bytes.HasPrefix(buffer[:n], []byte(lfsPointer))
		hash.Write(buffer[:n])
		entry.Size += int64(n)
	}
	entry.Sum = shorten([sha256.Size]byte(hash.Sum(nil)))
	if s.isBuildpackProgram(name) {
		entry.Mode |= 0o555
	}
	return entry, isPointer, nil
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
