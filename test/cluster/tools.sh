#!/bin/bash
# Fetches and builds what the tests need into the cache. Nothing is installed on the machine.
# Usage: tools.sh cluster | catalog | lint
set -euo pipefail
shopt -s inherit_errexit
. "$(dirname "$0")/common.sh"
. "$ROOT/test/images/layers.sh"

# cached NAME FUNCTION ARGUMENT... runs FUNCTION in the empty folder $CACHE/NAME,
# unless it already ran there with the same text and arguments.
cached() {
  local name=$1 key
  shift
  key=$({ declare -f "$1"; echo "$@"; } | sha256sum)
  [ "$(cat "$CACHE/$name.done" 2>/dev/null)" != "$key" ] || return 0
  say "preparing $name (once)"
  rm -rf "${CACHE:?}/$name" "$CACHE/$name.done"
  mkdir -p "$CACHE/$name"
  (cd "$CACHE/$name" && "$@")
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

# The argument names the versions, so that a new version is built again.
go_tools() { CGO_ENABLED=0 go build -C "$ROOT/test/tools" -ldflags '-s -w' -o "$PWD/" tool; }

go_program() { CGO_ENABLED=0 go build -C "$ROOT/test/tools" -o "$PWD/" "$1"; }

gateway_crds() {
  local module
  module=$(go mod download -json "sigs.k8s.io/gateway-api@$1" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')
  cp "$module"/config/crd/standard/gateway.networking.k8s.io_*.yaml .
  rm -f ./*vap*
}

mkdir -p "$CACHE"
case ${1:-} in
cluster)
  need go "Install it from https://go.dev/dl."
  cached kubernetes conda kubernetes-{server,node,client}=1.34.3 kubernetes-helm=4 coredns traefik=3
  cached debian node_programs containerd runc containernetworking-plugins docker-registry etcd-server iptables conntrack
  cached go-tools go_tools "$(grep -e lifecycle -e provisioner -e krew "$ROOT/test/tools/go.mod")"
  cached gateway-api gateway_crds v1.6.3
  image_layers
  ;;
catalog)
  catalog_layers
  cached mongo-setup go_program ./mongosetup "$(cat "$ROOT"/test/tools/mongosetup/* | sha256sum)"
  echo "$CACHE"
  ;;
lint)
  cached lint conda golangci-lint=2.12 shellcheck actionlint
  echo "$CACHE/lint/env/bin"
  ;;
*) die "usage: tools.sh cluster | catalog | lint" ;;
esac
