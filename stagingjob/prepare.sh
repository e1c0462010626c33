# shellcheck shell=sh
# Makes the folders that the other containers mount. The root of a volume belongs to root and is open to all, and the
# image would keep that. The workspace is writable for the group, which the run user is in.
set -eu
mkdir /scratch/workspace /scratch/layers
chmod 775 /scratch/workspace
chmod 755 /scratch/layers
chmod g-s /scratch/workspace /scratch/layers
