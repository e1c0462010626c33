package staging

import (
	"bufio"
	"context"
	"errors"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// Rebuilder returns the container and the volumes that Rebuild needs in a pod.
func (b Build) Rebuilder() (corev1.Container, []corev1.Volume) {
	return stagingjob.Rebuilder(b.spec(names.NewID()))
}

// Rebuild runs the buildpacks on a folder of that pod, and reports their output.
func Rebuild(
	ctx context.Context, cluster *kube.Cluster, pod, folder string, platform appspec.BuildPlatform,
	report progress.Reporter,
) error {
	var input uploadArchive
	if err := errors.Join(input.addPlatform(platform), input.seal()); err != nil {
		return err
	}
	output, stdout := io.Pipe()
	go func() {
		builder := kube.Container{Pod: pod, Name: stagingjob.BuildContainer}
		command := stagingjob.RebuildCommand(folder, input.size)
		stdout.CloseWithError(cluster.Exec(ctx, builder, command, kube.Streams{Stdin: input.reader(), Stdout: stdout}))
	}()
	defer output.Close()
	var tail []string
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		report.Send(progress.Event{Kind: progress.Output, Text: lines.Text(), Build: true})
		tail = append(tail[max(0, len(tail)-11):], lines.Text())
	}
	switch code, failed := errors.AsType[fault.Exit](lines.Err()); {
	case !failed:
		return lines.Err()
	case code == codeNothingMatched || code == codeDetectorCrashed:
		return fault.BuildFailed.Errorf("%w recognises this source", ErrNoBuildpack).Showing(tail...)
	case code == codeKilled:
		return fault.BuildFailed.Errorf("the build was killed, perhaps at the memory limit of the setting buildResources")
	default:
		return fault.BuildFailed.Errorf("the build failed").Showing(tail...)
	}
}
