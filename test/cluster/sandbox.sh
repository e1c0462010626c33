#!/bin/bash
# Shuts the node in. A kubelet rewrites sysctls, cgroups, mounts and firewall rules, so it must only ever
# start behind this script: in its own namespaces, and in cgroups below the caller's.
set -euo pipefail
. "$(dirname "$0")/common.sh"

unified() { [ -e /sys/fs/cgroup/cgroup.controllers ]; }

join() {
  mkdir "$1"
  echo "$1" >>"$STATE/cgroups"
  case $1 in */cpuset/*) for file in cpus mems; do cat "$1/../cpuset.$file" >"$1/cpuset.$file"; done ;; esac
  echo $$ >"$1/cgroup.procs"
}

join_v1() {
  local controller path
  while IFS=: read -r _ controller path; do
    [ -z "$controller" ] || join "/sys/fs/cgroup/${controller#name=}${path%/}/epinio-test-$$"
  done <<<"$(cat /proc/self/cgroup)"
}

delegate() { sed 's/[a-z_]\+/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"; }

# On v2 a group hands controllers down only while it holds no process itself. So the launcher sits in a leaf
# beside the node's group, and the caller's group must be the root, or a scope of our own.
join_v2() {
  local own
  own=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
  join "${own%/}/epinio-test-$$-launcher"
  delegate "$own" || die "cannot hand cgroup controllers down from $own. Start from a cgroup that holds no other process."
  export NODE_CGROUP=${own%/}/epinio-test-$$
  mkdir "$NODE_CGROUP"
  echo "$NODE_CGROUP" >>"$STATE/cgroups"
}

enter() {
  if unified && [ -d /run/systemd/system ] && [ -z "${OWN_SCOPE:-}" ]; then
    OWN_SCOPE=1 exec systemd-run --quiet --scope --property Delegate=yes "$0" enter
  fi
  if unified; then join_v2; else join_v1; fi
  exec unshare --mount --uts --ipc --pid --fork --kill-child --propagation private "$0" init
}

# /proc is still the machine's here, so it tells this process's id as cluster.sh sees it.
init() {
  local stat
  read -r -a stat </proc/self/stat
  echo "${stat[0]} ${stat[21]}" >"$STATE/init"
  if unified; then echo 0 >"$NODE_CGROUP/cgroup.procs"; fi
  # The relay takes its ports on the machine's loopback, then starts again inside the new namespaces.
  exec "$STATE/bin/relay" open API INGRESS INGRESS_TLS REGISTRY PRIVATE_REGISTRY -- unshare --net --cgroup "$0" isolate
}

mount_cgroups() {
  local controller
  if [ -n "${NODE_CGROUP:-}" ]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/init
    echo 0 >/sys/fs/cgroup/init/cgroup.procs
    delegate /sys/fs/cgroup
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controller _; do
    [ -n "$controller" ] || continue
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done <<<"$(cat /proc/self/cgroup)"
}

# cover PATH TEXT
cover() {
  local file
  file=$(mktemp /run/cover.XXXXXX)
  echo "$2" >"$file"
  chmod 644 "$file"
  mount --bind "$file" "$1"
}

# shut_in NAME STATE-FOLDER is for the first process of a node's namespaces.
shut_in() {
  [ $$ = 1 ] || die "refusing to start a node outside its own namespaces"
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  mount -t tmpfs tmpfs /run
  mount --bind "$2/var/lib" /var/lib
  mount --bind "$2/var/log" /var/log
  mount_cgroups
  hostname "$1"
  cover /etc/hosts "127.0.0.1 localhost $1 registry.localhost private.localhost"

  # These are machine-wide, and the kubelet rewrites them unless they already read as it wants.
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    cover "/proc/sys/${setting%=*}" "${setting#*=}"
  done
  mount --make-rshared /
}

isolate() {
  shut_in node1 "$STATE"

  # Both ends of the link stay in here: the default route leads nowhere.
  ip link set lo up
  ip link add node0 type veth peer name node0-end
  ip address add "$NODE_IP/24" dev node0
  ip link set node0 up
  ip link set node0-end up
  ip route add default dev node0
  echo 1 >/proc/sys/net/ipv4/ip_forward

  exec "$HERE/node.sh"
}

# A further node is shut in again, within the first one's namespaces and below its cgroups.
further() {
  local group file
  [ "$(hostname)" = node1 ] || die "refusing to start a node outside the cluster's namespaces"
  if unified; then set -- "$1" /sys/fs/cgroup/; else set -- "$1" /sys/fs/cgroup/*/; fi
  for group in "${@:2}"; do
    mkdir "${group}node$1"
    case $group in */cpuset/) for file in cpus mems; do cat "$group/cpuset.$file" >"${group}node$1/cpuset.$file"; done ;; esac
    echo $$ >"${group}node$1/cgroup.procs"
  done
  exec nsenter --net="/run/netns/node$1" \
    unshare --mount --uts --ipc --pid --cgroup --fork --kill-child --propagation private "$0" isolate_further "$1"
}

isolate_further() {
  shut_in "node$1" "$STATE/node$1"
  echo 1 >/proc/sys/net/ipv4/ip_forward
  exec "$HERE/node.sh" "$1"
}

case ${1:-} in
enter | init | isolate | further | isolate_further) "$@" ;;
*) die "sandbox.sh is started by cluster.sh" ;;
esac
