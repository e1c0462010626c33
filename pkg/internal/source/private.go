package source

import (
	"context"
	"errors"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/patterns"
)

// This file keeps files that hold variables out of the upload, whichever ignore rules are in force.

var (
	envFileName  = regexp.MustCompile(`(?i)^\.env(rc|[._-].*)?$|\.env$`)
	manifestName = regexp.MustCompile(`(?i)^(.*[._-])?epinio([._-].*)?\.ya?ml$`)
	yamlName     = regexp.MustCompile(`(?i)\.ya?ml$`)
)

// mayBePrivate goes by a file's path alone.
func (s *scanner) mayBePrivate(name string) bool {
	base := path.Base(name)
	// Regular expressions alone would take half of the scan of a large tree.
	lower := strings.ToLower(base)
	isEnvFile := strings.Contains(lower, ".env") && envFileName.MatchString(base)
	isYAML := strings.HasSuffix(lower, "ml") && yamlName.MatchString(base)
	return !s.Rules.Everything && (isEnvFile || isYAML || slices.Contains(s.envFiles, name))
}

// leaveOutPrivate takes the private ones among the candidates out of the index, and says so.
func (s *scanner) leaveOutPrivate(ctx context.Context) error {
	ignored, err := s.gitIgnored(ctx, slices.DeleteFunc(slices.Clone(s.candidates), func(name string) bool {
		return s.Rules.Tracked || !envFileName.MatchString(path.Base(name))
	}))
	if err != nil {
		return err
	}
	var private []string
	for _, name := range s.candidates {
		wouldBeSent := s.found.has(name)
		holdsVariables := slices.Contains(s.envFiles, name) || slices.Contains(ignored, name) ||
			wouldBeSent && s.isManifest(name)
		// Whoever has named a file in ignore rules of ours needs no telling.
		if holdsVariables && !s.sentOnPurpose(name) && (wouldBeSent || s.readsGitignore) {
			private = append(private, name)
		}
	}
	if len(private) == 0 {
		return nil
	}
	s.found = slices.DeleteFunc(s.found, func(f *file) bool { return slices.Contains(private, f.name) })
	sideEffect := ""
	if s.readsGitignore {
		sideEffect = ", which then takes the place of .gitignore"
	}
	s.report.Notef("Not uploaded, as there may be secrets in it: %s. To send one, add !%s to .epinioignore%s.",
		firstFew(private), private[0], sideEffect)
	return nil
}

// sentOnPurpose reports whether a rule of ours names exactly this path. A wildcard is not enough.
func (s *scanner) sentOnPurpose(name string) bool {
	return slices.ContainsFunc(s.ownRules, func(line string) bool {
		named, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
		named = strings.TrimSuffix(named, "/")
		return negated && (strings.TrimPrefix(named, "/") == name || named == path.Base(name))
	})
}

// isManifest knows one by its name, or else by the variables in it. That it looks for only near the top of the source.
func (s *scanner) isManifest(name string) bool {
	named := manifestName.MatchString(path.Base(name))
	if s.Rules.IsManifest == nil || !yamlName.MatchString(name) || !named && strings.Count(name, "/") > 1 {
		return false
	}
	return s.Rules.IsManifest(s.local(name), named)
}

// gitIgnored picks the files that git ignores. Git also knows the user's own rules, and which files are tracked.
// Without it, or outside a repository, the .gitignore files decide.
func (s *scanner) gitIgnored(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if _, inRepository := repositoryOf(s.Root); inRepository {
		command := exec.CommandContext(ctx, "git", "-C", s.Root, "check-ignore", "-z", "--stdin")
		command.Stdin = strings.NewReader(strings.Join(names, "\x00"))
		output, err := command.Output()
		if exit, failed := errors.AsType[*exec.ExitError](err); err == nil || failed && exit.ExitCode() == 1 {
			return strings.Split(string(output), "\x00"), nil
		}
	}
	inherited, err := inheritedGitPatterns(s.Root)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return !s.ignoredOnTheWay(name, inherited) }), nil
}

// ignoredOnTheWay applies each .gitignore file from the root down to a file.
func (s *scanner) ignoredOnTheWay(name string, ignore patterns.List) bool {
	folder := ""
	for part := range strings.SplitSeq(name, "/") {
		lines, _, _ := readLines(s.local(folder + ".gitignore")) // one that cannot be read has no rules, as for git
		ignore = slices.Concat(ignore, patterns.Git(lines, folder, ""))
		if ignore.Match(folder+part, folder+part != name) {
			return true
		}
		folder += part + "/"
	}
	return false
}

// within returns the paths, from the root, of those files that are in the source. For a link it returns its target too.
func (t *Tree) within(files []string) []string {
	var found []string
	for _, file := range files {
		folder, folderErr := filepath.EvalSymlinks(filepath.Dir(file))
		target, _ := filepath.EvalSymlinks(file)
		for _, candidate := range []string{filepath.Join(folder, filepath.Base(file)), target} {
			if relative, err := filepath.Rel(t.Root, candidate); err == nil && folderErr == nil {
				found = append(found, filepath.ToSlash(relative))
			}
		}
	}
	return found
}
