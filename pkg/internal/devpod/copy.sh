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
  [ ! -d "$folder" ] || cp -a "$folder/." "folders/$number" 2>state/problems ||
    if grep -v -e 'Permission denied' -e "can't preserve" state/problems; then exit 1; fi
  find "folders/$number" -type d ! -perm -200 -exec chmod u+w {} +
  number=$((number + 1))
done
