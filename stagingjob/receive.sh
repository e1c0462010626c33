# shellcheck shell=sh
# Run by the client in the build container, with $1 as the root of the file system (empty in a pod).
#
# The volume keeps the source as a chain of generations, each NAME.tar.gz (what changed), NAME.removed (what went)
# and NAME.index (both, for the client). Archives keep modes safe from fsGroup, and the one rename of "chain"
# switches from one complete source to the next. NAME.tar and NAME.md5 are an optional copy: see build.sh.
# NAME.middle is optional too, and has the offset of the tar's second half.
#
#   prints   "NAME SIZE" and the index for each generation, then "end"; or "started" if the build has its source
#   reads    "SIZE SHA256 NAME...", then a tar of that size with new generations and the platform folder
#   prints   "stored SHA256" once the chain NAME... is on the volume and unpacked in the workspace
set -eu
root=${1:-}
store=$root/volume/source handover=$root/handover workspace=$root/workspace
umask 002

# A receiver whose connection has stalled must not write anything when it wakes.
[ ! -s "$handover/receiving" ] || kill -9 "-$(cat "$handover/receiving")" 2>/dev/null || true
start_build() { touch "$handover/started" && echo complete 1<>"$handover/source"; }
[ ! -e "$handover/started" ] || { start_build; echo started; exit; }
trap 'rm -f "$handover/receiving" "$handover/"*".$$"' EXIT
trap 'exit 1' HUP PIPE TERM
echo $$ >"$handover/receiving"
mkdir -p "$store" "$root/platform/env"
cd "$store"

# drop_unchained removes what no chain names: old generations, and the remains of a cut upload.
drop_unchained() {
  chained=" "
  [ ! -e chain ] || while read -r link; do chained="$chained$link "; done <chain
  set --
  for file in *.*; do
    case $chained in *" ${file%%.*} "*) ;; *) set -- "$@" "$file" ;; esac
  done
  [ $# = 0 ] || rm -f -- "$@"
}

# Files get the present time (-m), since some compilers go by it to decide what their cache still covers.
untar() { tar -xopm -C "$workspace" "$@"; }

# untar_copy NAME gives each half to a tar of its own, since creating the files keeps a core busy.
# dd only seeks, and the zeros end the first half as they end any tar.
untar_copy() {
  [ -e "$1.middle" ] || { untar -f "$1.tar"; return; }
  middle=$(cat "$1.middle")
  { dd bs=1 skip="$middle" count=0 2>/dev/null && untar -f -; } <"$1.tar" &
  { head -c "$middle" "$1.tar" && head -c 1024 /dev/zero; } | untar -f - && wait $!
}

# unpack NAME applies a stored generation. What is damaged is dropped, so that the next attempt does without it.
unpack() {
  [ ! -s "$1.removed" ] || (cd "$workspace" && xargs -0 rm -rf --) <"$1.removed"
  if [ -e "$1.tar" ]; then
    md5sum <"$1.tar" | grep -qxF -e "$(cat "$1.md5")" &
    checking=$!
    untar_copy "$1" && wait $checking && return
    wait
    rm -f "$1.tar" "$1.middle"
    echo "the plain copy of generation $1 is damaged" >&2
  else
    untar -zf "$1.tar.gz" && return
    gzip -t "$1.tar.gz" || rm chain
  fi
  exit 1
}

drop_unchained
[ -e chain ] || : >chain
# shellcheck disable=SC2094
while read -r name; do
  [ -e "$name.index" ] || { rm chain; echo "generation $name has no index" >&2; exit 1; }
  echo "$name $(wc -c <"$name.index")"
  cat "$name.index"
done <chain
echo end

# The first generation is nearly all of the source, and nearly always stays. So it is unpacked while the client compares.
empty_workspace() { find "$workspace" -mindepth 1 -maxdepth 1 -exec rm -rf {} +; }
empty_workspace
read -r held <chain || true
[ -z "$held" ] || unpack "$held" &
unpacking=$!
read -r size checksum names || { wait; exit 1; }

arriving() { [ -e "$handover/arriving.$$" ]; }

# follow FILE prints a file as it grows, until the upload has ended.
follow() {
  while arriving && [ ! -e "$1" ]; do sleep 0.01; done
  { while arriving; do cat && sleep 0.02 || return; done; cat; } <"$1"
}

# A new first generation is unpacked as it arrives. A pipe would hold up the upload, its check and the sync behind gunzip.
first=${names%% *}
: >"$handover/arriving.$$"
if [ "$first" != "$held" ]; then
  wait
  empty_workspace
  follow "$first.tar.gz" | untar -zf - &
  unpacking=$!
fi
mkfifo "$handover/to-sum.$$"
sha256sum <"$handover/to-sum.$$" >"$handover/sum.$$" &
summing=$!

# The size ends the stream: not every connection can tell us that its input is closed.
status=0
head -c "$size" | tee "$handover/to-sum.$$" | { tar -xomf - -C "$root/" && cat >/dev/null; } || status=$?
rm "$handover/arriving.$$"
[ $status = 0 ] || { wait; exit 1; }
wait $summing
read -r received _ <"$handover/sum.$$"
[ "$received" = "$checksum" ] || { wait; echo "the upload was cut short or damaged" >&2; exit 1; }

# shellcheck disable=SC2086
printf '%s\n' $names >chain.next
sync chain.next "${names##* }".* 2>/dev/null || true
wait $unpacking
mv -f chain.next chain
drop_unchained
for name in ${names#"$first"}; do unpack "$name"; done

start_build
echo "stored $received"
