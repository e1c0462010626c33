package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// A TestPull has a node pull an image. Only one that exists proves anything: a mirror may answer for an absent one.
type TestPull struct {
	App, Image, Secret string
	Policy             podpolicy.Policy
	Report             progress.Reporter
	// Patience is how long the node may take, once it has the pod.
	Patience time.Duration
}

// PullPatience is longer than containerd takes to give up on a port that drops packets.
const PullPatience = 3 * time.Minute

// testRepository holds the image of the built-in registry's test pull, until the next garbage collection.
const testRepository = "epinio-test-pull"

// ErrPullUnanswered proves nothing, since a node pulls one image at a time, and others may be ahead of this one.
var ErrPullUnanswered = errors.New("the test pull has not ended")

// Run returns a [readiness.PullError] if the node fails, and ErrPullUnanswered if it takes too long.
func (p TestPull) Run(ctx context.Context, cluster *kube.Cluster) error {
	for attempt := 1; ; attempt++ {
		err := p.try(ctx, cluster)
		refusal, refused := errors.AsType[*readiness.PullError](err)
		if !refused || attempt == 4 || !mayPassLater.MatchString(refusal.Message) {
			return err
		}
		kube.Pause(ctx, time.Duration(attempt)*time.Second)
	}
}

// kube-proxy may be a moment behind a new Service, and the kubelet may be busy with other pulls. If a mirror was asked
// first, its status hides the refused connection.
var mayPassLater = regexp.MustCompile(`connection refused|QPS|status.*: 50\d|@sha256:.*not found`)

func (p TestPull) try(ctx context.Context, cluster *kube.Cluster) error {
	container := corev1.Container{Name: "pull", Image: p.Image, Command: []string{"/absent"}}
	probe := jobs.Probe(p.App, Login{Secret: p.Secret}.Secrets(), p.Policy, container)
	spec := jobs.Spec{Job: probe, What: "a test pull", Failure: fault.RolloutFailed, Report: p.Report}
	return jobs.Run(ctx, cluster, spec, func(job *jobs.Job) error {
		var failure error
		unscheduled := time.Now()
		_, err := job.Await(ctx, func(pod *corev1.Pod) bool {
			status := podstatus.Container(pod, container.Name)
			switch waiting := status.State.Waiting; {
			case job.Started(pod), podstatus.LacksProgram(status):
				return true
			case pod.Spec.NodeName == "":
				unscheduled = time.Now()
			case waiting != nil && strings.Contains(waiting.Reason, "ImagePull"):
				refusal := &readiness.PullError{Image: p.Image, Message: waiting.Message}
				failure = fault.RolloutFailed.Errorf("%w", refusal).Showing(waiting.Message)
			case time.Since(unscheduled) > p.Patience:
				failure = fmt.Errorf("%w within %v: %s", ErrPullUnanswered, p.Patience,
					readiness.PendingReason(ctx, cluster, pod))
			}
			return failure != nil
		})
		return cmp.Or(failure, err)
	})
}

// pushTestImage puts an image with no files into the built-in registry, and returns its name for nodes.
func (b *Builtin) pushTestImage(ctx context.Context) (string, error) {
	ctx, closeTunnel := context.WithTimeout(ctx, 30*time.Second)
	defer closeTunnel()
	destination, err := Reach(ctx, b.Cluster, appspec.Image{
		Pushed: builtinAddress(b.Cluster.Namespace).Join(testRepository), PullSecret: builtinName,
	}, b.Settings)
	if err != nil {
		return "", err
	}
	index, err := emptyImages()
	if err != nil {
		return "", err
	}
	if err := remote.WriteIndex(destination.Reference, index, destination.Options...); err != nil {
		return "", err
	}
	digest, err := index.Digest()
	return nodeAddress(b.service).Join(testRepository) + "@" + digest.String(), err
}

// emptyImages has one for each architecture that Kubernetes is released for.
func emptyImages() (v1.ImageIndex, error) {
	emptyTar := static.NewLayer(make([]byte, 1024), types.OCIUncompressedLayer)
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	index := v1.ImageIndex(empty.Index)
	for _, architecture := range []string{"amd64", "arm64", "ppc64le", "s390x"} {
		config := &v1.ConfigFile{OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"}}
		image, err := mutate.ConfigFile(base, config)
		if err == nil {
			image, err = mutate.AppendLayers(image, emptyTar)
		}
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()},
		})
	}
	return index, nil
}
