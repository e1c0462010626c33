# shellcheck shell=sh
# Runs once, in the app's image, and copies the folders that it is given. The process may not own them in the image.
set -eu
PATH=/epinio-dev/bin
cd /epinio-dev
mkdir state source
mkfifo state/orders
number=0
for folder in "$@"; do
  mkdir -p "folders/$number"
  # What cannot be read is of no use to the app either.
  [ ! -d "$folder" ] || { tar -cf - -C "$folder" . 2>/dev/null || true; } | (umask 000 && tar -xf - -C "folders/$number")
  find "folders/$number" -type d ! -perm -200 -exec chmod u+w {} +
  number=$((number + 1))
done
