# shellcheck shell=sh disable=SC2154
# The container without credentials: it runs Kaniko, and with that the Dockerfile's steps.
exec 7<>"$root/handover/source" # first, as in build.sh
exec 3<"$root/handover/orders" 4>"$root/handover/replies" 5>"$root/handover/output" 6>"$root/handover/image"

read -r digests <&3
await_source "$root/handover"
echo 0 >&4
platform=$root/platform cache=$root/volume/cache/kaniko

# Named by their digests, the base images are found where publish has put them, and no registry is asked.
mkdir "$root/pulled"
number=0
for digest in $digests; do
  sed -i "s/EPINIO_DIGEST_${number}_/$digest/g" "$platform/Dockerfile"
  for pulled in "$root"/bases/*/"$digest"; do ln -sfn "$pulled" "$root/pulled/$digest"; done
  number=$((number + 1))
done

# The cache loses what a killed build was writing, what is two weeks old, and everything if it is filling the volume.
mkdir -p "$cache"
[ ! -e "$cache/unfinished" ] || find "$cache" -mindepth 1 -maxdepth 1 -newer "$cache/unfinished" -exec rm -rf {} +
find "$cache" -mindepth 1 -maxdepth 1 -mtime +14 -exec rm -rf {} +
free=$(($(stat -fc '%a * %S / 1024' "$cache")))
[ "$(du -sk "$cache" | cut -f1)" -lt $((2 * free)) ] || rm -rf "${cache:?}"/*
touch "$cache/unfinished"

set -- --context "$root/workspace" --dockerfile "$platform/Dockerfile" --ignore-path /busybox --credential-helpers= \
  --no-push --destination app --tar-path "/proc/$$/fd/6" \
  --cache --cache-dir "$root/pulled" --cache-repo "oci:$cache/layer" --cache-ttl 87600h --compressed-caching=false
[ ! -s "$platform/target" ] || set -- "$@" --target "$(cat "$platform/target")"
for name in http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY; do
  if env | grep -q "^$name="; then set -- "$@" --build-arg "$name"; fi
done
for file in "$platform"/args/*; do
  [ -e "$file" ] || continue
  value=$(cat "$file" && echo .) # which keeps its last newlines
  set -- "$@" --build-arg "${file##*/}=${value%.}"
done
for file in "$platform"/secrets/* "$platform"/secrets/.[!.]*; do
  [ ! -e "$file" ] || set -- "$@" --secret "id=${file##*/},src=$file"
done

# These are for an image that only COPY --from names, which Kaniko pulls itself.
for host in $(echo "${EPINIO_PLAIN:-}" | tr , ' '); do set -- "$@" --insecure-registry "$host"; done
[ -z "${EPINIO_CA:-}" ] || printf '%s\n' "$EPINIO_CA" >"$root/authority.pem"

status=0
SSL_CERT_DIR=${SSL_CERT_DIR:-}:$root \
  FF_KANIKO_COPY_AS_ROOT=true FF_KANIKO_CHOWN_ON_IMPLICIT_DIRS=true FF_KANIKO_RUN_HONOR_GROUP=true \
  FF_KANIKO_EXPAND_HEREDOC=true FF_KANIKO_UNTAR_SKIP_ROOT=true FF_KANIKO_HASH_DIR_FRAMING=true \
  FF_KANIKO_RESOLVE_CACHE_KEY=true \
  /kaniko/executor "$@" >&5 2>&1 3<&- 4>&- 5>&- 6>&- 7>&- & # so that this shell's own stay open
wait $! || status=$?
[ $status -ge 128 ] || rm -f "$cache/unfinished" || true
echo $status >&4
exit $status
