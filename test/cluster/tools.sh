#!/bin/bash
# Fetches and builds what the tests need into the cache. Nothing is installed on the machine.
# Usage: tools.sh demo | full | nodes | catalog | lint
set -euo pipefail
shopt -s inherit_errexit
. "$(dirname "$0")/common.sh"
. "$ROOT/test/images/layers.sh"

# cached NAME TASK FUNCTION ARGUMENT... runs FUNCTION in the empty folder $CACHE/NAME,
# unless it already ran there with the same text and arguments.
cached() {
  local name=$1 task=$2 key
  shift 2
  key=$({ declare -f "$1"; echo "$@"; } | sha256sum)
  [ "$(cat "$CACHE/$name.done" 2>/dev/null)" != "$key" ] || return 0
  rm -rf "${CACHE:?}/$name" "$CACHE/$name.done"
  mkdir -p "$CACHE/$name"
  (cd "$CACHE/$name" && announce "$task (once)" "$@")
  echo "$key" >"$CACHE/$name.done"
}

conda() {
  need micromamba "Install it as https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html describes."
  micromamba create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge "$@" >/dev/null
}

refresh_apt() {
  need apt-get "The test cluster is assembled from Debian's packages: run it on Debian 12, or in a Debian VM."
  [ -n "$(find "$CACHE/apt.fresh" -mmin -60 2>/dev/null)" ] && return
  # A machine's unrelated sources may fail; a package that is really missing fails its download.
  apt-get update -qq 2>/dev/null || true
  touch "$CACHE/apt.fresh"
}

# unpack_debs FOLDER PACKAGE...
unpack_debs() {
  local folder=$1 downloads deb
  shift
  downloads=$(mktemp -d)
  (cd "$downloads" && apt-get -o APT::Sandbox::User=root download -qq "$@")
  mkdir -p "$folder"
  for deb in "$downloads"/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$folder"
  done
  rm -r "$downloads"
}

# with_libraries PACKAGE... prints the packages, and the libraries that they need.
with_libraries() {
  printf '%s\n' "$@"
  apt-cache depends --recurse --important "$@" | grep '^lib' | grep -v -e perl -e pam -e db5 | sort -u
}

node_programs() {
  refresh_apt
  # shellcheck disable=SC2046
  unpack_debs . $(with_libraries "$@" | grep -vx -e libc6 -e libgcc-s1 -e libcrypt1)
  mkdir links
  for name in ip{,6}tables{,-save,-restore}; do ln -s ../usr/sbin/xtables-legacy-multi "links/$name"; done
}

podman_programs() {
  refresh_apt
  # shellcheck disable=SC2046
  unpack_debs . conmon $(with_libraries "$@" conmon | grep -vx -e libc6 -e libgcc-s1 -e libcrypt1)
}

# go_programs VERSION PACKAGE... builds programs of test/tools. The version is there so that a new one is built again.
go_programs() { CGO_ENABLED=0 go build -C "$ROOT/test/tools" -ldflags '-s -w' -o "$PWD/" "${@:2}"; }

version_of() { grep "$1.* v" "$ROOT/test/tools/go.mod"; }

gateway_crds() {
  local module
  module=$(go mod download -json "sigs.k8s.io/gateway-api@$1" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')
  cp "$module"/config/crd/standard/gateway.networking.k8s.io_*.yaml .
  rm -f ./*vap*
}

metrics_server() {
  CGO_ENABLED=0 GOBIN=$PWD go install -ldflags '-s -w' "sigs.k8s.io/metrics-server/cmd/metrics-server@$1"
}

# cert_manager DIGEST has the digest of its sources, so that a change builds it again.
cert_manager() {
  CGO_ENABLED=0 go build -C "$ROOT/test/addons" -ldflags '-s -w' -o "$PWD/" ./certmanager
  mkdir kinds
  cp "$(go list -C "$ROOT/test/addons" -m -f '{{.Dir}}' github.com/cert-manager/cert-manager)"/deploy/crds/*.yaml kinds/
}

for_demo() {
  need go "Install it from https://go.dev/dl."
  cached kubernetes "downloading Kubernetes, CoreDNS and Traefik" conda kubernetes-{server,node,client}=1.34.3 coredns traefik=3
  cached debian "downloading containerd, etcd and the registry" \
    node_programs containerd runc containernetworking-plugins docker-registry etcd-server iptables conntrack
  cached lifecycle "compiling the buildpack lifecycle" \
    go_programs "$(version_of lifecycle)" github.com/buildpacks/lifecycle/cmd/{lifecycle,launcher}
  cached provisioner "compiling the volume provisioner" \
    go_programs "$(version_of provisioner)" github.com/rancher/local-path-provisioner
  cached gateway-api "downloading Gateway API" gateway_crds v1.6.3
  demo_layers
}

mkdir -p "$CACHE"
case ${1:-} in
demo) for_demo ;;
full)
  for_demo
  cached helm "downloading Helm" conda kubernetes-helm=4
  cached krew "compiling krew" go_programs "$(version_of krew)" sigs.k8s.io/krew/cmd/{krew,validate-krew-manifest}
  cached podman "downloading podman" podman_programs podman crun
  test_layers
  ;;
nodes)
  "$0" full
  cached metrics-server "compiling metrics-server" metrics_server v0.8.1
  cached cert-manager "compiling cert-manager" cert_manager "$(cat "$ROOT"/test/addons/{go.mod,certmanager/*} | sha256sum)"
  ;;
catalog)
  catalog_layers
  echo "$CACHE"
  ;;
lint)
  cached lint "downloading the linters" conda golangci-lint=2.12 shellcheck actionlint
  echo "$CACHE/lint/env/bin"
  ;;
*) die "usage: tools.sh demo | full | nodes | catalog | lint" ;;
esac
