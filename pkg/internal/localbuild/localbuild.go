// Package localbuild builds a Dockerfile with the user's own docker or podman.
package localbuild

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/dockerfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// Problem says why an engine cannot be used on this machine. It is "" if it can.
func Problem(ctx context.Context, engine appspec.Engine) string {
	if _, err := exec.LookPath(string(engine)); err != nil {
		return fmt.Sprint(engine, " is not installed")
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := command(ctx, engine, "info").Run(); err != nil {
		return fmt.Sprintf("%s does not answer ('%[1]s info' fails)", engine)
	}
	return ""
}

// command gives the engine time to end its steps when it is interrupted.
func command(ctx context.Context, engine appspec.Engine, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(engine), args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 3 * time.Second
	return cmd
}

// A Build is one of an app.
type Build struct {
	Engine appspec.Engine
	// Name is the app's own on this machine. The image stays under it, and so keeps the engine's cache alive.
	Name       string
	Dockerfile dockerfile.File
	Source     *source.Tree
	Secrets    map[string][]byte
	// Pull asks for the newest base images.
	NoCache, Pull bool
	Report        progress.Reporter
}

// Run builds the image, and lends it to use.
func (b Build) Run(ctx context.Context, use func(v1.Image) error) error {
	folder, err := os.MkdirTemp("", "epinio-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	building := b.Report.Beginf("Building with %s", b.Engine)
	args, err := b.prepare(ctx, folder)
	if err != nil {
		return err
	}
	steps := dockerfile.Follower{File: b.Dockerfile}
	if tail, err := b.run(ctx, &steps, args...); ctx.Err() != nil {
		return fmt.Errorf("building: %w", context.Cause(ctx))
	} else if err != nil {
		return b.explain(&steps, tail)
	}
	archive := filepath.Join(folder, "image.tar")
	if output, err := command(ctx, b.Engine, "save", "--output", archive, b.tag()).CombinedOutput(); err != nil {
		return fault.BuildFailed.Errorf("%s cannot save the image: %w", b.Engine, cmp.Or(context.Cause(ctx), err)).
			Showing(strings.Split(strings.TrimSpace(string(output)), "\n")...)
	}
	image, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return fault.BuildFailed.Errorf("the image that %s has saved cannot be read: %w", b.Engine, err)
	}
	building.Endf("Built the image")
	return use(image)
}

func (b Build) tag() string { return "localhost/epinio/" + b.Name + ":latest" }

// prepare gives the engine just the files that a build in the cluster would get, and returns its arguments.
func (b Build) prepare(ctx context.Context, folder string) ([]string, error) {
	file, sourceFolder := filepath.Join(folder, "Dockerfile"), filepath.Join(folder, "source")
	args := []string{"build", "--format", "docker", "--layers"} // podman's own format drops SHELL
	if b.Engine == appspec.Docker {
		args = []string{"buildx", "build", "--load", "--progress", "plain", "--provenance=false"}
	}
	args = append(args, "--platform", "linux/"+b.Dockerfile.Architecture, "--file", file, "--tag", b.tag())
	if b.Dockerfile.Target != "" {
		args = append(args, "--target", b.Dockerfile.Target)
	}
	if b.NoCache {
		args = append(args, "--no-cache")
	}
	if b.Pull {
		args = append(args, map[appspec.Engine]string{appspec.Docker: "--pull", appspec.Podman: "--pull=newer"}[b.Engine])
	}
	for _, name := range slices.Sorted(maps.Keys(b.Dockerfile.Args)) {
		args = append(args, "--build-arg", name+"="+b.Dockerfile.Args[name])
	}
	errs := []error{os.WriteFile(file, []byte(b.Dockerfile.Text), 0o600), os.Mkdir(sourceFolder, 0o755)}
	for i, id := range slices.Sorted(maps.Keys(b.Secrets)) {
		path := filepath.Join(folder, fmt.Sprint("secret-", i))
		errs = append(errs, os.WriteFile(path, b.Secrets[id], 0o600))
		args = append(args, "--secret", "id="+id+",src="+path)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return append(args, sourceFolder), b.Source.CopyTo(ctx, sourceFolder)
}

// run reports the engine's output, and returns the last lines of its last step.
func (b Build) run(ctx context.Context, steps *dockerfile.Follower, args ...string) (tail []string, err error) {
	cmd := command(ctx, b.Engine, args...)
	output, input := io.Pipe()
	cmd.Stdout, cmd.Stderr = input, input
	go func() { input.CloseWithError(cmd.Run()) }()
	for lines := bufio.NewReader(output); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if line == "" {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		if steps.Read(line) {
			tail = nil
		}
		tail = append(tail[max(0, len(tail)-11):], line)
		b.Report.Send(progress.Event{Kind: progress.Output, Text: line, Build: true})
	}
	if errors.Is(err, io.EOF) {
		return tail, nil
	}
	return tail, err
}

func (b Build) explain(steps *dockerfile.Follower, tail []string) error {
	failure := steps.Failure().Showing(tail...)
	if strings.Contains(strings.ToLower(strings.Join(tail, "\n")), "exec format error") {
		return failure.Advise("The cluster's nodes are %s, and %s needs QEMU to build for that here.",
			b.Dockerfile.Architecture, b.Engine)
	}
	return failure.Advise("Fix that, and push again.")
}
