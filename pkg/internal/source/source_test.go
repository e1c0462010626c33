//go:build unix

package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile/saved"
)

type fatal interface{ Fatal(...any) }

func must(t fatal, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func fill(t fatal, root string, files map[string]string) string {
	for name, text := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	return root
}

func filesOf(tree *Tree) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tree.Index)), func(name string) bool {
		return tree.Index[name].Mode.IsDir()
	})
}

func TestRules(t *testing.T) {
	files := map[string]string{
		".gitignore": "git", "git": "", "a/b/c": "", "d/a/b/c": "",
		"e.log": "", ".git/config": "", "sub/.git-credentials": "",
	}
	for want, test := range map[string]struct {
		rules  Rules
		ignore string
	}{
		"a/b/c d/a/b/c e.log":     {},
		"e.log git":               {ignore: "\ufeff  a/b \r\n"},
		"d/a/b/c e.log git":       {rules: Rules{Ignore: []string{"*.log", "/a/"}}, ignore: "!e.log"},
		"a/b/c":                   {rules: Rules{Include: []string{"/a", "git"}}},
		"e.log":                   {rules: Rules{Exclude: []string{"c"}}},
		"a/b/c d/a/b/c e.log git": {rules: Rules{Tracked: true}},
	} {
		root := fill(t, t.TempDir(), files)
		if test.ignore != "" {
			fill(t, root, map[string]string{".epinioignore": test.ignore})
		}
		tree, err := Scan(t.Context(), root, test.rules, nil)
		must(t, err)
		if strings.Join(filesOf(tree), " ") != want {
			t.Errorf("%+v: got %v, want %s", test, filesOf(tree), want)
		}
	}
}

func TestUntidySources(t *testing.T) {
	root := fill(t, t.TempDir(), map[string]string{
		"run.sh": "#!/bin/sh\r\n", "mvnw": "#!/bin/sh\n", "grows": "1", "node_modules/a/cli": "#!/bin/sh\r\n",
	})
	socket, err := net.Listen("unix", filepath.Join(root, "s"))
	link := filepath.Join(t.TempDir(), "link")
	must(t, err, os.Symlink("../out", filepath.Join(root, "escapes")),
		os.Symlink("absent", filepath.Join(root, "dangles")), os.Symlink(root, link))
	defer socket.Close()
	warnings := make(chan string, 10)
	tree, err := Scan(t.Context(), link, Rules{}, func(e progress.Event) { warnings <- e.Text })
	must(t, err)
	close(warnings)
	var all []string
	for warning := range warnings {
		all = append(all, warning)
	}
	for _, want := range []string{
		"run.sh has Windows line ends", "mvnw is not executable",
		"link escapes points outside", "s is left out", "node_modules is uploaded",
	} {
		if len(all) != 5 || !strings.Contains(strings.Join(all, "\n"), want) {
			t.Errorf("want a warning %q among five, got %q", want, all)
		}
	}
	fill(t, root, map[string]string{"grows": "2"})
	if _, err := tree.Pack(t.Context(), io.Discard, tree.Index); !errors.Is(err, ErrChanged) {
		t.Errorf("a file that changed after the scan gives: %v", err)
	}
	must(t, os.Truncate(filepath.Join(root, "grows"), maxBytes+1))
	if _, err := Scan(t.Context(), root, Rules{}, nil); !fault.Is(err, fault.Invalid) ||
		!strings.Contains(err.Error(), "over the limit") {
		t.Errorf("a source that is too large gives: %v", err)
	}
}

func tarOf(t fatal, headers ...tar.Header) string {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, header := range headers {
		must(t, archive.WriteHeader(&header))
	}
	must(t, archive.Close())
	return buffer.String()
}

func TestArchiveEntriesCannotLeaveTheirFolder(t *testing.T) {
	outside := fill(t, t.TempDir(), map[string]string{"secret": "x"})
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	_, err := archive.Create(`..\planted`)
	must(t, err, archive.Close())
	for name, content := range map[string]string{
		"dots":     tarOf(t, tar.Header{Name: "a/../../planted"}),
		"absolute": tarOf(t, tar.Header{Name: outside + "/planted"}),
		"link": tarOf(t, tar.Header{
			Name: "l", Typeflag: tar.TypeSymlink, Linkname: outside,
		}, tar.Header{Name: "l/planted"}),
		"hard link":   tarOf(t, tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: "../secret"}),
		"backslashes": zipped.String(),
	} {
		into := filepath.Join(outside, "into")
		must(t, os.RemoveAll(into), os.Mkdir(into, 0o755))
		_, err := Extract(t.Context(), filepath.Join(fill(t, t.TempDir(), map[string]string{"a": content}), "a"), into)
		if _, planted := os.Lstat(filepath.Join(outside, "planted")); !fault.Is(err, fault.Invalid) || planted == nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnArchiveCannotExpandWithoutBound(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer root.Close()
	x := extractor{ctx: t.Context(), name: "bomb", root: root, bytesLeft: 100}
	if err := x.write("big", 0o644, strings.NewReader(strings.Repeat("0", 101))); err == nil ||
		!strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstIndexFormatOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.index")
	must(t, err)
	delta, err := DecodeDelta(bytes.NewReader(stored))
	must(t, err)
	if got := delta.Changed["a b\nc"]; len(delta.Changed) != 3 || got.Mode != 0o755 ||
		got.Size != 5 || !slices.Equal(delta.Removed, []string{"gone"}) {
		t.Errorf("got %+v", delta)
	}
	// Releases hold such digests, and compare them with the volume's.
	if got := delta.Changed.Digest(); got != "18428d12848add7dae5f70389a911b63830b7b331653dc54f9ce3ee6f175b56a" {
		t.Errorf("the digest is now %s", got)
	}
	for cut := range len(stored) {
		if _, err := DecodeDelta(bytes.NewReader(stored[:cut])); !errors.Is(err, ErrDamaged) {
			t.Fatalf("cut at %d: got %v", cut, err)
		}
	}
	newer, err := os.ReadFile("testdata/format-2.index")
	must(t, err)
	if _, err := DecodeDelta(bytes.NewReader(newer)); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a newer format gives: %v", err)
	}
}

func TestSentModes(t *testing.T) {
	for _, test := range []struct {
		goos       string
		script     bool
		have, want fs.FileMode
	}{
		{"linux", false, 0o600, 0o644}, {"linux", true, 0o644, 0o644},
		{"darwin", false, 0o700, 0o755}, {"linux", false, fs.ModeSetuid | 0o775, 0o775},
		{"linux", false, 0o666, 0o664}, {"linux", false, fs.ModeDir | 0o500, fs.ModeDir | 0o755},
		{"linux", false, fs.ModeDir | 0o770, fs.ModeDir | 0o775}, {"linux", false, fs.ModeDir | 0o777, fs.ModeDir | 0o775},
		{"windows", false, fs.ModeDir | 0o777, fs.ModeDir | 0o755},
		{"windows", false, 0o666, 0o644}, {"windows", false, 0o444, 0o644}, {"windows", true, 0o666, 0o755},
	} {
		if got := sentMode(test.have, test.script, test.goos); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestIgnoreFilesAsPeopleSaveThem(t *testing.T) {
	for _, file := range []string{".gitignore", ".epinioignore"} {
		for form, text := range saved.Forms("*.log\n\n# note\ngrüß/  \n!keep.log\n") {
			tree, err := Scan(t.Context(), fill(t, t.TempDir(), map[string]string{
				file: text, "a.log": "", "keep.log": "", "grüß/b": "", "c": "",
			}), Rules{}, nil)
			must(t, err)
			if strings.Join(filesOf(tree), " ") != "c keep.log" {
				t.Errorf("%s, %s: got %v", file, form, filesOf(tree))
			}
		}
	}
}

func TestAGitLoginIsInNoArgumentAndNoMessage(t *testing.T) {
	for repository, want := range map[string]string{
		"https://bob:pa^s%40s@host:8443/r": "EPINIO_GIT_PASSWORD=pa^s@s",
		"HTTP://bob:100%@s@host:8443/r":    "EPINIO_GIT_PASSWORD=100%@s",
		"https://bobs-token@host/r":        "EPINIO_GIT_USER=bobs-token",
	} {
		for _, g := range logins(repository) {
			public := fmt.Sprint(g.settings, WithoutCredentials(repository))
			if strings.Contains(public, "@") || strings.Contains(public, "bob") || !slices.Contains(g.environment, want) {
				t.Errorf("%s: got %s and %q", repository, public, g.environment)
			}
		}
	}
	for _, repository := range []string{"git@host:r", "ssh://git@host/r", "https://host/a@b", "../r"} {
		all := logins(repository)
		if len(all) != 1 || all[0].environment != nil || WithoutCredentials(repository) != repository {
			t.Errorf("%s: got %v", repository, all)
		}
	}
}

// Each of these may refuse its input, but must not crash, hang or write outside its folder.
func TestDamagedArchivesAndIndexes(t *testing.T) {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	_, err := archive.Create("a/b")
	must(t, err, archive.Close())
	tarred := tarOf(t, tar.Header{Name: "a/", Typeflag: tar.TypeDir}, tar.Header{
		Name: "a/l", Typeflag: tar.TypeSymlink, Linkname: "..",
	}, tar.Header{Name: "a/f"})
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		damaged := func(text string) string {
			content := []byte(text)
			for at, value := range rapid.MapOfN(rapid.IntRange(0, len(text)-1), rapid.Byte(), 0, 4).Draw(t, "damage") {
				content[at] = value
			}
			return string(content[:rapid.IntRange(len(text)/2, len(text)).Draw(t, "length")])
		}
		into := filepath.Join(scratch, "into")
		must(t, os.RemoveAll(into), os.Mkdir(into, 0o755))
		fill(t, scratch, map[string]string{
			"archive": damaged(rapid.SampledFrom([]string{zipped.String(), tarred}).Draw(t, "archive")),
		})
		_, err := Extract(t.Context(), filepath.Join(scratch, "archive"), into)
		if beside, _ := os.ReadDir(scratch); err != nil && !fault.Is(err, fault.Invalid) || len(beside) != 2 {
			t.Fatalf("got %v, and %v", err, beside)
		}

		var index bytes.Buffer
		packer := gzip.NewWriter(&index)
		_, err = io.WriteString(packer, "epinio-index 1\x00"+damaged("- a\x00f 644 5 "+strings.Repeat("ab", 16)+" b c\x00"))
		must(t, err, packer.Close())
		if _, err := DecodeDelta(&index); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
	})
}

// A walk comes to "a/b" before "a.txt", and to "a" after both. The digest takes them in the order of their bytes.
func TestTheDigestOfAScanIsThatOfItsIndex(t *testing.T) {
	root := fill(t, t.TempDir(), map[string]string{
		"a/b": "1", "a.txt": "2", "a-b/c/d": "3", "a0": "4", "Z": "5", "é": "6", ".env": "A=b", ".gitignore": ".env",
	})
	tree, err := Scan(t.Context(), root, Rules{}, nil)
	must(t, err)
	if tree.Digest() != tree.Index.Digest() {
		t.Errorf("they differ for %v", filesOf(tree))
	}
}
