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
		whole := scanner{
			Tree: Tree{Root: s.Root, Rules: s.Rules, Index: Index{}}, manifests: s.manifests, envFiles: s.envFiles,
		}
		if _, err := whole.walk(ctx, folder+"/", nil, true); err != nil {
			return err
		}
		complete := true
		for name, entry := range whole.Index {
			if _, sent := s.Index[name]; sent {
				continue
			}
			complete = false
			s.Index[name] = entry
			if entry.Mode.IsRegular() {
				s.addFile(name)
			}
		}
		if complete {
			continue
		}
		s.SetAside = append(s.SetAside, folder)
		s.candidates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.candidates, whole.candidates))))
		for parent := folder; parent != "."; parent = path.Dir(parent) {
			if _, sent := s.Index[parent]; !sent {
				s.Index[parent] = Entry{Mode: fs.ModeDir | 0o755}
			}
		}
	}
	return nil
}

// isBuildpackProgram is true of the two files that pack makes executable.
func (s *scanner) isBuildpackProgram(name string) bool {
	return slices.ContainsFunc(s.Rules.Buildpacks, func(folder string) bool {
		return name == folder+"/bin/detect" || name == folder+"/bin/build"
	})
}
