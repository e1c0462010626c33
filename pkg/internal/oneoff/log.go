package oneoff

import (
	"cmp"
	"context"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
)

// longLog is the size from which a node may rotate a log. The kubelet's default is 10 MiB.
const longLog = 1 << 20

// followLog emits a container's lines until it ends, and warns if it cannot be sure that it got them all.
func followLog(
	ctx context.Context, cluster *kube.Cluster, container kube.Container,
	report progress.Reporter, emit func(kube.Line) error,
) error {
	var first kube.Line
	var size int
	var emitErr error
	err := cluster.Log(ctx, container, kube.LogOptions{Follow: true}, func(line kube.Line) bool {
		if size == 0 {
			first = line
		}
		size += len(line.Text) + len(line.End)
		emitErr = emit(line)
		return emitErr == nil
	})
	if err := cmp.Or(err, emitErr); err != nil {
		return err
	}
	if size >= longLog && !stillStartsWith(ctx, cluster, container, first) {
		report.Warnf("the output was so long that the node rotated its log, so lines may be missing. " +
			"To be sure of every line, use 'app exec'.")
	}
	return nil
}

func stillStartsWith(ctx context.Context, cluster *kube.Cluster, container kube.Container, first kube.Line) bool {
	same := false
	_ = cluster.Log(ctx, container, kube.LogOptions{}, func(line kube.Line) bool {
		same = line.Time.Equal(first.Time)
		return false
	})
	return same
}
