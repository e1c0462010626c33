// Package golden compares what a test produced with a file. With UPDATE=1 in the environment it rewrites the file.
package golden

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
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
		t.Errorf("%v\n%s\nIf this is intended, run the test with UPDATE=1.",
			err, udiff.Unified(path, "got", string(want), got))
	}
}

// Stored opens a JSON file that a released version wrote, and fails unless writing it again would keep all of it.
func Stored[T any](t *testing.T, path string) T {
	t.Helper()
	var opened T
	var before, after map[string]any
	text, readErr := os.ReadFile(path)
	openErr := errors.Join(json.Unmarshal(text, &opened), json.Unmarshal(text, &before))
	again, writeErr := json.Marshal(opened)
	if err := errors.Join(readErr, openErr, writeErr, json.Unmarshal(again, &after)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(before, after) {
		t.Fatalf("%s would be written back as %s", path, again)
	}
	return opened
}
