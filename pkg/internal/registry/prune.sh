# shellcheck shell=sh
# Run in the built-in registry: $1 is its storage, $2 a repository, and the rest are the digests that it keeps.
set -eu
repository=$1/docker/registry/v2/repositories/$2
shift 2
[ $# != 0 ] || exec rm -rf "$repository"

# A full disk leaves links empty, and the registry then fails on every push of that layer.
for link in "$repository"/_layers/sha256/*/link; do [ -s "$link" ] || rm -rf "${link%/link}"; done

keep=" $* "
for link in "$repository"/_manifests/tags/*/current/link "$repository"/_manifests/revisions/sha256/*/link; do
  [ -e "$link" ] || continue
  case $keep in
  *" $(cat "$link") "*) ;;
  *) entry=${link%/link} && rm -rf "${entry%/current}" ;;
  esac
done
