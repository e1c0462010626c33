package source

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// lfsPointer is how a file starts that Git LFS keeps elsewhere.
const lfsPointer = "version https://git-lfs.github.com/spec/v1"

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.+?)"?\s*$`)

// warnAboutContent points out what is uploaded, and is probably not what the user thinks it is.
func (s *scanner) warnAboutContent() {
	if s.Index["node_modules"].Mode.IsDir() && !s.Rules.Everything && !s.sentOnPurpose("node_modules") {
		s.report.Warnf("node_modules is uploaded, and buildpacks will use it instead of installing for Linux; " +
			"add it to your ignore file, or if you mean that, add !node_modules to .epinioignore")
	}
	if len(s.pointers) > 0 {
		slices.Sort(s.pointers)
		cure := "git lfs install && git lfs pull"
		if s.Rules.Tracked {
			cure = "git lfs install"
		}
		s.report.Warnf("Git LFS pointers are uploaded in place of the files: %s; install Git LFS, and run: %s",
			firstFew(s.pointers), cure)
	}
	if empty := s.emptySubmodules(); len(empty) > 0 {
		s.report.Warnf("git submodules are uploaded empty: %s; run: git submodule update --init --recursive", firstFew(empty))
	}
	for _, name := range []string{"procfile", "ProcFile", "PROCFILE", "Procfile.txt"} {
		if s.HasFile(name) && !s.HasFile("Procfile") {
			s.report.Warnf("buildpacks do not read %s; name it Procfile", name)
		}
	}
}

func (s *scanner) emptySubmodules() []string {
	top, inRepository := repositoryOf(s.Root)
	if !inRepository {
		top = s.Root
	}
	lines, _, _ := readLines(filepath.Join(top, ".gitmodules")) // with none, there is nothing to warn of
	var folders []string
	for _, match := range submodulePath.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		folders = append(folders, filepath.Join(top, filepath.FromSlash(match[1])))
	}
	return slices.DeleteFunc(slices.Compact(s.within(folders)), func(name string) bool {
		entries, err := os.ReadDir(s.local(name))
		return !s.Index[name].Mode.IsDir() || err != nil || len(entries) > 0
	})
}

func firstFew(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
