//go:build tools

// These tests run the real receiver script, which needs a Linux shell with tar and coreutils, and BusyBox.

package staging

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

type tester interface {
	Fatal(...any)
	Context() context.Context
}

func must(t tester, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A volume runs the real receiver, with a folder as each new pod's root.
type volume struct {
	root string
	// line, if set, stands between the client and the receiver.
	line func(io.Reader) io.Reader
	// tools, if set, is a folder that has the only programs to use.
	tools string
}

func (v volume) receive(ctx context.Context, streams kube.Streams) error {
	command := stagingjob.ReceiveCommand()
	receiver := exec.CommandContext(ctx, command[0], append(command[1:], v.root)...)
	if v.tools != "" {
		receiver.Path, receiver.Env = filepath.Join(v.tools, "sh"), []string{"PATH=" + v.tools}
	}
	receiver.Stdout, receiver.Stderr = streams.Stdout, streams.Stderr
	receiver.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as a container runtime does
	if v.line != nil {
		streams.Stdin = v.line(streams.Stdin)
	}
	input, err := receiver.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, streams.Stdin)
	}()
	return receiver.Run()
}

func (v volume) cutAfter(bytes int64) volume {
	v.line = func(r io.Reader) io.Reader { return io.LimitReader(r, bytes) }
	return v
}

// makePlainCopy does for the first generation what a build does for a large one. It returns the generation's path.
func (v volume) makePlainCopy(t tester) string {
	copier := exec.CommandContext(t.Context(), "sh", "-ec",
		`read -r name <chain; gzip -dc $name.tar.gz >$name.tar; md5sum <$name.tar >$name.md5; printf %s "$PWD/$name"`)
	copier.Dir = filepath.Join(v.root, "volume", "source")
	generation, err := copier.Output()
	must(t, err)
	return string(generation)
}

// upload returns the workspace that a build would get in a new pod.
func (v volume) upload(t tester, tree *source.Tree) (source.Index, *uploadArchive, error) {
	for _, folder := range []string{"workspace", "handover", "platform"} {
		must(t, os.RemoveAll(filepath.Join(v.root, folder)), os.MkdirAll(filepath.Join(v.root, folder), 0o755))
	}
	must(t, syscall.Mkfifo(filepath.Join(v.root, "handover", "source"), 0o600))
	return v.retry(t, tree)
}

// retry is upload in the same pod.
func (v volume) retry(t tester, tree *source.Tree) (source.Index, *uploadArchive, error) {
	c, err := openSession(t.Context(), v.receive)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	packer := newPacker(t.Context(), tree, appspec.BuildPlatform{Environment: map[string]string{"A": "the value\n"}})
	defer packer.close()
	sent, err := packer.archiveFor(c.stored)
	if err == nil {
		err = c.send(sent, nil)
	}
	if err != nil {
		return nil, sent, err
	}
	return scan(t, filepath.Join(v.root, "workspace")).Index, sent, nil
}

func scan(t tester, folder string) *source.Tree {
	tree, err := source.Scan(t.Context(), folder, source.Rules{Everything: true}, nil)
	must(t, err)
	return tree
}

func TestAnySequenceOfChangesLeavesTheVolumeEqualToTheFolder(t *testing.T) {
	scratch, busybox := t.TempDir(), t.TempDir() // a builder has GNU's tools, and Kaniko has BusyBox
	program, err := exec.LookPath("busybox")
	must(t, err, exec.CommandContext(t.Context(), program, "--install", "-s", busybox).Run())
	name := rapid.SampledFrom([]string{"a", "b", "-rf", "new\nline", "ü $(x) *", "\xff", strings.Repeat("long", 50)})
	rapid.Check(t, func(t *rapid.T) {
		folder, pod := filepath.Join(scratch, "source"), volume{root: filepath.Join(scratch, "pod")}
		must(t, os.RemoveAll(folder), os.RemoveAll(pod.root), os.Mkdir(folder, 0o755),
			os.WriteFile(filepath.Join(folder, "anchor"), nil, 0o644))
		path := func() string {
			return filepath.Join(append([]string{folder}, rapid.SliceOfN(name, 1, 2).Draw(t, "path")...)...)
		}
		var stored source.Index
		for range rapid.IntRange(1, 4).Draw(t, "pushes") {
			for range rapid.IntRange(0, 8).Draw(t, "edits") {
				// An edit that is impossible, such as one below a file, just changes nothing.
				switch target := path(); rapid.SampledFrom([]string{"write", "folder", "link", "delete", "rename", "mode"}).
					Draw(t, "edit") {
				case "write":
					_ = os.RemoveAll(target)
					_ = os.WriteFile(target, rapid.SliceOf(rapid.Byte()).Draw(t, "content"), 0o644)
				case "folder":
					_, _ = os.Remove(target), os.MkdirAll(target, 0o755)
				case "link":
					_, _ = os.RemoveAll(target), os.Symlink(name.Draw(t, "target"), target)
				case "delete":
					_ = os.RemoveAll(target)
				case "rename":
					_ = os.Rename(path(), target)
				case "mode":
					_ = os.Chmod(target, rapid.SampledFrom([]fs.FileMode{0o700, 0o755, 0o775}).Draw(t, "mode"))
				}
			}
			tree := scan(t, folder)
			pod.tools = rapid.SampledFrom([]string{"", busybox}).Draw(t, "tools")
			if stored != nil && rapid.Bool().Draw(t, "plain copy") {
				pod.makePlainCopy(t)
			}
			if stored != nil && rapid.Bool().Draw(t, "cut first") {
				if _, _, err := pod.cutAfter(rapid.Int64Range(1, 2000).Draw(t, "cut")).upload(t, tree); err == nil {
					t.Fatal("a cut upload was confirmed")
				}
				if got, _, err := pod.upload(t, nil); err != nil || !maps.Equal(got, stored) {
					t.Fatalf("a cut upload has harmed the stored source: %v", err)
				}
			}
			got, _, err := pod.upload(t, tree)
			stored = tree.Index
			if err != nil || !maps.Equal(got, stored) {
				t.Fatalf("the workspace differs by %+v: %v", got.To(stored), err)
			}
		}
	})
}

func TestTheChainStaysShortAndHealsItself(t *testing.T) {
	folder, pod := t.TempDir(), volume{root: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(folder, "large"), make([]byte, 1<<20), 0o644))
	archives := func() []string {
		found, err := filepath.Glob(filepath.Join(pod.root, "volume", "source", "*.tar.gz"))
		must(t, err)
		return found
	}
	for i := range 20 {
		must(t, os.WriteFile(filepath.Join(folder, "small"), []byte{byte(i)}, 0o644))
		tree := scan(t, folder)
		if got, sent, err := pod.upload(t, tree); err != nil ||
			!maps.Equal(got, tree.Index) || i > 0 && sent.files != 1 || len(archives()) > 16 {
			t.Fatalf("push %d sent %+v and left %d archives: %v", i, sent, len(archives()), err)
		}
	}
	for _, suffix := range []string{".tar", ".tar.gz", ".index"} {
		must(t, os.WriteFile(strings.TrimSuffix(archives()[0], ".tar.gz")+suffix, []byte("damaged"), 0o644))
		tree := scan(t, folder)
		got, _, err := pod.upload(t, tree)
		if err != nil && retriable(err) {
			got, _, err = pod.upload(t, tree)
		}
		if err != nil || !maps.Equal(got, tree.Index) {
			t.Fatalf("with a damaged %s: %v", suffix, err)
		}
	}
}

func TestASourceThatReplacesTheStoredOneGetsNoneOfItsFiles(t *testing.T) {
	large, small, pod := t.TempDir(), t.TempDir(), volume{root: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(large, "large"), make([]byte, 2<<20), 0o644),
		os.WriteFile(filepath.Join(small, "small"), []byte("small"), 0o644))
	for _, tree := range []*source.Tree{scan(t, large), scan(t, small)} {
		got, sent, err := pod.upload(t, tree)
		if err != nil || len(sent.chain) != 1 || !maps.Equal(got, tree.Index) {
			t.Fatalf("sent %+v, and the workspace differs by %+v: %v", sent, got.To(tree.Index), err)
		}
	}
}

// noise returns a folder that is too large for one read, however it is packed.
func noise(t *testing.T, seed byte) *source.Tree {
	folder, random := t.TempDir(), rand.NewChaCha8([32]byte{seed})
	for i := range 200 {
		content := make([]byte, 3000)
		_, err := random.Read(content)
		must(t, err, os.WriteFile(filepath.Join(folder, strconv.Itoa(i)), content, 0o644))
	}
	return scan(t, folder)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAnUploadThatWasAlteredOnTheWayIsNotStored(t *testing.T) {
	pod, first := volume{root: t.TempDir()}, noise(t, 1)
	_, _, err := pod.upload(t, first)
	must(t, err)
	pod.line = func(r io.Reader) io.Reader {
		return readerFunc(func(p []byte) (int, error) {
			n, err := r.Read(p)
			if i := bytes.Index(p[:n], []byte("the value")); i >= 0 { // gzip does not guard this
				p[i] = 'T'
			}
			return n, err
		})
	}
	if _, _, err := pod.upload(t, noise(t, 2)); err == nil ||
		!strings.Contains(err.Error(), "damaged") || !retriable(err) {
		t.Fatalf("got %v", err)
	}
	if got, _, err := (volume{root: pod.root}).upload(t, nil); err != nil || !maps.Equal(got, first.Index) {
		t.Errorf("the stored source was harmed: %v", err)
	}
}

func TestAFirstUploadIsUnpackedWhileItArrives(t *testing.T) {
	pod, tree := volume{root: t.TempDir()}, noise(t, 1)
	pod.line = func(r io.Reader) io.Reader {
		return io.MultiReader(io.LimitReader(r, 300_000), readerFunc(func([]byte) (int, error) {
			for range 1500 { // the rest is held back until the first file is there
				if _, err := os.Stat(filepath.Join(pod.root, "workspace", "0")); err == nil {
					return 0, io.EOF
				}
				time.Sleep(10 * time.Millisecond)
			}
			return 0, errors.New("nothing was unpacked")
		}), r)
	}
	if got, _, err := pod.upload(t, tree); err != nil || !maps.Equal(got, tree.Index) {
		t.Errorf("%d files of the workspace differ: %v", len(got.To(tree.Index).Changed), err)
	}
}

func TestAWrongMiddleCostsOneAttemptAndNoFile(t *testing.T) {
	tree := noise(t, 1)
	for _, middle := range []string{"", "damaged", "0", "700", "1024", "99999999"} {
		pod := volume{root: t.TempDir()}
		_, _, err := pod.upload(t, tree)
		must(t, err, os.WriteFile(pod.makePlainCopy(t)+".middle", []byte(middle), 0o644))
		got, _, err := pod.upload(t, nil)
		if err != nil && retriable(err) {
			pod.makePlainCopy(t)
			got, _, err = pod.upload(t, nil)
		}
		if err != nil || !maps.Equal(got, tree.Index) {
			t.Errorf("with %q, %d files differ: %v", middle, len(got.To(tree.Index).Changed), err)
		}
	}
}

func TestAStalledReceiverWritesNothingWhenItWakes(t *testing.T) {
	stalled, wake, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	pod, abandoned, wanted := volume{root: t.TempDir()}, noise(t, 1), noise(t, 2)
	slow := volume{root: pod.root, line: func(r io.Reader) io.Reader {
		return io.MultiReader(io.LimitReader(r, 300_000), readerFunc(func([]byte) (int, error) {
			close(stalled)
			<-wake
			return 0, io.EOF
		}), r)
	}}
	go func() {
		defer close(ended)
		_, _, _ = slow.upload(t, abandoned)
	}()
	<-stalled
	_, _, err := pod.retry(t, wanted)
	close(wake)
	<-ended
	if got := scan(t, filepath.Join(pod.root, "workspace")).Index; err != nil || !maps.Equal(got, wanted.Index) {
		t.Errorf("%d files of the workspace differ: %v", len(got.To(wanted.Index).Changed), err)
	}
}

func TestAnUploadThatStopsMovingIsGivenUp(t *testing.T) {
	tree := noise(t, 1)
	synctest.Test(t, func(t *testing.T) {
		c, err := openSession(t.Context(), func(ctx context.Context, streams kube.Streams) error {
			_, err := io.WriteString(streams.Stdout, "end\n")
			<-ctx.Done()
			return err
		})
		must(t, err)
		defer c.close()
		packer := newPacker(t.Context(), tree, appspec.BuildPlatform{})
		defer packer.close()
		whole, err := packer.whole()
		must(t, err)
		if err := c.send(whole, nil); !errors.Is(err, errStalled) || !retriable(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAVolumeInTheFirstFormatOpens(t *testing.T) {
	pod := volume{root: t.TempDir()}
	must(t, os.CopyFS(filepath.Join(pod.root, "volume", "source"), os.DirFS("testdata/format-1")))
	got, _, err := pod.upload(t, nil)
	if err != nil || got.Digest() != "1f4b58aa8b37f671ca104240901cc99c81a5e3513eb5ba559f4c4db41e525a25" {
		t.Fatalf("got %v, %v", got, err)
	}
	pod.makePlainCopy(t)
	if again, _, err := pod.upload(t, nil); err != nil || !maps.Equal(again, got) {
		t.Fatalf("its plain copy gives %v, %v", again, err)
	}
	if _, sent, err := pod.upload(t, scan(t, filepath.Join(pod.root, "workspace"))); err != nil || sent.files != 0 {
		t.Errorf("the same source sends %+v: %v", sent, err)
	}
}
