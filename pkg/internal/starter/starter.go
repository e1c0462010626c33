// Package starter writes a first manifest, from what a folder already says about itself.
package starter

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/manifest"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

//go:embed blank.yml
var blank string

// A Summary says what a manifest was made from.
type Summary struct {
	// Read names the files that went into it.
	Read []string
	// NotCarried says what they have and the manifest lacks, and what to do about it.
	NotCarried []string
}

// A draft is a manifest in the making.
type draft struct {
	Summary
	folder   string
	manifest manifest.Manifest
	report   progress.Reporter
}

func (d *draft) leaveOutf(format string, args ...any) {
	d.NotCarried = append(d.NotCarried, fmt.Sprintf(format, args...))
}

func (d *draft) has(name string) bool {
	_, err := os.Stat(filepath.Join(d.folder, filepath.FromSlash(name)))
	return err == nil
}

// Init writes a manifest into a folder that has none. The empty name means the one that it finds, or the folder's.
func Init(folder, name string, report progress.Reporter) (Summary, error) {
	for _, existing := range manifest.DefaultNames {
		if _, err := os.Lstat(filepath.Join(folder, existing)); err == nil {
			return Summary{}, fault.InUse.Errorf("there is an %s here already", existing).Advise("Edit it, or remove it first.")
		}
	}
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return Summary{}, err
	}
	d := &draft{folder: folder, report: report}
	if err := d.readWorkspace(); err != nil {
		return Summary{}, err
	}
	d.readProcfile()
	if err := d.readAppJSON(); err != nil {
		return Summary{}, err
	}
	d.manifest.Name = cmp.Or(name, d.manifest.Name, names.Simplify(filepath.Base(absolute)))
	if err := names.Check("app", d.manifest.Name); err != nil {
		return Summary{}, err
	}
	text, err := d.text()
	if err != nil {
		return Summary{}, err
	}
	return d.Summary, os.WriteFile(filepath.Join(folder, manifest.DefaultNames[0]), []byte(text), 0o644)
}

func (d *draft) text() (string, error) {
	if appspec.Same(d.manifest, manifest.Manifest{Name: d.manifest.Name}) {
		return fmt.Sprintf(blank, d.manifest.Name), nil
	}
	text, err := d.manifest.Text()
	return "# For your editor: kubectl epinio init --schema\n" + text, err
}

// readProcfile declares its processes, which otherwise would have no instance. Their lines stay in the Procfile.
func (d *draft) readProcfile() {
	if !d.has("Procfile") {
		return
	}
	if len(d.manifest.Apps) > 0 {
		d.leaveOutf("Procfile: it applies to each app whose source has it. Give its processes to one, under processes.")
		return
	}
	d.Read = append(d.Read, "Procfile")
	commands := manifest.LoadProcfile(d.folder, d.report)
	for _, process := range (appspec.Procfile{Commands: commands}).Workers() {
		instances := int32(1)
		if slices.Contains([]string{"console", "rake", "shell"}, process) { // which people run by hand
			instances = 0
		}
		d.setProcess(process, func(p *appspec.Process) { p.Instances = &instances })
	}
}

func (d *draft) setProcess(name string, edit func(*appspec.Process)) {
	runtime := &d.manifest.Configuration.Runtime
	process := runtime.Processes[name]
	edit(&process)
	runtime.Processes = with(runtime.Processes, name, process)
}

// with adds to a map that may be nil.
func with[V any](all map[string]V, key string, value V) map[string]V {
	if all == nil {
		all = map[string]V{}
	}
	all[key] = value
	return all
}

func sortedKeys[V any](all map[string]V) []string { return slices.Sorted(maps.Keys(all)) }

// readJSON returns false if there is no such file.
func (d *draft) readJSON(name string, into any) (bool, error) {
	text, err := textfile.Read(filepath.Join(d.folder, filepath.FromSlash(name)))
	if !d.has(name) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = json.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return false, fault.Invalid.Errorf("%s, line %d: %w", name, 1+strings.Count(text[:syntax.Offset], "\n"), err).
			Advise("Correct the JSON there. It allows no comments, and no comma after the last item.")
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return false, fault.Invalid.Errorf("%s: %s cannot be a JSON %s",
			name, cmp.Or(mismatch.Field, "the file"), mismatch.Value).
			Advise("Correct that, or move the file away.")
	}
	return true, err
}
