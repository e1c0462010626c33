#!/bin/bash
# Real podman for the transcripts, as .cluster/podman/podman. It has no network, sees no process of the machine, and
# keeps its images under $HOME. It cannot pull, so the base image is put there first.
set -euo pipefail
here=$(dirname "$0")
if [ $$ != 1 ]; then
  exec unshare --net --mount --pid --ipc --uts --fork --kill-child --mount-proc --propagation private "$0" "$@"
fi

for folder in /run /var/cache /var/lib /var/tmp /dev/shm; do mount -t tmpfs tmpfs $folder; done
own=$HOME/.podman
mkdir -p "$own/etc/containers"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$own/etc/containers/policy.json"
printf '[engine]\nconmon_path = ["%s"]\n' "$here/files/usr/bin/conmon" >"$own/containers.conf"
# Podman starts itself again with no variables, so LD_LIBRARY_PATH would not do.
[ -e "$own/etc/ld.so.cache" ] || /sbin/ldconfig -X -C "$own/etc/ld.so.cache" "$here"/files/{,usr/}lib/*-linux-gnu
mount -t overlay overlay -o "lowerdir=$own/etc:/etc" /etc

podman() {
  env -u CONTAINER_HOST BUILDAH_ISOLATION=chroot CONTAINERS_CONF="$own/containers.conf" "$here/files/usr/bin/podman" \
    --root "$own/images" --storage-driver vfs --runtime "$here/files/usr/bin/crun" \
    --cgroup-manager cgroupfs --events-backend none "$@"
}
[ -e "$own/images" ] ||
  podman import --quiet --change ENV=PATH=/bin:/usr/bin "$here/busybox.tar.gz" docker.io/library/busybox:1.37 >/dev/null
podman "$@"
