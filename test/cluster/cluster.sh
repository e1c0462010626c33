#!/bin/bash
# A real Kubernetes for the tests, with no Docker and no route out. See docs/testing.md.
# Usage: cluster.sh up [demo | nodes] | down
set -euo pipefail
. "$(dirname "$0")/common.sh"

# The first process of the cluster's PID namespace. Its start time is checked, because ids are reused.
init_pid() {
  local pid started
  read -r pid started 2>/dev/null <"$STATE/init" || return 1
  [ "$(awk '$3 != "Z" { print $22 }' "/proc/$pid/stat" 2>/dev/null)" = "$started" ] && echo "$pid"
}

stopped() { ! init_pid; }

# The demo's cluster lacks what only the tests need, so they replace it. That with three nodes replaces any other.
up() {
  export PROFILE=${1:-full}
  if [ -e "$STATE/env" ] && init_pid >/dev/null && grep -qsx -e "${PROFILE/demo/full}" -e "$PROFILE" "$STATE/profile"; then
    return
  fi
  [ "$(uname -s)" = Linux ] || die "the test cluster needs Linux. Run it in a Debian VM."
  [ "$(id -u)" = 0 ] || die "the test cluster needs root for its namespaces. Run: sudo env PATH=\"\$PATH\" make ..."
  need unshare "Run: apt-get install util-linux"
  need ip "Run: apt-get install iproute2"
  need openssl "Run: apt-get install openssl"
  need curl "Run: apt-get install curl"
  down
  "$HERE/tools.sh" "$PROFILE"

  mkdir -p "$STATE"/{bin,log,var/lib,var/log}
  echo "$PROFILE" >"$STATE/profile"
  announce "compiling the cluster's helpers" env CGO_ENABLED=0 \
    go build -C "$ROOT" -ldflags '-s -w' -o "$STATE/bin/" ./test/cluster/relay ./test/images ./test/images/serve
  ln -s "$CACHE/kubernetes/env/bin/kubectl" "$STATE/bin/"
  if [ "$PROFILE" != demo ]; then
    ln -s "$CACHE/helm/env/bin/helm" "$CACHE/krew/validate-krew-manifest" "$STATE/bin/"
    ln -s "$CACHE/krew/krew" "$STATE/bin/kubectl-krew"
    mkdir "$STATE/podman" # which is not on the PATH, so that a transcript chooses to have it
    ln -s "$HERE/podman.sh" "$STATE/podman/podman"
    ln -s "$CACHE/podman" "$STATE/podman/files"
    ln -s "$CACHE/layer-busybox/layer.tar.gz" "$STATE/podman/busybox.tar.gz"
  fi

  say "starting Kubernetes, and loading the images"
  setsid "$HERE/sandbox.sh" enter >"$STATE/log/node.log" 2>&1 </dev/null &
  local sandbox=$! end=$((SECONDS + 900))
  until [ -e "$STATE/env" ]; do
    if ! kill -0 "$sandbox" 2>/dev/null || ((SECONDS > end)); then
      tail -n 20 "$STATE/log/node.log" >&2
      die "it did not start. The logs are in .cluster/log; 'make cluster-down' cleans up."
    fi
    sleep .2
  done
  say "up. To use it: . .cluster/env"
}

remove_cgroup() { [ ! -e "$1" ] || find "$1" -depth -type d -delete; }

# Ending the namespace's first process ends all of it, and its mounts with it. Only then is it safe to delete.
down() {
  [ -e "$STATE" ] || return 0
  local pid group
  if pid=$(init_pid); then
    kill -9 "$pid"
    retry 60 stopped >/dev/null || die "process $pid does not end, so .cluster is left alone."
  fi
  if [ -e "$STATE/cgroups" ]; then
    while read -r group; do retry 10 remove_cgroup "$group"; done <"$STATE/cgroups"
  fi
  rm -rf --one-file-system "$STATE"
}

case ${1:-} in
up | down) "$@" ;;
*) die "usage: cluster.sh up [demo | nodes] | down" ;;
esac
