# shellcheck shell=sh
# Run in a builder that the client cannot read from the registry: prints what its labels would have said.
# The arguments are the Platform APIs to try.
echo "user ${CNB_USER_ID:-} ${CNB_GROUP_ID:-}"
echo "machine $(uname -m)"
for version; do
  if CNB_PLATFORM_API=$version /cnb/lifecycle/detector -version >/dev/null 2>&1; then echo "api $version"; fi
done
cat /cnb/run.toml /cnb/stack.toml 2>/dev/null | while read -r key _ value; do
  [ "$key" != image ] || echo "run $value"
done
for folder in /cnb/buildpacks/*/*; do echo "buildpack ${folder#/cnb/buildpacks/}"; done
