package staging

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/jobs"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
)

// printChain is the start of the receiver's protocol. It writes nothing.
const printChain = `cd /volume/source && while read -r name; do
  echo "$name $(wc -c <"$name.index")" && cat "$name.index"
done <chain && echo end && read -r _`

// StoredIndex finds the source with a digest on the app's volume, by a pod of an image that has a shell.
func (b Build) StoredIndex(ctx context.Context, cluster *kube.Cluster, digest, image string) (source.Index, error) {
	claim := names.Volume(b.App)
	if _, err := cluster.CoreV1().PersistentVolumeClaims(b.Namespace).Get(ctx, claim, metav1.GetOptions{}); err != nil {
		return nil, err
	}
	job := jobs.Probe(b.App, b.Target.Login.Secrets(), b.Policy, corev1.Container{
		Name: "reader", Image: image, Command: []string{"sleep", "45"},
		VolumeMounts: []corev1.VolumeMount{{Name: "volume", MountPath: "/volume", ReadOnly: true}},
	})
	job.Spec.ActiveDeadlineSeconds, job.Spec.TTLSecondsAfterFinished = new(int64(60)), new(int32(0))
	pod := &job.Spec.Template.Spec
	pod.SecurityContext.FSGroup = nil // which would give the files to another group
	pod.NodeSelector, pod.Tolerations = b.Settings.BuildPlacement.NodeSelector, b.Settings.BuildPlacement.Tolerations
	pod.Volumes = []corev1.Volume{{Name: "volume", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}}
	if err := jobs.FollowVolumes(ctx, cluster, job); err != nil {
		return nil, err
	}
	var chain source.Chain
	err := jobs.Run(ctx, cluster, jobs.Spec{Job: job, What: "the probe", Failure: fault.Failed}, func(j *jobs.Job) error {
		pod, err := j.AwaitExec(ctx, "reader")
		if err != nil {
			return err
		}
		session, err := openSession(ctx, func(ctx context.Context, streams kube.Streams) error {
			return cluster.Exec(ctx, kube.Container{Pod: pod.Name, Name: "reader"}, []string{"sh", "-c", printChain}, streams)
		})
		if err == nil {
			chain = session.stored
			session.close()
		}
		return err
	})
	for ; err == nil && len(chain) > 0; chain = chain[:len(chain)-1] { // later pushes may have failed
		if index := chain.Index(); index.Digest() == digest {
			return index, nil
		}
	}
	return nil, cmp.Or(err, ErrOtherSource)
}
