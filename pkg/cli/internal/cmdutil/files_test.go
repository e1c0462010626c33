package cmdutil

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileIsReplacedOnlyByAWholeOne(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "db.dump")
	for _, c := range []struct {
		text    string
		failure error
		want    string
	}{{"first", nil, "first"}, {"half", errors.New("cut"), "first"}, {"second", nil, "second"}} {
		err := (&Session{}).WriteFile(path, func(to io.Writer) error {
			_, err := io.WriteString(to, c.text)
			return errors.Join(err, c.failure)
		})
		content, _ := os.ReadFile(path)
		files, _ := os.ReadDir(folder)
		if !errors.Is(err, c.failure) || string(content) != c.want || len(files) != 1 {
			t.Errorf("after %s: %q among %v: %v", c.text, content, files, err)
		}
	}
}
