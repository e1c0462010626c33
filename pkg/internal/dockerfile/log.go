package dockerfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

var (
	// kanikoPrefix is the level and the time, in colour.
	kanikoPrefix = regexp.MustCompile(`^\x1b\[\d+m(INFO|WARN|ERRO)\x1b\[0m(\[\d+\])? `)
	// announcement is how podman and Docker begin a step. Kaniko prints just the step, after its prefix.
	announcement = regexp.MustCompile(`^(\[\d+/\d+\] )?STEP \d+(/\d+)?: |^#\d+ \[[^\]]*\d+/\d+\] `)
	// Docker runs stages side by side, and in the end says itself which line has failed.
	verdict = regexp.MustCompile(`^Dockerfile:(\d+)$`)
)

// chatter starts the lines in which Kaniko speaks of its own workings.
var chatter = []string{
	"Taking snapshot", "Initializing snapshotter", "Cmd: ", "Args: ", "Running: ", "Changed working directory",
	"Creating directory", "Pushing layer oci:", "Skipping push", "Adding exposed port", "Checking for cached layer",
	"No cached layer", "No files changed", "Retrieving image", "Returning cached image", "Found sha256:",
	"Resolved base name", "Built cross stage deps", "Executing 0 build triggers", "Unpacking rootfs", "Skipping unpacking",
	"Saving file", "Deleting filesystem", "Util.Lookup", "Performing slow lookup", "active feature flags",
	"Using caching version",
}

// IsChatter reports whether a line of a log is Kaniko's, and tells a user nothing.
func IsChatter(line string) bool {
	prefix := kanikoPrefix.FindString(line)
	return strings.Contains(prefix, "INFO") &&
		slices.ContainsFunc(chatter, func(start string) bool { return strings.HasPrefix(line[len(prefix):], start) })
}

// Tidy takes Kaniko's colours and times off a line of its log.
func Tidy(line string) string {
	match := kanikoPrefix.FindStringSubmatch(line)
	if match == nil {
		return line
	}
	label := map[string]string{"WARN": "Warning: ", "ERRO": "Error: "}[match[1]]
	return label + strings.TrimSpace(strings.TrimPrefix(line, match[0]))
}

// A Follower reads a build's log, to know the step that it has come to.
type Follower struct {
	File File
	step *parser.Node
}

// Read takes the next line, as the engine has printed it. It reports whether a step begins there.
func (f *Follower) Read(line string) bool {
	steps := f.File.steps
	if match := verdict.FindStringSubmatch(line); match != nil {
		number, _ := strconv.Atoi(match[1])
		if i := slices.IndexFunc(steps, func(step *parser.Node) bool { return step.EndLine >= number }); i >= 0 {
			f.step = steps[i]
		}
		return false
	}
	prefix := announcement.FindString(line) + kanikoPrefix.FindString(line)
	if prefix == "" {
		return false
	}
	said := gist(strings.TrimPrefix(line, prefix))
	// The same step may stand in several stages, which are built in order.
	coming := slices.DeleteFunc(slices.Clone(steps[slices.Index(steps, f.step)+1:]), f.File.isNeedless)
	i := slices.IndexFunc(coming, func(step *parser.Node) bool { return gist(step.Original) == said })
	if instruction, _, _ := strings.Cut(said, " "); i < 0 && (instruction == "RUN" || instruction == "COPY") {
		// It is printed in other words, as with its arguments filled in.
		i = slices.IndexFunc(coming, func(step *parser.Node) bool { return strings.EqualFold(step.Value, instruction) })
	}
	if i >= 0 {
		f.step = coming[i]
	}
	return i >= 0
}

func (f File) isNeedless(step *parser.Node) bool {
	return !slices.ContainsFunc(f.stages, func(s stage) bool {
		return s.needed && (s.from == step || slices.Contains(s.steps, step))
	})
}

// gist is a step without what the engines print differently.
func gist(text string) string {
	all := slices.DeleteFunc(strings.Fields(text), func(word string) bool { return strings.HasPrefix(word, "--") })
	if len(all) > 0 {
		all[0] = strings.ToUpper(all[0])
	}
	return strings.Join(all, " ")
}

// Failure is the error for a build that has failed where the log has ended.
func (f *Follower) Failure() *fault.Error {
	if f.step == nil {
		return fault.BuildFailed.Errorf("the build of %s failed", f.File.Name)
	}
	return fault.BuildFailed.Errorf("the build failed at %s, line %d: %.200s",
		f.File.Name, f.step.StartLine, strings.Join(strings.Fields(f.step.Original), " "))
}
