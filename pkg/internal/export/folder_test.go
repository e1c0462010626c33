package export

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

func TestWriteObjectsRemovesOnlyItsOwnFiles(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	write := func(owner string, names ...string) error {
		var text string
		for _, name := range names {
			text += "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + "}}\n"
		}
		objects, err := kubeobj.Parse(text)
		if err == nil {
			_, err = WriteObjects(folder, owner, objects)
		}
		return err
	}
	if err := errors.Join(write("shop", "a", "b"), os.WriteFile(filepath.Join(folder, "service-mine.yaml"), nil, 0o644),
		write("blog", "c"), write("shop", "a")); err != nil {
		t.Fatal(err)
	}
	if err := write("shop", "d", "mine"); !fault.Is(err, fault.InUse) {
		t.Errorf("overwriting someone's file gives: %v", err)
	}
	left, _ := fs.Glob(os.DirFS(folder), "*")
	if got := strings.Join(left, " "); got != "service-a.yaml service-c.yaml service-mine.yaml" {
		t.Errorf("got %s", got)
	}
}
