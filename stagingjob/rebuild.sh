# shellcheck shell=sh
# Runs the buildpacks on the source in $1, and leaves /workspace and /layers as an image would have them. It reads a tar
# of $2 bytes with the folder platform.
#
# /layers/.kept stands in for the cache and the previous image. It has hard links to the layers of the last build that
# worked, so one that fails or is cut short costs nothing.
set -eu
exec 9>&2 2>&1 # containerd ends the input as soon as either output is closed
kept=/layers/.kept next=/layers/.next

[ ! -s /layers/.building ] || kill -9 "-$(cat /layers/.building)" 2>/dev/null || true
trap 'rm -f /layers/.building' EXIT
echo $$ >/layers/.building
[ -w "${HOME:-/}" ] || HOME=$(mktemp -d)
export HOME

# remove also takes folders that are read-only, as Go's modules are.
remove() {
  rm -rf "$@" 2>/dev/null || { find "$@" -type d -exec chmod u+rwx {} + 2>/dev/null || true; rm -rf "$@"; }
}

# These read a layer's descriptor. Its metadata may come first, and may have keys of the same names as the types.
heading='^[[:space:]]*\['
in_types="/${heading}types\]/,/$heading/"
has_type() {
  sed -n -e "${in_types}p" -e '/^types[ .=]/p' "$2" | grep -Eq "(^|[{,.])[[:space:]]*$1[[:space:]]*=[[:space:]]*true"
}
without_types() { sed -e "$in_types{/$heading/!d;}" -e "/${heading}types\]/d" -e '/^types[ .=]/d' "$1"; }

# As the restorer does: a cached layer comes back whole, one that is only launched as its metadata, and none has a type.
restore() {
  for file in "$kept"/*/*.toml; do
    [ -e "$file" ] || continue
    layer=${file#"$kept"/} && layer=${layer%.toml}
    mkdir -p "/layers/${layer%/*}"
    if has_type cache "$file"; then
      [ ! -d "$kept/$layer" ] || cp -al "$kept/$layer" "/layers/$layer"
    elif has_type build "$file"; then
      continue
    fi
    without_types "$file" >"/layers/$layer.toml"
  done
}

# As the exporter does: a launch layer with no folder is the previous one, and only launch layers are there to run.
keep() {
  mkdir "$next"
  for file in /layers/*/*.toml; do
    layer=${file#/layers/} && layer=${layer%.toml}
    [ -e "$file" ] || continue
    [ "${layer#*/}" = store ] || has_type launch "$file" || has_type cache "$file" || continue
    mkdir -p "$next/${layer%/*}"
    [ -d "/layers/$layer" ] || ! has_type launch "$file" || cp -al "$kept/$layer" "/layers/$layer"
    [ ! -d "/layers/$layer" ] || cp -al "/layers/$layer" "$next/$layer"
    cp "$file" "$next/$layer.toml"
  done
  for folder in /layers/*/*/; do
    has_type launch "${folder%/}.toml" 2>/dev/null || remove "${folder%/}"
  done
  [ ! -e "$kept" ] || mv "$kept" /layers/.old
  mv "$next" "$kept"
  remove /layers/.old
}

for path in /platform/*; do [ "$path" = /platform/bindings ] || remove "$path"; done
mkdir /platform/env
head -c "$2" | tar -xomf - -C /
remove /workspace/* /workspace/.[!.]* /workspace/..?* /layers/* "$next" /layers/.old
(umask 000 && cp -RP "$1/." /workspace)
arrange_buildpacks

case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) architecture=$(uname -m) ;;
esac
printf '[run-image.target]\nos = "linux"\narch = "%s"\n' "$architecture" >/layers/analyzed.toml

echo '===> DETECTING'
/cnb/lifecycle/detector -app /workspace -layers /layers -platform /platform </dev/null
restore
echo '===> BUILDING'
/cnb/lifecycle/builder -app /workspace -layers /layers -platform /platform </dev/null
keep
