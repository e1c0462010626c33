# shellcheck shell=bash disable=SC2034
# Paths and addresses shared by the scripts of the test cluster. Sourced, not run.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
HERE=$ROOT/test/cluster
STATE=$ROOT/.cluster
CACHE=${EPINIO_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kubectl-epinio-test}

# The node's address. It exists only inside the cluster's own network namespace.
NODE_IP=10.200.0.1

say() { echo "cluster: $*" >&2; }
die() { say "$*"; exit 1; }

# need COMMAND HOW-TO-INSTALL
need() { command -v "$1" >/dev/null || die "$1 is missing. $2"; }

# retry SECONDS COMMAND... repeats a command quietly, and shows its last failure.
retry() {
  local end=$((SECONDS + $1))
  shift
  while ((SECONDS < end)); do
    "$@" &>/dev/null && return
    sleep .2
  done
  "$@"
}
