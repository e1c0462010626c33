package services

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/serviceplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/view"
)

// grow asks for larger volumes. On trial it only finds out whether the cluster allows that.
func (i instance) grow(ctx context.Context, next serviceplan.Record, all []serviceplan.Growth, onTrial bool) error {
	for _, growth := range all {
		if err := i.cluster().GrowClaim(ctx, growth.Claim, growth.To, onTrial); kube.GrowthRefused(err) {
			return growth.Refused(next, err)
		} else if err != nil {
			return err
		}
		if !onTrial {
			i.release.Report.Notef("The volume %s grows from %s to %s.", growth.Claim, &growth.From, &growth.To)
		}
	}
	return nil
}

// disks asks the servers how full their volumes are. It leaves out whatever cannot be found out.
func (i instance) disks(ctx context.Context) []view.Disk {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, pods, _ := i.servers(ctx)
	var disks []view.Disk
	for _, pod := range pods {
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim == nil {
				continue
			}
			name := volume.PersistentVolumeClaim.ClaimName
			claim, err := i.cluster().CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil || slices.ContainsFunc(disks, func(d view.Disk) bool { return d.Claim == name }) {
				continue
			}
			disk := view.Disk{Claim: name, Size: claim.Spec.Resources.Requests.Storage().String()}
			disk.Used, disk.Free = i.measure(ctx, pod, volume.Name)
			disks = append(disks, disk)
		}
	}
	return disks
}

// measure runs df, since the kubelet's figures are not for a user with edit.
func (i instance) measure(ctx context.Context, pod corev1.Pod, volume string) (used, free int64) {
	for _, container := range pod.Spec.Containers {
		at := slices.IndexFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume })
		if at < 0 {
			continue
		}
		in := kube.Container{Pod: pod.Name, Name: container.Name}
		output, _ := i.cluster().Output(ctx, in, "df", "-Pk", container.VolumeMounts[at].MountPath)
		// The last four are the blocks that are used and available, the share, and the path.
		if fields := strings.Fields(output); len(fields) > 4 {
			used, _ = strconv.ParseInt(fields[len(fields)-4], 10, 64)
			free, _ = strconv.ParseInt(fields[len(fields)-3], 10, 64)
			return used << 10, free << 10
		}
	}
	return 0, 0
}
