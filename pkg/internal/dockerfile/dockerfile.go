// Package dockerfile reads a Dockerfile with Docker's own parser: which images it starts from, and which step a line of
// a build's log is about. It reads no file itself.
package dockerfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/moby/buildkit/frontend/dockerfile/command"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// Options are what decides which images a Dockerfile needs.
type Options struct {
	// Name is for messages.
	Name   string
	Target string
	Args   map[string]string
	// Architecture is the one that is built for.
	Architecture string
}

// A File is a Dockerfile that has been checked.
type File struct {
	Options
	Text string

	steps  []*parser.Node
	stages []stage
	target int
	escape rune
}

type stage struct {
	name string
	from *parser.Node
	// base is an image or an earlier stage, with its arguments filled in.
	base   string
	steps  []*parser.Node
	needed bool
}

// Parse refuses a Dockerfile that no engine could build.
func Parse(text string, options Options) (File, error) {
	f := File{Options: options, Text: text}
	parsed, err := parser.Parse(strings.NewReader(text))
	if located, ok := errors.AsType[*parser.LocationError](err); ok && len(slices.Concat(located.Locations...)) > 0 {
		return f, f.invalid(slices.Concat(located.Locations...)[0].Start.Line, "%v", err)
	} else if err != nil {
		return f, fault.Invalid.Errorf("%s: %w", f.Name, err)
	}
	f.steps, f.escape = parsed.AST.Children, parsed.EscapeToken
	if err := f.readStages(shell.NewLex(parsed.EscapeToken)); err != nil {
		return f, err
	}
	if len(f.stages) == 0 {
		return f, fault.Invalid.Errorf("%s has no FROM", f.Name)
	}
	target := len(f.stages) - 1
	if f.Target != "" {
		target = slices.IndexFunc(f.stages, func(s stage) bool { return strings.EqualFold(s.name, f.Target) })
	}
	if target < 0 {
		var known []string
		for _, s := range f.stages {
			known = append(known, cmp.Or(s.name, "(one with no name)"))
		}
		return f, fault.Invalid.Errorf("%s has no stage %q; %s", f.Name, f.Target, names.Suggest(f.Target, known))
	}
	f.target = target
	return f, f.markNeeded(target)
}

func (f File) invalid(line int, format string, args ...any) *fault.Error {
	return fault.Invalid.Errorf("%s, line %d: %s", f.Name, max(line, 1), fmt.Sprintf(format, args...))
}

func words(step *parser.Node) []string {
	var all []string
	for word := step.Next; word != nil; word = word.Next {
		all = append(all, word.Value)
	}
	return all
}

func (f *File) readStages(lexer *shell.Lex) error {
	platform := "linux/" + f.Architecture
	args := map[string]string{
		"TARGETPLATFORM": platform, "TARGETOS": "linux", "TARGETARCH": f.Architecture,
		"BUILDPLATFORM": platform, "BUILDOS": "linux", "BUILDARCH": f.Architecture,
	}
	expand := func(word string) (string, error) {
		var assignments []string
		for name, value := range args {
			assignments = append(assignments, name+"="+value)
		}
		expanded, _, err := lexer.ProcessWord(word, shell.EnvsFromSlice(assignments))
		return expanded, err
	}
	for _, step := range f.steps {
		var err error
		instruction, given := strings.ToLower(step.Value), words(step)
		switch _, known := command.Commands[instruction]; {
		case !known:
			err = fmt.Errorf("%q is no instruction; %s", step.Value,
				names.Suggest(instruction, slices.Sorted(maps.Keys(command.Commands))))
		case instruction == command.From:
			err = f.addStage(step, given, expand)
		case len(f.stages) > 0:
			last := &f.stages[len(f.stages)-1]
			last.steps = append(last.steps, step)
		case instruction == command.Arg:
			err = f.takeArgs(given, args, expand)
		default:
			err = errors.New("only ARG can come before the first FROM")
		}
		if err != nil {
			return f.invalid(step.StartLine, "%v", err)
		}
	}
	return nil
}

func (f *File) addStage(from *parser.Node, given []string, expand func(string) (string, error)) (err error) {
	s := stage{from: from}
	if len(given) == 3 && strings.EqualFold(given[1], "as") {
		s.name = given[2]
	} else if len(given) != 1 {
		return errors.New("write FROM IMAGE, or FROM IMAGE AS NAME")
	}
	s.base, err = expand(given[0])
	f.stages = append(f.stages, s)
	return err
}

// takeArgs reads those before the first FROM, which are the only ones that an image's name can have.
func (f File) takeArgs(given []string, args map[string]string, expand func(string) (string, error)) error {
	for _, assignment := range given {
		name, fallback, hasDefault := strings.Cut(assignment, "=")
		value, isGiven := f.Args[name]
		if !isGiven && hasDefault {
			var err error
			value, err = expand(fallback)
			if err != nil {
				return err
			}
		}
		if isGiven || hasDefault {
			args[name] = value
		}
	}
	return nil
}

// stageNamed looks among the first stages, and returns -1 for what is an image.
func (f File) stageNamed(word string, among int) int {
	if number, err := strconv.Atoi(word); err == nil && number >= 0 && number < among {
		return number
	}
	isNamed := func(s stage) bool { return s.name != "" && strings.EqualFold(s.name, word) }
	return slices.IndexFunc(f.stages[:among], isNamed)
}

// sourcesOf lists what a step names with --from, or with from= in a mount.
func sourcesOf(step *parser.Node) []string {
	var sources []string
	for _, flag := range step.Flags {
		for option := range strings.SplitSeq(strings.TrimPrefix(strings.TrimPrefix(flag, "--"), "mount="), ",") {
			if source, found := strings.CutPrefix(option, "from="); found {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

func (f *File) markNeeded(i int) error {
	s := &f.stages[i]
	if s.needed {
		return nil
	}
	s.needed = true
	needs := []int{f.stageNamed(s.base, i)}
	if _, err := name.ParseReference(s.base); err != nil && needs[0] < 0 {
		return f.invalid(s.from.StartLine, "%q is not the name of an image", s.base).
			Advise("If it has a build argument in it, give that under staging.buildArgs.")
	}
	for _, step := range s.steps {
		for _, source := range sourcesOf(step) {
			needs = append(needs, f.stageNamed(source, len(f.stages)))
		}
	}
	for _, needed := range needs {
		if needed < 0 {
			continue
		}
		if err := f.markNeeded(needed); err != nil {
			return err
		}
	}
	return nil
}
