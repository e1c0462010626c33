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

# announce TASK COMMAND... says what it is doing, and again every 20 s for as long as that takes.
announce() {
  local task=$1 began=$SECONDS worker next=20
  shift
  say "$task"
  "$@" &
  worker=$!
  # A command in the background would ignore Ctrl-C.
  trap 'kill $worker 2>/dev/null; exit 130' INT
  while kill -0 $worker 2>/dev/null; do
    sleep .1
    if ((SECONDS - began >= next)); then
      say "  still at it, after $next s"
      next=$((next + 20))
    fi
  done
  trap - INT
  wait $worker
}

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
