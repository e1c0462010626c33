# shellcheck shell=sh
# Run by the client in the build container, with $1 as the root of the file system (empty in a pod).
#
# The volume keeps the source as a chain of generations, each NAME.tar.gz (what changed), NAME.removed (what went)
# and NAME.index (both, for the client). Archives keep modes safe from fsGroup, and the one rename of "chain"
# switches from one complete source to the next.
#
#   prints   "NAME SIZE" and the index for each generation, then "end"; or "started" if the build has its source
#   reads    "SIZE SHA256 NAME...", then a tar of that size with new generations and the platform folder
#   prints   "stored SHA256" once the chain NAME... is on the volume and unpacked in the workspace
set -eu
root=${1:-}
store=$root/volume/source handover=$root/handover
umask 002

[ ! -e "$handover/started" ] || { echo started; exit; }
trap 'rm -f "$handover/receiving" "$handover/copy.$$" "$handover/sum.$$"' EXIT
trap 'exit 1' HUP PIPE TERM
touch "$handover/receiving"
mkdir -p "$store" "$root/platform/env"
cd "$store"

# drop_unchained removes what no chain names: old generations, and the remains of a cut upload.
drop_unchained() {
  for file in *.*; do grep -qsxF -e "${file%%.*}" chain || rm -f -- "$file"; done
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

# The size ends the stream: not every connection can tell us that its input is closed.
read -r size checksum names
mkfifo "$handover/copy.$$"
sha256sum <"$handover/copy.$$" >"$handover/sum.$$" &
head -c "$size" | tee "$handover/copy.$$" | { tar -xomf - -C "$root/" && cat >/dev/null; }
wait
read -r received _ <"$handover/sum.$$"
[ "$received" = "$checksum" ] || { echo "the upload was cut short or damaged" >&2; exit 1; }

# shellcheck disable=SC2086
printf '%s\n' $names >chain.next
sync chain.next "${names##* }".* 2>/dev/null || true
mv -f chain.next chain
drop_unchained

# Files get the present time (-m), since some compilers go by it to decide what their cache still covers.
cd "$root/workspace"
rm -rf ./* ./.[!.]* ./..?*
for name in $names; do
  [ ! -s "$store/$name.removed" ] || xargs -0 rm -rf -- <"$store/$name.removed"
  tar -xzopmf "$store/$name.tar.gz" || {
    gzip -t "$store/$name.tar.gz" || rm "$store/chain" # damaged: the next upload starts afresh
    exit 1
  }
done

touch "$handover/started"
echo complete 1<>"$handover/source"
echo "stored $received"
