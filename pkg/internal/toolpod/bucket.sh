# shellcheck shell=sh
# Copies backups between their volume and a folder of an S3-compatible bucket, in rclone's image. The first argument is
# one of the functions. tools.sh describes the files.
set -eu

export RCLONE_CONFIG=/dev/null RCLONE_S3_ENV_AUTH=true RCLONE_S3_NO_CHECK_BUCKET=true
export RCLONE_S3_REGION="${AWS_REGION:-}" RCLONE_S3_ENDPOINT="${AWS_ENDPOINT_URL:-}"
export RCLONE_RETRIES=1 RCLONE_LOW_LEVEL_RETRIES=3 RCLONE_CONTIMEOUT=15s RCLONE_TRANSFERS=2 RCLONE_LOG_FORMAT=
: "${RCLONE_S3_PROVIDER:=$([ -n "$RCLONE_S3_ENDPOINT" ] && echo Other || echo AWS)}"
export RCLONE_S3_PROVIDER
remote=:s3:${FOLDER#s3://}

# Without a login, the SDK would go and ask the node for one.
if [ "$1" != serve ] && [ -z "${AWS_ACCESS_KEY_ID:-}" ]; then
  echo "the configuration $CREDENTIALS is gone, or has no AWS_ACCESS_KEY_ID" >&2
  exit 1
fi

# serve ends when a restore begins, so that the pod fails if that is killed, and otherwise with the first container.
serve() {
  trap 'exit 0' TERM
  until [ -e "$WORK/go" ] || [ -e "$WORK/ended" ]; do sleep 1; done
}

# upload ID copies one backup. Its record goes last, when rclone has confirmed the file.
upload() {
  rclone copy --no-traverse --filter '- *.info' --filter "+ /$1.*" --filter '- *' "$BACKUPS" "$remote"
  rclone copyto "$BACKUPS/$1.info" "$remote/$1.info"
}

# scheduled KEEP copies the newest scheduled backup, and then removes those of its series that are too many.
scheduled() {
  newest=$(find "$BACKUPS" -maxdepth 1 -name '*-scheduled.info' | sort | tail -n 1)
  upload "$(basename "$newest" .info)"
  records=$(rclone cat --max-depth 1 --include '*-scheduled.info' "$remote")
  own=$(echo "$records" | sed -n "/\"series\":\"$SERIES\"/s/^{\"id\":\"\([0-9-]*scheduled\)\".*/\1/p")
  for id in $(echo "$own" | sort -r | tail -n "+$(($1 + 1))"); do remove "$id"; done
}

list() {
  rclone cat --max-depth 1 --include '*.info' "$remote"
  rclone lsf --max-depth 1 --files-only --format sp --separator ' ' "$remote"
}

# send FILE
send() { rclone cat "$remote/$1"; }

# fetch FILE stores it as tools.sh does what it receives.
fetch() { rclone copyto --inplace "$remote/$1" "$BACKUPS/.partial-client-$POD-in"; }

# remove FILE...
remove() {
  for file; do rclone delete --max-depth 1 --include "/${file%%.*}.*" "$remote"; done
}

"$@"
