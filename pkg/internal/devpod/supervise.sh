# shellcheck shell=sh
# The first process of the app's container. It starts and stops the app's, as the receiver tells it to; restarting the
# container would meet the kubelet's back-off. The app inherits its variables, so it sets none without a prefix.
dev_bin=/epinio-dev/bin dev_state=/epinio-dev/state dev_group=
exec 3<>$dev_state/orders
trap exit TERM

dev_signal() { kill "-$1" "-$dev_group" 2>/dev/null || kill "-$1" "$dev_group" 2>/dev/null; }

# The port is free only when all of the group has ended. It has about two seconds.
dev_stop() {
  [ -n "$dev_group" ] || return 0
  dev_signal TERM
  dev_waits=0
  while dev_signal 0 && [ $dev_waits -lt 2000 ]; do
    [ $dev_waits -lt 600 ] || dev_signal KILL
    $dev_bin/sleep 0.002
    dev_waits=$((dev_waits + 1))
  done 2>/dev/null
  dev_group=
}

dev_start() {
  [ -z "$dev_group" ] || return 0
  # shellcheck disable=SC2016
  $dev_bin/setsid $dev_bin/sh -c '"$0" "$1/command"; echo "ended $$ $?" >"$1/orders"' $dev_bin/sh $dev_state 3<&- &
  dev_group=$!
}

dev_after_sync() {
  [ ! -s $dev_state/after-sync ] || $dev_bin/sh $dev_state/after-sync 3<&- && return
  echo "dev: the command afterSync has failed, with exit code $?. Nothing is served until a save mends that."
  dev_stop
  return 1
}

while read -r dev_order dev_whose dev_code <&3; do
  case $dev_order in
  stop) dev_stop ;;
  start) dev_stop && dev_start ;;
  synced) dev_after_sync && dev_start ;;
  restart) dev_stop && dev_after_sync && dev_start ;;
  ended)
    [ "$dev_whose" = "$dev_group" ] || continue
    echo "dev: the process has ended, with exit code $dev_code. The next save starts it again."
    dev_stop
    ;;
  esac
done
