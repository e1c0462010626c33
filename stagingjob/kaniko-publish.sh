# shellcheck shell=sh disable=SC2154
# The container with the credentials. It pulls the base images, prints the whole log, and pushes what comes through a pipe.
exec 3>"$root/handover/orders" 4<"$root/handover/replies" 5<"$root/handover/output" 6<"$root/handover/image"
trap '' PIPE
export PATH="$PATH:/kaniko" # for its credential helpers

plain=
for host in $(echo "${CNB_INSECURE_REGISTRIES:-}" | tr , ' '); do plain="$plain --insecure-registry=$host"; done

await_reply() {
  read -r status <&4 || status=137
  case $status in
  0) ;;
  *[!0-9]* | '') fail "$1" 1 ;;
  *) fail "$1" "$status" ;;
  esac
}

# pull IMAGE FOLDER leaves just the present version there, under its digest. Only this container writes to the folder.
pull() {
  mkdir -p "$2"
  find "$2" -mindepth 1 -maxdepth 1 ! -name 'sha256:*' -exec rm -rf {} +
  [ "$(find "$2" -mindepth 1 -maxdepth 1 | wc -l)" -le 1 ] || rm -rf "${2:?}"/*
  before=$(cd "$2" && echo sha256:*)
  # shellcheck disable=SC2086
  output=$(DOCKER_CONFIG=${EPINIO_READ_CONFIG:-${DOCKER_CONFIG:-}} /kaniko/warmer --image "$1" --cache-dir "$2" $plain 2>&1) || {
    echo "$output"
    fail pull 1
  }
  digest=$before
  for found in "$2"/sha256:*; do [ "${found##*/}" = "$before" ] || digest=${found##*/}; done
  [ "$digest" = "$before" ] || rm -rf "${2:?}/$before"
  echo "$1 is $digest"
}

echo '===> PULLING'
find "$root/bases" -type l -exec rm {} + # a build with buildpacks had the whole volume
digests='' wanted=''
for image in ${EPINIO_BASES:-}; do
  name=$(echo "$image" | sha256sum | cut -c1-16)
  pull "$image" "$root/bases/$name"
  digests="$digests $digest" wanted="$wanted $name "
done
for folder in "$root"/bases/*; do
  case $wanted in *" ${folder##*/} "*) ;; *) rm -rf "$folder" ;; esac
done

echo '===> RECEIVING'
echo "$digests" >&3 2>/dev/null || true
await_reply upload

echo '===> BUILDING'
cat <&6 >/tmp/image.tar &
receiving=$!
cat <&5
await_reply build
wait $receiving || fail export 1

# The registry may be starting or restarting, so a failure to connect is tried again for a while.
echo '===> EXPORTING'
began=$(date +%s)
# shellcheck disable=SC2086
until output=$(/kaniko/executor push /tmp/image.tar --destination "$EPINIO_IMAGE" $plain 2>&1); do
  case $output in
  *'dial tcp'* | *'connection reset'*) [ $(($(date +%s) - began)) -ge "$EPINIO_PATIENCE" ] || { sleep 0.2 && continue; } ;;
  esac
  echo "$output" | sed '/^Usage:/,$d'
  fail export 1
done
digest=$(echo "$output" | sed -n 's/.*Pushed .*@\(sha256:[0-9a-f]*\).*/\1/p')
[ -n "$digest" ] || fail export 1
result published "$digest" "$(uname -m)" "$(tar -xOf /tmp/image.tar 'sha256:*' 2>/dev/null | head -c 1000000 | gzip | base64 -w0)"
