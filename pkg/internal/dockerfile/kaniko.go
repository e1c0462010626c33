package dockerfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
)

// Pin returns the text with each base image that the target needs taken from a mirror, and named by a digest that
// stands for it. It also returns those images. Every step keeps its line.
func (f File) Pin(mirrored func(image string) string, digestOf func(number int) string) (text string, bases []string) {
	lines := strings.Split(f.Text, "\n")
	for i, s := range f.stages {
		if !s.needed {
			continue
		}
		if f.stageNamed(s.base, i) < 0 && s.base != "scratch" {
			image := mirrored(s.base)
			reference, _ := name.ParseReference(image) // Parse has checked it
			if !slices.Contains(bases, image) {
				bases = append(bases, image)
			}
			given := words(s.from)
			given[0] = reference.Context().Name() + "@" + digestOf(slices.Index(bases, image))
			own := linesOf(lines, s.from)
			clear(own)
			own[0] = strings.Join(slices.Concat([]string{"FROM"}, s.from.Flags, given), " ")
		}
		for _, step := range s.steps {
			for _, source := range f.imagesOf(step) {
				own := linesOf(lines, step)
				for j := range own {
					own[j] = strings.Replace(own[j], "from="+source, "from="+mirrored(source), 1)
				}
			}
		}
	}
	return strings.Join(lines, "\n"), bases
}

func linesOf(lines []string, step *parser.Node) []string {
	return lines[step.StartLine-1 : step.EndLine]
}

func (f File) imagesOf(step *parser.Node) []string {
	return slices.DeleteFunc(sourcesOf(step), func(source string) bool { return f.stageNamed(source, len(f.stages)) >= 0 })
}

// KanikoProblem names what Kaniko would skip, and so build something else than Docker would. It is "" if there is none.
func (f File) KanikoProblem() string {
	for _, s := range f.stages {
		for _, step := range s.steps {
			if i := slices.IndexFunc(step.Flags, kanikoSkips); s.needed && i >= 0 {
				return fmt.Sprintf("Kaniko cannot do %s (%s, line %d)", step.Flags[i], f.Name, step.StartLine)
			}
		}
	}
	return ""
}

func kanikoSkips(flag string) bool {
	name, value, _ := strings.Cut(flag, "=")
	if name != "--mount" {
		return slices.Contains([]string{"--parents", "--exclude", "--checksum", "--unpack"}, name)
	}
	options := strings.Split(value, ",")
	isBind := slices.Contains(options, "type=bind") || !strings.Contains(value, "type=")
	return slices.Contains(options, "type=ssh") || isBind && strings.Contains(value, "from=")
}
