# shellcheck shell=sh
# Shared by the scripts that run the lifecycle against a registry.

# The lifecycle reads one Docker configuration and one variable, so with two Secrets the target's login goes in the variable.
if [ -n "${EPINIO_READ_CONFIG:-}" ]; then
  CNB_REGISTRY_AUTH=$(sed 's|.*"auth": *"\([^"]*\)".*|{"'"${EPINIO_IMAGE%%/*}"'": "Basic \1"}|' "$DOCKER_CONFIG/config.json")
  export CNB_REGISTRY_AUTH DOCKER_CONFIG="$EPINIO_READ_CONFIG"
fi

# Among several logins for one host the lifecycle would pick at random, so the client has chosen.
if [ -n "${EPINIO_LOGIN:-}" ]; then
  auth=$(tr -d ' \t\r\n' <"$DOCKER_CONFIG/config.json")
  auth=${auth#*\""$EPINIO_LOGIN"\":}
  auth=${auth#*\"auth\":\"}
  export CNB_REGISTRY_AUTH="{\"${EPINIO_IMAGE%%/*}\": \"Basic ${auth%%\"*}\"}"
fi

# The lifecycle records the run image that these files name, whichever it was given, and a rebase goes by that record.
if [ -n "${CNB_RUN_IMAGE:-}" ]; then
  printf '[[images]]\nimage = "%s"\n' "$CNB_RUN_IMAGE" >/tmp/run.toml
  printf '[run-image]\nimage = "%s"\n' "$CNB_RUN_IMAGE" >/tmp/stack.toml
  export CNB_RUN_PATH=/tmp/run.toml CNB_STACK_PATH=/tmp/stack.toml
fi

# announce reads the lifecycle's report.
announce() {
  while read -r key _ value; do
    [ "$key" != digest ] || result published "$(echo "$value" | tr -d '"')" "$(uname -m)"
  done </tmp/report.toml
}
