package stagingjob

import (
	_ "embed"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

//go:embed rebuild.sh
var rebuildScript string

// Rebuilder returns a container for a pod that builds again and again, and makes no image; and the volumes that are its
// alone. It must be given /workspace and /layers, as folders that the builder's user owns.
func Rebuilder(spec Spec) (corev1.Container, []corev1.Volume) {
	container := spec.container(BuildContainer, "trap exit TERM; while :; do sleep 3600 & wait; done")
	container.Resources = spec.Resources
	container.VolumeMounts = []corev1.VolumeMount{mount("platform")}
	volumes := append(spec.mountBindings(&container), scratch("platform"))
	return container, volumes
}

// RebuildCommand builds the source in a folder, in that container. Its input is a tar of the folder platform.
func RebuildCommand(source string, inputSize int64) []string {
	return []string{"/bin/sh", "-c", buildpacksScript + rebuildScript, "rebuild", source, strconv.FormatInt(inputSize, 10)}
}
