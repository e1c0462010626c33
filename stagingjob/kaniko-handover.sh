# shellcheck shell=sh
# The start of both containers' scripts in a Kaniko Job. As in handover.sh, the pipes are opened before any step runs.
set -eu
root=/kaniko/epinio
export PATH=/busybox
for pipe in orders replies output image source; do
  mkfifo "$root/handover/$pipe" 2>/dev/null || [ -p "$root/handover/$pipe" ]
done

