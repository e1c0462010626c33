# shellcheck shell=sh disable=SC2016
# The first process of the app's container. It starts and stops the app's, as the receiver tells it to; restarting the
# container would meet the kubelet's back-off. Its arguments are the folders that stand in for volumes.
#
# The app inherits its variables, so it sets none without a prefix.
dev_bin=/epinio-dev/bin dev_state=/epinio-dev/state dev_app='' dev_aside=''
exec 3<>$dev_state/orders
trap exit TERM

# dev_run SCRIPT starts a group of processes, whose id is then $!. Each tells of its end by an order.
dev_run() { $dev_bin/setsid $dev_bin/sh -c "$1" $dev_bin/sh $dev_state 3<&- & }
dev_after_sync='[ ! -s "$1/after-sync" ] || "$0" "$1/after-sync" || { echo "failed $$ $?" >"$1/orders"; exit; }'
dev_command='"$0" "$1/command"; echo "ended $$ $?" >"$1/orders"'

dev_signal() { kill "-$1" "-$2" 2>/dev/null || kill "-$1" "$2" 2>/dev/null; }

# dev_end GROUP gives it about two seconds. The port is free only when all of it has ended.
dev_end() {
  [ -n "$1" ] || return 0
  dev_signal TERM "$1"
  dev_waits=0
  while dev_signal 0 "$1" && [ $dev_waits -lt 2000 ]; do
    [ $dev_waits -lt 600 ] || dev_signal KILL "$1"
    $dev_bin/sleep 0.002
    dev_waits=$((dev_waits + 1))
  done 2>/dev/null
}

dev_stop() {
  dev_end "$dev_aside"
  dev_end "$dev_app"
  dev_app='' dev_aside=''
}

dev_start() {
  dev_stop
  dev_run "$1"
  dev_app=$!
}

while read -r dev_order dev_whose dev_code <&3; do
  [ $# = 0 ] || $dev_bin/mkdir -p "$@"
  [ "$dev_order" != synced ] || [ -n "$dev_app" ] || dev_order=restart
  case $dev_order in
  stop) dev_stop ;;
  start) dev_start "$dev_command" ;;
  restart) dev_start "$dev_after_sync; $dev_command" ;;
  synced)
    dev_end "$dev_aside"
    dev_run "$dev_after_sync"
    dev_aside=$!
    ;;
  ended | failed)
    [ "$dev_whose" = "$dev_app" ] || [ "$dev_whose" = "$dev_aside" ] || continue
    dev_what='The process has ended'
    [ "$dev_order" = ended ] || dev_what='The command afterSync has failed'
    echo "$dev_what, with exit code $dev_code. Nothing is served until the next change."
    dev_stop
    ;;
  esac
done
