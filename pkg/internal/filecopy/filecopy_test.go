package filecopy

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); string(got) != want {
		t.Errorf("%s has %q (%v), want %q", name, got, err, want)
	}
}

func TestAFolderArrivesAsItWas(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	must(t, os.Mkdir(filepath.Join(from, "sub"), 0o755),
		os.WriteFile(filepath.Join(from, "sub", "run me"), []byte("text"), 0o700),
		os.Symlink("sub/run me", filepath.Join(from, "link")))
	var archive bytes.Buffer
	must(t, Pack(&archive, from, "data"))
	must(t, Unpack(&archive, "data", to, "copy"))
	wantFile(t, filepath.Join(to, "copy", "link"), "text")
	info, err := os.Stat(filepath.Join(to, "copy", "sub", "run me"))
	must(t, err)
	if info.Mode() != 0o700 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestACopyThatIsCutShortLeavesTheOldFile(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "db"), t.TempDir()
	must(t, os.WriteFile(from, make([]byte, 4096), 0o600), os.WriteFile(filepath.Join(to, "db"), []byte("old"), 0o600))
	var archive bytes.Buffer
	must(t, Pack(&archive, from, "db"))
	archive.Truncate(2000)
	if err := Unpack(&archive, "db", to, "db"); err == nil {
		t.Error("half a file was taken for the whole")
	}
	wantFile(t, filepath.Join(to, "db"), "old")
	if left, _ := os.ReadDir(to); len(left) != 1 {
		t.Errorf("it has left %v", left)
	}
}

func TestNothingIsWrittenOutsideTheCopy(t *testing.T) {
	folder := tar.Header{Name: "data/", Typeflag: tar.TypeDir}
	for name, entries := range map[string][]tar.Header{
		"a way up":         {folder, {Name: "data/../other"}},
		"another name":     {folder, {Name: "other"}},
		"beside a file":    {{Name: "data"}, {Name: "data/other"}},
		"through a link":   {folder, {Name: "data/up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "data/up/other"}},
		"a hard link away": {folder, {Name: "data/same", Typeflag: tar.TypeLink, Linkname: "other"}},
	} {
		to := t.TempDir()
		must(t, os.WriteFile(filepath.Join(to, "other"), []byte("mine"), 0o600))
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, entry := range entries {
			must(t, writer.WriteHeader(&entry))
		}
		must(t, writer.Close())
		if err := Unpack(&archive, "data", to, "data"); err == nil {
			t.Errorf("%s: it was accepted", name)
		}
		wantFile(t, filepath.Join(to, "other"), "mine")
	}
}
