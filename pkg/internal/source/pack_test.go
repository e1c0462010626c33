package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachHalfOfAnArchiveHasItsOwnFolders(t *testing.T) {
	root := t.TempDir()
	// "a.b" sorts between "a" and "a/b", and a long name takes a header of its own.
	folder := rapid.SampledFrom([]string{"a", "a.b", "b", strings.Repeat("long", 30)})
	rapid.Check(t, func(drawn *rapid.T) {
		must(t, os.RemoveAll(root))
		files := map[string]string{}
		for range rapid.IntRange(1, 12).Draw(drawn, "files") {
			name := path.Join(append(rapid.SliceOfN(folder, 0, 3).Draw(drawn, "folders"), "file")...)
			files[name] = strings.Repeat("x", rapid.IntRange(0, 1100).Draw(drawn, "size"))
		}
		fill(t, root, files)
		tree, err := Scan(t.Context(), root, Rules{}, nil)
		must(t, err)
		var packed bytes.Buffer
		middle, err := tree.Pack(t.Context(), &packed, tree.Index)
		must(t, err)
		unzipped, err := gzip.NewReader(&packed)
		must(t, err)
		archive, err := io.ReadAll(unzipped)
		must(t, err)

		first, second := namesIn(drawn, archive[:middle]), namesIn(drawn, archive[middle:])
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first, second))))
		if len(first) != len(all)/2 || !slices.Equal(all, slices.Sorted(maps.Keys(tree.Index))) {
			drawn.Fatalf("the halves are %q and %q", first, second)
		}
		for _, name := range first {
			if slices.Contains(second, name) && !tree.Index[name].Mode.IsDir() {
				drawn.Fatalf("both halves write %s", name)
			}
		}
	})
}

// namesIn lists a tar, in which each entry must come after its folder.
func namesIn(t *rapid.T, archive []byte) (names []string) {
	for reader := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return names
		}
		if err != nil {
			t.Fatal(err)
		}
		name := path.Clean(header.Name)
		if folder := path.Dir(name); folder != "." && !slices.Contains(names, folder) {
			t.Fatalf("%s comes without its folder, after %q", name, names)
		}
		names = append(names, name)
	}
}
