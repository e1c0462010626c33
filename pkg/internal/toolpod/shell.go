package toolpod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// A Shell calls the functions of tools.sh, or of bucket.sh, in one container.
type Shell struct {
	exec   func(context.Context, []string, kube.Streams) error
	report progress.Reporter
	// variables are those that the container lacks.
	variables map[string]string
}

// InServer returns a shell in a container that was not made for it.
func InServer(cluster *kube.Cluster, server kube.Container, spec Spec, report progress.Reporter) Shell {
	shell := newShell(cluster, server, report)
	shell.variables = spec.variables()
	return shell
}

func newShell(cluster *kube.Cluster, in kube.Container, report progress.Reporter) Shell {
	return Shell{report: report, exec: func(ctx context.Context, command []string, streams kube.Streams) error {
		return cluster.Exec(ctx, in, command, streams)
	}}
}

var notVariable = regexp.MustCompile(`[^A-Z0-9]`)

// With returns a shell that also has the values, each as a variable whose name is the prefix and the key in capitals.
func (s Shell) With(prefix string, values map[string]string) Shell {
	variables := map[string]string{}
	maps.Copy(variables, s.variables)
	for key, value := range values {
		variables[prefix+notVariable.ReplaceAllString(strings.ToUpper(key), "_")] = strings.ReplaceAll(value, "\x00", "")
	}
	s.variables = variables
	return s
}

func (s Shell) exports() string {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		fmt.Fprintf(&script, "export %s='%s'\n", name, strings.ReplaceAll(s.variables[name], "'", `'\''`))
	}
	return script.String()
}

// Console opens the engine's client. If that fails, the error is a fault.Exit.
// Standard input is the user's, so variables travel in the request: a shell for this must have no secret.
func (s Shell) Console(ctx context.Context, args []string, streams kube.Streams) error {
	if s.variables != nil {
		script := s.variables["SETUP_COMMAND"] + "\n" + s.variables["CONSOLE_COMMAND"]
		return s.exec(ctx, append([]string{"sh", "-ec", script, "epinio"}, args...), streams)
	}
	return s.exec(ctx, command("console", args...), streams)
}

// call runs a function, and returns the end of its standard error.
func (s Shell) call(
	ctx context.Context, in io.Reader, out io.Writer, function string, args ...string,
) ([]string, error) {
	line := command(function, args...)
	if s.variables != nil {
		// They go ahead of the input. In the request, the API server's audit log would have the passwords.
		exports := s.exports()
		line[2] = fmt.Sprintf(`eval "$(dd bs=1 count=%d 2>/dev/null)"; %s`, len(exports), line[2])
		parts := []io.Reader{strings.NewReader(exports)}
		if in != nil {
			parts = append(parts, in)
		}
		in = io.MultiReader(parts...)
	}
	var complaints tail
	err := s.exec(ctx, line, kube.Streams{Stdin: in, Stdout: out, Stderr: &complaints})
	if exit, ok := errors.AsType[fault.Exit](err); ok {
		// The exit code is not the user's.
		return nil, fault.Failed.Errorf("its command exited with code %d", int(exit)).Showing(complaints.lines()...)
	}
	return complaints.lines(), err
}

// Run calls a function and returns what it has printed. What it says on standard error is reported.
func (s Shell) Run(ctx context.Context, function string, args ...string) (string, error) {
	var out strings.Builder
	remarks, err := s.call(ctx, nil, &out, function, args...)
	s.remark(remarks)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(out.String()), nil
}

func (s Shell) remark(lines []string) {
	for _, line := range lines {
		s.report.Output(line)
	}
}

// A Content is the length and the checksum of a stream.
type Content struct {
	Size   int64
	SHA256 string
}

// ErrNotWhole means that what has arrived is not what was sent.
var ErrNotWhole = errors.New("the data has not arrived whole: its checksum differs")

// Dump writes a new backup to a stream. Without an error, all of it has arrived.
func (s Shell) Dump(ctx context.Context, to io.Writer) (Content, error) {
	content, remarks, err := s.download(ctx, to, 0, "dump")
	last := len(remarks) - 1
	switch {
	case err != nil:
		return content, err
	case last < 0 || remarks[last] != "sha256:"+content.SHA256:
		return content, ErrNotWhole
	case content.Size == 0:
		return content, errors.New("the backup command has printed nothing")
	}
	s.remark(remarks[:last])
	return content, nil
}

// Send writes a stored file to a stream, and checks that it is the expected one.
func (s Shell) Send(ctx context.Context, to io.Writer, file string, expected Content) error {
	content, _, err := s.download(ctx, to, expected.Size, "send", file)
	if err == nil && content != expected {
		return ErrNotWhole
	}
	return err
}

func (s Shell) download(
	ctx context.Context, to io.Writer, size int64, function string, args ...string,
) (Content, []string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	m := newMeter(s.report, size)
	remarks, err := s.call(ctx, nil, failingWriter{io.MultiWriter(to, m), stop}, function, args...)
	if ctx.Err() != nil {
		return Content{}, nil, context.Cause(ctx)
	}
	return m.content(), remarks, err
}

// Receive stores a stream on the volume, as a backup to keep or as one to restore. Size may be 0 if it is not known.
func (s Shell) Receive(ctx context.Context, from io.Reader, size int64, toKeep bool) (Content, error) {
	suffix := "in"
	if toKeep {
		suffix = "dump"
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	m := newMeter(s.report, size)
	var arrived strings.Builder
	input := &failingReader{Reader: io.TeeReader(from, m), fail: stop}
	remarks, err := s.call(ctx, input, &arrived, "receive", suffix)
	switch {
	case ctx.Err() != nil:
		return Content{}, context.Cause(ctx)
	case err != nil:
		return Content{}, err
	case !input.ended.Load() || strings.TrimSpace(arrived.String()) != m.content().SHA256:
		return Content{}, fault.Failed.Errorf("%w", ErrNotWhole).Showing(remarks...)
	}
	return m.content(), nil
}

// RestoreHere has the server's container restore a stream, if it arrives with that checksum.
func (s Shell) RestoreHere(ctx context.Context, from io.Reader, checksum string) error {
	remarks, err := s.call(ctx, from, io.Discard, "restore_here", checksum)
	s.remark(remarks)
	return err
}
