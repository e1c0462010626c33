//go:build unix

package source

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// settledFolder has files that are old enough to be cached, and a cache folder of its own.
func settledFolder(t *testing.T, files map[string]string) (root, caches string) {
	root, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	time.Sleep(coarsestClock + 50*time.Millisecond) // nothing else makes a change time old
	caches, err := os.UserCacheDir()
	must(t, err)
	return root, filepath.Join(caches, "kubectl-epinio", "hashes")
}

func TestTheCacheOfHashesMissesNoChange(t *testing.T) {
	files := map[string]string{
		"edited": "one", "swapped": "two", "other": "six", "chmod": "ten", "same": "old", "script": "#!/bin/sh\r\n",
	}
	for i := range batchSize {
		files[fmt.Sprint("more", i)] = fmt.Sprint(i)
	}
	root, caches := settledFolder(t, files)
	scan := func(rules Rules) *Tree {
		tree, err := Scan(t.Context(), root, rules, nil)
		must(t, err)
		return tree
	}
	cached := Rules{CacheHashes: true}
	check := func(when string) {
		t.Helper()
		if got, want := scan(cached).Index, scan(Rules{}).Index; !maps.Equal(got, want) {
			t.Fatalf("%s: it misses %v", when, got.To(want))
		}
	}
	check("at first")
	cache := openHashCache(scan(cached).Root, cached)
	if len(cache.sums()) != len(files)-1 {
		t.Fatalf("%d files are cached, and not all but the script", len(cache.sums()))
	}

	// A cache that lies shows that it is used, and that a rescan gets past it.
	same := &file{name: "same"}
	cache.recall(root, same)
	same.Sum, same.wasCached = [16]byte{1}, false
	cache.save([]*file{same})
	misled := scan(cached)
	if misled.Index["same"].Sum != same.Sum {
		t.Fatal("the cache is not used")
	}
	_, err := misled.Rescan(t.Context())
	must(t, err)
	check("after a rescan")

	content, err := os.ReadFile(cache.path)
	must(t, err)
	content[20] ^= 1
	must(t, os.WriteFile(cache.path, content, 0o600))
	check("with a damaged cache")

	in := func(name string) string { return filepath.Join(root, name) }
	before, err := os.Stat(in("edited"))
	must(t, err, os.WriteFile(in("edited"), []byte("uno"), 0o644), os.Rename(in("other"), in("swapped")),
		os.Chmod(in("chmod"), 0o755))
	must(t, os.Chtimes(in("edited"), before.ModTime(), before.ModTime()))
	check("right after changes that keep sizes and times")
	time.Sleep(coarsestClock + 50*time.Millisecond)
	old := filepath.Join(caches, "old")
	must(t, os.WriteFile(old, nil, 0o600), os.Chtimes(old, time.Time{}, time.Now().Add(-cacheLifetime-time.Hour)))
	check("when they have settled")
	if _, err := os.Stat(old); err == nil {
		t.Error("an old cache is kept")
	}
}
