// Package export takes an app out of the cluster in forms that need no part of Epinio, and brings one back in.
package export

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
)

// WriteObjects makes a folder hold one file for each object. Each starts with a line that names its owner,
// by which those that are no longer rendered are removed. Other files are left alone.
func WriteObjects(folder, owner string, objects []*unstructured.Unstructured) (written []string, err error) {
	mark := fmt.Sprintf("# Rendered by kubectl epinio for %s. It is rewritten or removed by the next rendering.\n", owner)
	existing, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fault.Invalid.Errorf("%w", err)
	}
	var ours, foreign []string
	for _, entry := range existing {
		if entry.Type().IsRegular() && firstLine(filepath.Join(folder, entry.Name())) == mark {
			ours = append(ours, entry.Name())
		} else {
			foreign = append(foreign, entry.Name())
		}
	}
	for _, object := range objects {
		name := strings.NewReplacer("/", "_", `\`, "_", ":", "_").
			Replace(strings.ToLower(object.GetKind()) + "-" + object.GetName() + ".yaml")
		written = append(written, name)
		if slices.Contains(foreign, name) {
			return nil, fault.InUse.Errorf("%s was not rendered for %s, so it is not overwritten",
				filepath.Join(folder, name), owner).
				Advise("Move it away, or choose another folder.")
		}
	}
	for i, object := range objects {
		text, err := kubeobj.YAML(object)
		if err == nil {
			err = writeFile(filepath.Join(folder, written[i]), []byte(mark+strings.TrimPrefix(text, "---\n")))
		}
		if err != nil {
			return nil, err
		}
	}
	for _, name := range appspec.Without(ours, written...) {
		if err := os.Remove(filepath.Join(folder, name)); err != nil {
			return nil, err
		}
	}
	return written, nil
}

// firstLine is empty for a file that cannot be read, and cut short if it is long.
func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 1024)).ReadString('\n')
	return strings.ReplaceAll(line, "\r", "")
}

// writeFile keeps the file to its owner, since it may hold secrets.
func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
