# shellcheck shell=sh
# The container without credentials: it runs the buildpacks when publish says so.
# The receiver's pipe comes first: the others wait for publish, and a word that comes meanwhile must not be lost.
exec 7<>/handover/source 3</handover/orders 4>/handover/replies 5>/handover/detect-output 6>/handover/build-output

# phase COMMAND... waits for its turn, runs, and replies with the exit code.
phase() {
  read -r _ <&3
  status=0
  "$@" 2>&1 3<&- 4>&- 5>&- 6>&- 7>&- || status=$?
  echo $status >&4
  [ $status = 0 ] || exit $status
}

read -r _ <&3
await_source /handover
echo 0 >&4

arrange_buildpacks
phase /cnb/lifecycle/detector -app /workspace -layers /layers -platform /platform >&5
exec 5>&-
phase /cnb/lifecycle/builder -app /workspace -layers /layers -platform /platform >&6
exec 3<&- 4>&- 6>&-

# Most of the time that a large source takes to unpack is gunzip's. So while the image is exported, and if the volume
# has room to spare, a large archive gets a plain copy for the builds to come.
cd /volume/source || exit
copy_first_archive() {
  read -r name <chain && [ ! -e "$name.tar" ] || return 0
  size=$(wc -c <"$name.tar.gz") room=$(($(stat -fc '%a * %S' .)))
  [ "$size" -gt 1000000 ] && [ "$size" -lt $((room / 20)) ] || return 0
  gzip -dc "$name.tar.gz" >"$name.partial" && md5sum <"$name.partial" >"$name.md5" && mv "$name.partial" "$name.tar"
}
copy_first_archive || rm -f ./*.partial
