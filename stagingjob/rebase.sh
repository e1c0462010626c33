# shellcheck shell=sh
# Puts an image's app layers on the newest run image. No source and no buildpack takes part.
set -eu
CNB_USER_ID=$(id -u) CNB_GROUP_ID=$(id -g)
export CNB_USER_ID CNB_GROUP_ID

# Before Platform API 0.11 the rebaser can only work in place, on a tag. The client then gives that instead of a digest.
case $CNB_PREVIOUS_IMAGE in
*@*) set -- -previous-image "$CNB_PREVIOUS_IMAGE" ;;
*) set -- "$CNB_PREVIOUS_IMAGE" ;;
esac

echo '===> REBASING'
/cnb/lifecycle/rebaser -report /tmp/report.toml "$@" "$EPINIO_IMAGE" 2>&1 || fail rebase $?
announce
