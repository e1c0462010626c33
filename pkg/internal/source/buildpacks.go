package source

import (
	"context"
	"io/fs"
	"path"
	"slices"
)

// addBuildpacks adds what the rules have left out of the project's own buildpacks.
func (s *scanner) addBuildpacks(ctx context.Context) error {
	for _, folder := range s.Rules.Buildpacks {
		whole := scanner{Tree: Tree{Root: s.Root, Rules: s.Rules}, manifests: s.manifests, envFiles: s.envFiles}
		if _, err := whole.walk(ctx, folder+"/", nil, true); err != nil {
			return err
		}
		missing := slices.DeleteFunc(whole.found, func(f *file) bool { return s.found.has(f.name) })
		if len(missing) == 0 {
			continue
		}
		s.SetAside = append(s.SetAside, folder)
		s.batch = append(s.batch, missing...)
		s.candidates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.candidates, whole.candidates))))
		for parent := folder; parent != "."; parent = path.Dir(parent) {
			if !s.found.has(parent) {
				missing.add(parent, Entry{Mode: fs.ModeDir | 0o755})
			}
		}
		s.found = append(s.found, missing...)
		s.found.sort()
	}
	return nil
}

// isBuildpackProgram is true of the two files that pack makes executable.
func (s *scanner) isBuildpackProgram(name string) bool {
	return slices.ContainsFunc(s.Rules.Buildpacks, func(folder string) bool {
		return name == folder+"/bin/detect" || name == folder+"/bin/build"
	})
}
