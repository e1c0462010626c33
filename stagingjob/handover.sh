# shellcheck shell=sh
# The start of both containers' scripts. They talk through named pipes, all opened before any buildpack runs:
# so no path is followed afterwards, and when either container dies the other reads the end of a file.
set -eu

for pipe in orders replies detect-output build-output source; do
  mkfifo "/handover/$pipe" 2>/dev/null || [ -p "/handover/$pipe" ]
done

# A namespace may have assigned other ids than the builder's.
CNB_USER_ID=$(id -u) CNB_GROUP_ID=$(id -g)
export CNB_USER_ID CNB_GROUP_ID
[ -w "${HOME:-/}" ] || HOME=$(mktemp -d)
export HOME
