package registry

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/readiness"
)

// ProvePull has a node pull an image. For the tag "absent", to be told that there is no such image is proof enough:
// the node has reached the registry and logged in.
func ProvePull(ctx context.Context, cluster *kube.Cluster, app, image, secret string, policy podpolicy.Policy) error {
	var err error
	for range 3 { // kube-proxy may be a moment behind a new Service
		container := corev1.Container{Name: "pull", Image: image, Command: []string{"/absent"}}
		probe := jobs.Probe(app, Login{Secret: secret}.Secrets(), policy, container)
		spec := jobs.Spec{Job: probe, What: "a test pull", Failure: fault.RolloutFailed}
		err = jobs.Run(ctx, cluster, spec, func(job *jobs.Job) error {
			_, err := job.Await(ctx, func(pod *corev1.Pod) bool {
				return job.Started(pod) || podstatus.LacksProgram(podstatus.Container(pod, container.Name))
			})
			return err
		})
		refusal, refused := errors.AsType[*readiness.PullError](err)
		if !refused {
			return err
		}
		absent := strings.Contains(refusal.Message, "not found") || strings.Contains(refusal.Message, "manifest unknown")
		if absent && strings.HasSuffix(image, ":absent") {
			return nil
		}
		if !strings.Contains(refusal.Message, "connection refused") {
			return err
		}
		kube.Pause(ctx, 500*time.Millisecond)
	}
	return err
}
