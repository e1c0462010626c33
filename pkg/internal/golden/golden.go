// Package golden compares what a test produced with a file. With UPDATE=1 in the environment it rewrites the file.
package golden

import (
	"os"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Check fails the test if the file does not hold exactly this text.
func Check(t *testing.T, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || string(want) != got {
		t.Errorf("%v\n%s\nIf this is intended, run the test with UPDATE=1.", err, udiff.Unified(path, "got", string(want), got))
	}
}
