//go:build linux

package staging

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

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
	// cutAfter, if set, ends the input after so many bytes.
	cutAfter int64
}

func (v volume) receive(ctx context.Context, streams kube.Streams) error {
	command := stagingjob.ReceiveCommand()
	receiver := exec.CommandContext(ctx, command[0], append(command[1:], v.root)...)
	receiver.Stdout, receiver.Stderr = streams.Stdout, streams.Stderr
	input, err := receiver.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, io.LimitReader(streams.Stdin, cmp.Or(v.cutAfter, 1<<40)))
	}()
	return receiver.Run()
}

// upload returns the workspace that a build would get.
func (v volume) upload(t tester, tree *source.Tree) (source.Index, Sent, error) {
	for _, folder := range []string{"workspace", "handover", "platform"} {
		must(t, os.RemoveAll(filepath.Join(v.root, folder)), os.MkdirAll(filepath.Join(v.root, folder), 0o755))
	}
	must(t, syscall.Mkfifo(filepath.Join(v.root, "handover", "source"), 0o600))
	c, err := converse(t.Context(), v.receive)
	if err != nil {
		return nil, Sent{}, err
	}
	defer c.close()
	sent, err := c.send(t.Context(), tree, Platform{Environment: map[string]string{"A": "b\n"}}, nil)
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
	scratch := t.TempDir()
	name := rapid.SampledFrom([]string{"a", "b", "-rf", "new\nline", "ü $(x) *", "\xff", strings.Repeat("long", 50)})
	rapid.Check(t, func(t *rapid.T) {
		folder, pod := filepath.Join(scratch, "source"), volume{root: filepath.Join(scratch, "pod")}
		must(t, os.RemoveAll(folder), os.RemoveAll(pod.root), os.Mkdir(folder, 0o755), os.WriteFile(filepath.Join(folder, "anchor"), nil, 0o644))
		path := func() string {
			return filepath.Join(append([]string{folder}, rapid.SliceOfN(name, 1, 2).Draw(t, "path")...)...)
		}
		var stored source.Index
		for range rapid.IntRange(1, 4).Draw(t, "pushes") {
			for range rapid.IntRange(0, 8).Draw(t, "edits") {
				// An edit that is impossible, such as one below a file, just changes nothing.
				switch target := path(); rapid.SampledFrom([]string{"write", "folder", "link", "delete", "rename", "mode"}).Draw(t, "edit") {
				case "write":
					_, _ = os.RemoveAll(target), os.WriteFile(target, rapid.SliceOf(rapid.Byte()).Draw(t, "content"), 0o644)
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
			if stored != nil && rapid.Bool().Draw(t, "cut first") {
				if _, _, err := (volume{pod.root, rapid.Int64Range(1, 2000).Draw(t, "cut")}).upload(t, tree); err == nil {
					t.Fatal("a cut upload was confirmed")
				}
				if got, _, err := pod.upload(t, nil); err != nil || !maps.Equal(got, stored) {
					t.Fatalf("a cut upload has harmed the stored source: %v", err)
				}
			}
			got, _, err := pod.upload(t, tree)
			if stored = tree.Index; err != nil || !maps.Equal(got, stored) {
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
		if got, sent, err := pod.upload(t, tree); err != nil || !maps.Equal(got, tree.Index) || i > 0 && sent.Files != 1 || len(archives()) > 16 {
			t.Fatalf("push %d sent %+v and left %d archives: %v", i, sent, len(archives()), err)
		}
	}
	for _, suffix := range []string{".tar.gz", ".index"} {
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
