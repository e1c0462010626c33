package dockerfile

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/command"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
)

// A Copy is one path that a step takes from the source.
type Copy struct {
	// Source may have wildcards. The whole source is ".".
	Source string
	// Destination is absolute. It is empty if the files do not reach the image as they are, or it is not known where.
	Destination string
	// IntoFolder means that a single file keeps its name below Destination.
	IntoFolder bool
	// FeedsRun means that a RUN step comes after it, and may make something of the files.
	FeedsRun bool
}

// Copies lists, in order, all that a build takes from the source. Its arguments are those of the image that was built.
func (f File) Copies(variables []string, workingFolder string) []Copy {
	var final []int // the target, and the stages that it is made FROM
	for i := f.target; i >= 0; i = f.stageNamed(f.stages[i].base, i) {
		final = append(final, i)
	}
	var others []Copy
	r := copyReader{File: f, variables: slices.Clone(variables), folder: cmp.Or(workingFolder, "/")}
	for _, i := range final {
		if slices.ContainsFunc(f.stages[i].steps, isInstruction(command.Workdir)) {
			r.folder = "" // that of the base image is not known
		}
	}
	for i, s := range f.stages {
		if slices.Contains(final, i) {
			r.read(s)
		} else if s.needed {
			other := copyReader{File: f}
			other.read(s)
			for _, c := range other.copies {
				others = append(others, Copy{Source: c.Source})
			}
		}
	}
	return append(others, r.copies...)
}

func isInstruction(name string) func(*parser.Node) bool {
	return func(step *parser.Node) bool { return strings.EqualFold(step.Value, name) }
}

type copyReader struct {
	File
	variables []string
	// folder is the working one, or "" if that is not known.
	folder string
	copies []Copy
}

func (r *copyReader) read(s stage) {
	for _, step := range s.steps {
		switch given := words(step); strings.ToLower(step.Value) {
		case command.Arg:
			r.readArgs(given)
		case command.Workdir:
			r.folder = r.absolute(strings.Join(given, " "))
		case command.Copy, command.Add:
			if len(sourcesOf(step)) == 0 && len(given) > 1 {
				r.readCopy(step, given[:len(given)-1], given[len(given)-1])
			}
		case command.Run:
			r.readRun(step)
		}
	}
}

func (r *copyReader) readArgs(assignments []string) {
	for _, assignment := range assignments {
		name, fallback, _ := strings.Cut(assignment, "=")
		if value := cmp.Or(r.Args[name], r.expand(fallback)); value != "" {
			r.variables = slices.Insert(r.variables, 0, name+"="+value) // an ENV of that name is stronger
		}
	}
}

// expand returns "" if a variable is not known.
func (r *copyReader) expand(word string) string {
	result, err := shell.NewLex(r.escape).ProcessWordWithMatches(word, shell.EnvsFromSlice(r.variables))
	if err != nil || len(result.Unmatched) > 0 {
		return ""
	}
	return result.Result
}

// absolute returns "" for a path that is not known.
func (r *copyReader) absolute(word string) string {
	switch expanded := r.expand(word); {
	case path.IsAbs(expanded):
		return path.Clean(expanded)
	case expanded == "" || r.folder == "":
		return ""
	default:
		return path.Join(r.folder, expanded)
	}
}

var (
	alteringFlag = regexp.MustCompile(`^--(chmod|parents|exclude|unpack)`)
	archiveName  = regexp.MustCompile(`\.(tar|tgz|gz|bz2|xz|zst)$`)
)

func (r *copyReader) readCopy(step *parser.Node, sources []string, destination string) {
	for _, source := range sources {
		if strings.HasPrefix(source, "<<") {
			continue
		}
		expanded := r.expand(source)
		c := Copy{Source: inSource(expanded), Destination: r.absolute(destination)}
		c.IntoFolder = len(sources) > 1 || strings.HasSuffix(destination, "/") || c.Destination == r.folder
		isUnpacked := isInstruction(command.Add)(step) && archiveName.MatchString(expanded)
		if expanded == "" || isUnpacked || slices.ContainsFunc(step.Flags, alteringFlag.MatchString) {
			c.Destination = ""
		}
		r.copies = append(r.copies, c)
	}
}

func inSource(name string) string { return path.Join(".", path.Clean("/"+name)) }

func (r *copyReader) readRun(step *parser.Node) {
	for _, flag := range step.Flags {
		text, isMount := strings.CutPrefix(flag, "--mount=")
		options := map[string]string{"type": "bind"}
		for option := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(option, "=")
			options[key] = value
		}
		if isMount && options["type"] == "bind" && options["from"] == "" {
			r.copies = append(r.copies, Copy{Source: inSource(r.expand(cmp.Or(options["source"], options["src"])))})
		}
	}
	for i := range r.copies {
		r.copies[i].FeedsRun = true
	}
}

// Place says whether the copy takes a path of the source, and if it has a Destination where that goes.
func (c Copy) Place(name string, isFolder bool) (place string, isTaken bool) {
	for at := name; ; at = path.Dir(at) {
		matches, _ := path.Match(c.Source, at)
		switch {
		case at == "." && c.Source != ".":
			return "", false
		case !matches:
		case c.Destination == "":
			return "", true
		case at == ".":
			return path.Join(c.Destination, name), true
		case at == name && !isFolder && c.IntoFolder:
			return path.Join(c.Destination, path.Base(name)), true
		default: // of a folder, only the content is copied
			return path.Join(c.Destination, name[len(at):]), true
		}
	}
}
