//go:build tools

// These tests run the real receiver script, with BusyBox.

package devpod

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

func must(t rapid.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// installTools returns a folder with BusyBox's programs.
func installTools(t *testing.T) string {
	busybox, err := exec.LookPath("busybox")
	tools := t.TempDir()
	must(t, err, exec.Command(busybox, "--install", "-s", tools).Run())
	return tools
}

// A line is the way to a receiver on this machine. What it does to the next stream can be chosen.
type line struct {
	// cutAfter is how many bytes get through, if it is not negative.
	cutAfter int64
	// losesAnswer cuts the stream just when the first batch is through.
	losesAnswer bool
	// killAfter, if set, has the receiver killed that long after a cut. Otherwise it lives on, as on a silent line.
	killAfter time.Duration
	cleanUp   func(func())
}

func (l *line) exec(_ context.Context, command []string, streams kube.Streams) error {
	fate := *l
	life, kill := context.WithCancel(context.Background())
	l.cleanUp(kill)
	receiver := exec.CommandContext(life, command[0], command[1:]...)
	receiver.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as a container runtime does
	receiver.Cancel = func() error { return syscall.Kill(-receiver.Process.Pid, syscall.SIGKILL) }
	input, inputErr := receiver.StdinPipe()
	output, outputErr := receiver.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, receiver.Start()); err != nil {
		return err
	}
	go func() {
		if fate.losesAnswer {
			_, _ = io.CopyN(streams.Stdout, output, int64(len("ready\n")))
		} else {
			_, _ = io.Copy(streams.Stdout, output)
		}
		_, _ = io.Copy(io.Discard, output)
		_ = receiver.Wait()
	}()

	sent := bufio.NewReader(streams.Stdin)
	if fate.losesAnswer {
		var removals int64
		header, _ := sent.ReadString('\n')
		_, _ = fmt.Sscan(header, &removals, &fate.cutAfter)
		_, _ = io.WriteString(input, header)
	} else if fate.cutAfter < 0 {
		fate.cutAfter, fate.killAfter = math.MaxInt64, 0
	}
	_, err := io.CopyN(input, sent, fate.cutAfter)
	if fate.killAfter > 0 {
		time.AfterFunc(fate.killAfter, kill)
	}
	return err
}

// A pair is a folder, and a pod's copy of it.
type pair struct {
	folder, copy string
	line         *line
	link         *Link
	mirror       Mirror
	tree         *source.Tree
	touched      []string
}

func newPair(t rapid.TB, tools string, cleanUp func(func())) *pair {
	root, err := os.MkdirTemp("", "epinio-dev-")
	p := &pair{folder: root + "/folder", copy: root + "/workspace", line: &line{cutAfter: -1, cleanUp: cleanUp}}
	cleanUp(func() { os.RemoveAll(root) })
	must(t, err, os.MkdirAll(root+home+"/state", 0o755), os.Symlink(tools, root+home+"/bin"),
		syscall.Mkfifo(root+home+"/state/orders", 0o600), os.Mkdir(p.folder, 0o755), os.Mkdir(p.copy, 0o755),
		os.WriteFile(p.folder+"/kept", nil, 0o644))
	p.link = &Link{root: root, exec: p.line.exec}
	cleanUp(p.link.Close)
	p.mirror.Places = func(name string, _ bool) []string { return []string{path.Join("/workspace", name)} }
	return p
}

// sync reads the folder as dev does, and sends what has changed.
func (p *pair) sync(t rapid.TB) error {
	ctx := context.Background()
	if p.tree != nil {
		p.tree = p.tree.Refresh(p.touched)
	}
	if p.tree == nil {
		p.tree = scan(t, p.folder)
	}
	p.touched = nil
	if err := p.link.Connect(ctx, Commands{}); err != nil {
		return err
	}
	return p.link.Send(ctx, &p.mirror, p.tree, CarryOn)
}

func scan(t rapid.TB, folder string) *source.Tree {
	tree, err := source.Scan(context.Background(), folder, source.Rules{Everything: true}, nil)
	must(t, err)
	return tree
}

// makeWay removes what is at a path, and what is no folder on the way to it.
func (p *pair) makeWay(t rapid.TB, name string) string {
	if parent := path.Dir(name); parent != "." {
		if info, err := os.Lstat(filepath.Join(p.folder, parent)); err != nil || !info.IsDir() || p.isBelowLink(parent) {
			must(t, os.Mkdir(p.makeWay(t, parent), 0o755))
		}
	}
	p.touched = append(p.touched, name)
	must(t, os.RemoveAll(filepath.Join(p.folder, name)))
	return filepath.Join(p.folder, name)
}

func (p *pair) isBelowLink(name string) bool {
	parent := filepath.Join(p.folder, path.Dir(name))
	resolved, err := filepath.EvalSymlinks(parent)
	return err != nil || resolved != parent
}

func TestAnyEditsAndLostConnectionsLeaveThePodEqualToTheFolder(t *testing.T) {
	tools := installTools(t)
	part := rapid.SampledFrom([]string{"a", "b", "-rf", "new\nline", "$(x) *", "caf\xe9"})
	name := rapid.Custom(func(t *rapid.T) string { return path.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts")...) })
	rapid.Check(t, func(t *rapid.T) {
		p := newPair(t, tools, t.Cleanup)
		existing := func(t *rapid.T) string {
			names := slices.Sorted(maps.Keys(scan(t, p.folder).Index))
			chosen := rapid.SampledFrom(names).Draw(t, "existing")
			if chosen == "kept" {
				t.Skip("a source is never empty")
			}
			return chosen
		}
		check := func(t *rapid.T) {
			if !p.link.IsConnected() || p.line.cutAfter >= 0 {
				p.link.disconnect()
				p.line.cutAfter = -1
			}
			must(t, p.sync(t))
			if delta := scan(t, p.copy).Index.To(scan(t, p.folder).Index); !delta.Empty() {
				t.Fatalf("the pod has too much %q, and lacks %v", delta.Removed, delta.Changed)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				mode := rapid.SampledFrom([]fs.FileMode{0o644, 0o755, 0o444}).Draw(t, "mode")
				content := rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "content")
				must(t, os.WriteFile(p.makeWay(t, name.Draw(t, "file")), content, mode))
			},
			"edit": func(t *rapid.T) {
				file := existing(t)
				if info, _ := os.Lstat(filepath.Join(p.folder, file)); !info.Mode().IsRegular() {
					t.Skip("it is no file")
				}
				must(t, os.WriteFile(p.makeWay(t, file), []byte(rapid.StringN(1, 1, 1).Draw(t, "text")), 0o644))
			},
			"make a folder": func(t *rapid.T) { must(t, os.Mkdir(p.makeWay(t, name.Draw(t, "folder")), 0o775)) },
			"link": func(t *rapid.T) {
				target := rapid.SampledFrom([]string{"a", "b", "../a", "/nowhere"}).Draw(t, "target")
				must(t, os.Symlink(target, p.makeWay(t, name.Draw(t, "link"))))
			},
			"delete": func(t *rapid.T) { p.makeWay(t, existing(t)) },
			"rename": func(t *rapid.T) {
				from, aside := existing(t), p.folder+".aside"
				p.touched = append(p.touched, from)
				must(t, os.Rename(filepath.Join(p.folder, from), aside))
				must(t, os.Rename(aside, p.makeWay(t, name.Draw(t, "to"))))
			},
			"sync": check,
			// The stream is cut at any byte. With all of a batch through, it is only the answer that is lost.
			"sync on a line that breaks": func(t *rapid.T) {
				p.link.disconnect()
				p.line.cutAfter = rapid.Int64Range(1, 700).Draw(t, "bytes")
				p.line.killAfter = time.Duration(rapid.IntRange(0, 8).Draw(t, "milliseconds")) * time.Millisecond
				if err := p.sync(t); errors.Is(err, ErrNotApplied) {
					t.Fatal(err)
				}
			},
			"sync, and lose the answer": func(t *rapid.T) {
				p.link.disconnect()
				p.line.cutAfter = -1
				p.line.killAfter = time.Duration(rapid.IntRange(0, 8).Draw(t, "milliseconds")) * time.Millisecond
				p.line.losesAnswer = true
				err := p.sync(t)
				p.line.losesAnswer = false
				if err == nil || errors.Is(err, ErrNotApplied) {
					t.Fatalf("got %v", err)
				}
			},
		})
		check(t)
	})
}

func TestAFileThatCannotBeWrittenIsNamed(t *testing.T) {
	p := newPair(t, installTools(t), t.Cleanup)
	must(t, os.MkdirAll(p.copy+"/kept/made by the app", 0o755))
	if err := p.sync(t); !errors.Is(err, ErrNotApplied) || !strings.Contains(fault.Explain(err).Evidence[0], "kept") {
		t.Fatalf("got %v", err)
	}
}
