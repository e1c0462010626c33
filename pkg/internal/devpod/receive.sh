# shellcheck shell=sh
# Run by the client in the app's container, with $1 as the root of the file system (empty in a pod). $2 is a script that
# starts the app, and $3 one to run after a sync.
#
#   prints   "ready"
#   reads    "REMOVALS SIZE ORDER", then SIZE bytes: REMOVALS of them are paths that end in NUL, the rest a gzipped tar
#   prints   "done" once that is applied and the order is passed on, or "failed REASON"; and reads the next
#
# A batch is applied only when all of it has come, and applying it again changes nothing.
set -eu
root=$1/ state=$1/epinio-dev/state
PATH=$1/epinio-dev/bin
umask 000

# A receiver whose connection has stalled must not write anything when it wakes.
[ ! -s "$state/receiving" ] || kill -9 "-$(cat "$state/receiving")" 2>/dev/null || true
trap 'rm -f "$state/receiving" "$state/batch"' EXIT
trap 'exit 1' HUP PIPE TERM
echo $$ >"$state/receiving"
printf %s "$2" >"$state/next" && mv "$state/next" "$state/command"
printf %s "$3" >"$state/next" && mv "$state/next" "$state/after-sync"
cd "$root"

# Files get the present time (-m), by which a framework's reloader notices them.
apply() {
  { [ "$removals" = 0 ] || head -c "$removals" "$state/batch" | xargs -0 rm -rf --; } &&
    { [ "$removals" = "$size" ] || tail -c "+$((removals + 1))" "$state/batch" | tar -xomzf -; }
}

echo ready
while read -r removals size order; do
  head -c "$size" >"$state/batch"
  [ "$(stat -c %s "$state/batch")" = "$size" ] || exit 1
  if problem=$(apply 2>&1); then
    echo "$order" 1<>"$state/orders"
    echo "done"
  else
    echo "failed $problem" | head -n 1
  fi
done
